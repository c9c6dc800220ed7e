// A network with about half the nodes of another, whose least flows are much the same.
#pragma once

#include "base/buffer.hpp"
#include "flows/network.hpp"

namespace geomot {

struct Contraction {
  Buffer<std::int32_t> groups;      // For each node, the coarse node that it is in.
  Buffer<std::int32_t> inner_arcs;  // A spanning tree of each group.
  // The coarse arcs, and the fine one that stands for each.
  Buffer<std::int32_t> tails;
  Buffer<std::int32_t> heads;
  Buffer<double> costs;
  Buffer<std::int32_t> outer_arcs;
};

// The costs are zero or more.
Contraction contract(std::int32_t count, const ArcList& arcs);

}  // namespace geomot
