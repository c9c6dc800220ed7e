// Conjugate gradients for a graph Laplacian, preconditioned by aggregation multigrid.
#pragma once

#include <memory>
#include <vector>

#include "base/team.hpp"
#include "linalg/laplacian.hpp"

namespace geomot {

struct SolveReport {
  int iterations;
  double excess;  // The largest ratio of a residual to its bound.
};

struct CoarseGrid;

// Solves a sequence of systems. Making the coarse levels costs as much as several iterations, so
// they are kept for as long as the matrices stay close. One thread may use it at a time.
class Multigrid {
 public:
  // Solves `A x = b` until no residual exceeds its entry in `bounds`. On a connected component
  // whose shifts are all zero, `A` is singular: `b` must add up to zero there, and `x` is one of
  // the solutions.
  SolveReport solve(const LaplacianView& matrix, const double* b, const double* bounds,
                    int max_iterations, double* x, Team& team);

 private:
  std::shared_ptr<CoarseGrid> coarse_;
  std::vector<double> signature_;  // Of the matrix that `coarse_` was made from.
};

}  // namespace geomot
