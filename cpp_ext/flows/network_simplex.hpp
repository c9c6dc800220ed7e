// Minimum-cost flow on arcs without capacities, by the primal network simplex method.
#pragma once

#include <cstdint>
#include <span>

#include "base/team.hpp"

namespace geomot {

struct FlowProblem {
  std::span<const std::int64_t> supply;  // It sums to zero, and its sizes to under 2^63.
  std::span<const std::int32_t> tails;
  std::span<const std::int32_t> heads;
  std::span<const double> costs;  // Finite, and with no cycle of negative cost.
};

// Either part may be empty, wrong or infeasible. That costs only time.
struct WarmStart {
  std::span<const std::int32_t> arcs;  // Any that would close a cycle are passed over.
  std::span<const double> potentials;
};

struct FlowBasis {
  Buffer<std::int32_t> arcs;  // A forest, some of whose arcs may carry nothing.
  Buffer<std::int64_t> amounts;
  Buffer<double> potentials;      // They fall along no arc by more than its cost, but for rounding.
  Buffer<std::int64_t> stranded;  // The supply or demand at each node that no flow can serve.
};

FlowBasis min_cost_flow(const FlowProblem& problem, const WarmStart& start, Team& team);

}  // namespace geomot
