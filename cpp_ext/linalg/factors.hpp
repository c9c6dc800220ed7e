// The multifrontal L D Lᵀ factorisation (Duff and Reid, 1983) of a positive definite or
// quasi-definite matrix. Neither kind needs pivoting (Vanderbei, 1995).
#pragma once

#include <memory>

#include "base/buffer.hpp"
#include "linalg/supernodes.hpp"

namespace geomot {

struct Factors {
  std::shared_ptr<const Supernodes> structure;  // Matrices of one pattern may share it.
  Buffer<double> lower = {};  // Column by column from the diagonal, which holds the inverse of D.

  // The numeric phase. `values` has one for each entry that `analyse` was given.
  void factor(const double* values, Team& team);

  void solve(const double* b, double* x) const;
};

}  // namespace geomot
