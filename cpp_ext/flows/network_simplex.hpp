// Minimum-cost flow on arcs without capacities, by the primal network simplex method.
#pragma once

#include "base/team.hpp"
#include "flows/crash.hpp"

namespace geomot {

struct FlowBasis {
  Buffer<std::int32_t> arcs;  // A forest, some of whose arcs may carry nothing.
  Buffer<std::int64_t> amounts;
  Buffer<double> potentials;      // They fall along no arc by more than its cost, but for rounding.
  Buffer<std::int64_t> stranded;  // The supply or demand at each node that no flow can serve.
};

// The supply sums to zero, and its sizes to under 2^63. No cycle has a negative cost, and the
// costs, times the number of nodes, are far from overflow.
FlowBasis min_cost_flow(std::span<const std::int64_t> supply, const ArcList& arcs,
                        const WarmStart& start, Team& team);

}  // namespace geomot
