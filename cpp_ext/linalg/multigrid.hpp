// Conjugate gradients for a graph Laplacian, preconditioned by aggregation multigrid.
#pragma once

#include <span>

#include "base/team.hpp"
#include "linalg/laplacian.hpp"

namespace geomot {

struct SolveReport {
  int iterations;
  double excess;  // The largest ratio of a residual to its bound.
};

// Solves `A x = b` until no residual exceeds its entry in `bounds`. On a connected component whose
// shifts are all zero, `A` is singular: `b` must add up to zero there, and `x` is one of the
// solutions.
SolveReport solve_laplacian(const LaplacianView& matrix, const double* b, const double* bounds,
                            int max_iterations, double* x, Team& team);

}  // namespace geomot
