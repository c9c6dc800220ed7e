// Coarsening by aggregation: strongly joined nodes are merged, and their edges added up.
#pragma once

#include "base/team.hpp"
#include "linalg/laplacian.hpp"

namespace geomot {

struct Aggregates {
  static constexpr std::int32_t kNone = -1;  // For a node that smoothing solves on its own.

  Buffer<std::int32_t> parents;
  Buffer<std::int32_t> starts;   // Aggregate `k` has the members from `starts[k]`
  Buffer<std::int32_t> members;  // up to `starts[k + 1]`.

  std::size_t size() const { return starts.size() - 1; }
};

// Groups of about five nodes, at least two each.
Aggregates aggregate(const GraphView& graph, Team& team);

// The Galerkin operator for functions that are constant on each aggregate. `weights`, if given,
// receives twice the weight of the edges inside each.
Graph contract(const GraphView& graph, const Aggregates& aggregates, Team& team,
               std::vector<float>* weights = nullptr);

}  // namespace geomot
