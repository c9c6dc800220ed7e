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

// Solves `A x = b` until no residual exceeds its entry in `bounds`. Where a component has no
// leak, `b` must add up to zero on it, and `x` is one of the solutions.
SolveReport solve_laplacian(const GraphView& graph, const double* b, const double* bounds,
                            int max_iterations, double* x, Team& team);

}  // namespace geomot
