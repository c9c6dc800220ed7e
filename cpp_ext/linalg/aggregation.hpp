// Coarsening by aggregation: strongly coupled nodes are merged, and their edges added up.
#pragma once

#include "base/team.hpp"
#include "linalg/laplacian.hpp"

namespace geomot {

struct Aggregates {
  // The label of a diagonally dominant node, which the smoother solves on its own.
  static constexpr std::int32_t kNone = -1;

  Buffer<std::int32_t> labels;   // The aggregate of each node.
  Buffer<std::int32_t> starts;   // Aggregate `k` has the members from `starts[k]`
  Buffer<std::int32_t> members;  // up to `starts[k + 1]`.

  std::size_t size() const { return starts.size() - 1; }
};

// Aggregates of about five nodes.
Aggregates aggregate(const LaplacianView& matrix, Team& team);

// The coarse operator Pᵀ A P, for the piecewise constant prolongation P. `inner_weights`, if given,
// receives twice the weight of the edges inside each aggregate.
Laplacian galerkin_product(const LaplacianView& matrix, const Aggregates& aggregates, Team& team,
                           std::vector<float>* inner_weights = nullptr);

}  // namespace geomot
