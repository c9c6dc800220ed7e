// The crash procedure: a strongly feasible first basis that keeps what it can of a warm start.
#pragma once

#include <ranges>
#include <vector>

#include "flows/basis_tree.hpp"
#include "search/components.hpp"

namespace geomot {

// Either part may be empty, wrong or infeasible. That costs only time.
struct WarmStart {
  std::span<const std::int32_t> arcs;  // Any that would close a cycle are passed over.
  std::span<const double> potentials;
};

struct RootedForest {
  std::vector<std::int32_t> parents;       // -1 at a root.
  std::vector<std::int32_t> leaves_first;  // The other nodes, each before its parent.
};

inline RootedForest spanning_forest(std::int32_t count, const ArcList& arcs,
                                    std::span<const std::int32_t> preferred) {
  std::vector<std::int32_t> degrees(count);
  std::vector<std::int32_t> neighbours(count);  // Their XOR, which at a leaf is the only one.
  std::vector<std::int32_t> memory(count);
  DisjointSets sets(memory);
  for (const std::int32_t number : preferred) {
    const Arc arc = arcs[number];
    if (!sets.join(arc.tail, arc.head)) continue;
    ++degrees[arc.tail];
    ++degrees[arc.head];
    neighbours[arc.tail] ^= arc.head;
    neighbours[arc.head] ^= arc.tail;
  }

  RootedForest forest{.parents = std::vector<std::int32_t>(count, -1)};
  for (std::int32_t start = 0; start < count; ++start) {
    for (std::int32_t leaf = start; leaf <= start && degrees[leaf] == 1;) {
      const std::int32_t parent = forest.parents[leaf] = neighbours[leaf];
      forest.leaves_first.push_back(leaf);
      degrees[leaf] = 0;
      --degrees[parent];
      neighbours[parent] ^= leaf;
      leaf = parent;
    }
  }
  return forest;
}

struct Crash {
  BasisTree tree;
  std::vector<double> guess;  // A potential for each node that hangs from the root.
};

// What a subtree must send to the rest decides the direction of its arc. If the network has none
// that way, the subtree stays on the artificial root.
inline Crash crash(std::span<const std::int64_t> supply, const ArcList& arcs,
                   const WarmStart& start) {
  constexpr std::int32_t kNone = -1;
  const auto count = static_cast<std::int32_t>(supply.size());
  const RootedForest forest = spanning_forest(count, arcs, start.arcs);

  std::vector<std::int32_t> up(count, kNone);
  std::vector<std::int32_t> down(count, kNone);
  const auto keep_cheaper = [&](std::int32_t& kept, const Arc& arc) {
    if (kept == kNone || arc.cost < arcs.costs[kept]) kept = arc.number;
  };
  for (std::size_t number = 0; number < arcs.size(); ++number) {
    const Arc arc = arcs[static_cast<std::int32_t>(number)];
    if (forest.parents[arc.tail] == arc.head) keep_cheaper(up[arc.tail], arc);
    if (forest.parents[arc.head] == arc.tail) keep_cheaper(down[arc.head], arc);
  }

  Crash made{.tree = BasisTree(supply),
             .guess = {start.potentials.begin(), start.potentials.end()}};
  made.guess.resize(count);
  for (const std::int32_t node : forest.leaves_first) {
    const std::int32_t number = made.tree.arc(node).flow >= 0 ? up[node] : down[node];
    if (number != kNone) made.tree.attach(node, arcs[number]);
  }
  // An idle arc that points down cannot be in the basis, but it can start out tight.
  for (const std::int32_t node : forest.leaves_first | std::views::reverse) {
    const TreeArc& arc = made.tree.arc(node);
    const double above = made.guess[forest.parents[node]];
    if (arc.number != kArtificial) {
      made.guess[node] = above + arc.rise;
    } else if (arc.flow == 0) {
      made.guess[node] = above - arcs.costs[down[node]];
    }
  }
  return made;
}

}  // namespace geomot
