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

struct Coarsening {
  Aggregates aggregates;  // Of about five nodes.
  Laplacian matrix;       // Pᵀ A P, for the prolongation P that is constant on each.
};

Coarsening coarsen(const LaplacianView& matrix, Team& team);

}  // namespace geomot
