// The multifrontal L D Lᵀ factorisation of a positive definite or quasi-definite matrix.
#pragma once

#include "base/buffer.hpp"
#include "linalg/supernodes.hpp"

namespace geomot {

struct Factors {
  Supernodes structure;
  Buffer<double> lower = {};  // Column by column from the diagonal, which holds the inverse of D.

  // `values` has one for each entry of the analysis.
  void factor(const double* values, Team& team);

  void solve(const double* b, double* x) const;
};

}  // namespace geomot
