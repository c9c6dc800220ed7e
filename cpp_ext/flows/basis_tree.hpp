// The basis of the network simplex: a spanning tree, hung from an artificial root.
#pragma once

#include <limits>
#include <optional>

#include "base/buffer.hpp"
#include "flows/network.hpp"

namespace geomot {

inline constexpr std::int32_t kArtificial = -1;  // The number of any arc to or from the root.

// The arc from a node to its parent.
//
// The tree is strongly feasible (Cunningham, 1976), which rules out cycling: an arc without flow
// points up. So the sign of `flow` tells the direction of the arc.
struct TreeArc {
  std::int64_t flow;  // Towards the parent.
  double rise;        // The node's potential less its parent's: plus or minus the arc's cost.
  std::int32_t number;
};

// What a pivot did. The stem runs from an end of the entering arc to the lower end of the leaving
// one, and is now upside down.
struct Exchange {
  std::span<const std::int32_t> stem;
  std::int32_t old_parent;  // The upper end of the leaving arc.
};

class BasisTree {
 public:
  // Each node hangs from the root, which has the last number.
  explicit BasisTree(std::span<const std::int64_t> supply)
      : links_(supply.size() + 1),
        arcs_(supply.size()),
        tail_side_(supply.size()),
        head_side_(supply.size()) {
    for (std::int32_t node = 0; node < root(); ++node) {
      links_[node] = {.parent = root(), .size = 1};
      arcs_[node] = {.flow = supply[node], .rise = 0, .number = kArtificial};
    }
    links_.back() = {.parent = root(), .size = root() + 1};
  }

  std::int32_t root() const { return static_cast<std::int32_t>(arcs_.size()); }
  std::int32_t parent(std::int32_t node) const { return links_[node].parent; }
  std::int32_t subtree_size(std::int32_t node) const { return links_[node].size; }
  const TreeArc& arc(std::int32_t node) const { return arcs_[node]; }

  // For a node that hangs from the root.
  void set_potential(std::int32_t node, double potential) { arcs_[node].rise = potential; }

  // Moves a child of the root under another, along an arc that points as the child's flow does.
  void attach(std::int32_t node, const Arc& arc) {
    const bool points_up = arc.tail == node;
    const std::int32_t above = points_up ? arc.head : arc.tail;
    links_[node].parent = above;
    links_[above].size += links_[node].size;
    arcs_[node].rise = points_up ? arc.cost : -arc.cost;
    arcs_[node].number = arc.number;
    arcs_[above].flow += arcs_[node].flow;
  }

  // Sends flow round the cycle of an arc until another blocks, and exchanges the two. Only the
  // cycle is touched. If nothing blocks, nothing changes.
  std::optional<Exchange> pivot(const Arc& entering) {
    const auto [tail_side, head_side] = paths_to_apex(entering);

    // Of the arcs that block first, the last one round the cycle from its apex leaves.
    std::int64_t amount = kUnlimited;
    Path stem;
    for (std::size_t k = 0; amount > 0 && k < tail_side.size(); ++k) {
      if (const std::int64_t flow = arcs_[tail_side[k]].flow; is_below(flow, amount)) {
        amount = flow;
        stem = tail_side.first(k + 1);
      }
    }
    for (std::size_t k = 0; amount > 0 && k < head_side.size(); ++k) {
      if (const std::int64_t flow = -arcs_[head_side[k]].flow; is_below(flow - 1, amount)) {
        amount = flow;
        stem = head_side.first(k + 1);
      }
    }
    if (stem.empty()) return std::nullopt;

    const Link leaving = links_[stem.back()];
    const int sign = stem.front() == entering.tail ? 1 : -1;
    push(head_side, amount, sign * leaving.size);
    push(tail_side, -amount, -sign * leaving.size);
    reverse(stem, {.parent = sign > 0 ? entering.head : entering.tail, .size = leaving.size},
            {.flow = sign * amount, .rise = sign * entering.cost, .number = entering.number});
    return Exchange{.stem = stem, .old_parent = leaving.parent};
  }

 private:
  using Path = std::span<const std::int32_t>;
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  // Kept apart from the arcs, since a walk along a cycle waits for each in turn.
  struct Link {
    std::int32_t parent;
    std::int32_t size;  // Of the subtree.
  };

  // Whether 0 <= flow < limit, in one comparison.
  static bool is_below(std::int64_t flow, std::int64_t limit) {
    return static_cast<std::uint64_t>(flow) < static_cast<std::uint64_t>(limit);
  }

  // From each end of the arc up to, but without, their nearest common ancestor.
  std::pair<Path, Path> paths_to_apex(const Arc& arc) {
    std::int32_t* tail_end = tail_side_.data();
    std::int32_t* head_end = head_side_.data();
    std::int32_t tail = arc.tail;
    std::int32_t head = arc.head;
    while (tail != head) {
      if (links_[tail].size < links_[head].size) {
        *tail_end++ = tail;
        tail = links_[tail].parent;
      } else {
        *head_end++ = head;
        head = links_[head].parent;
      }
    }
    return {Path(tail_side_.data(), tail_end), Path(head_side_.data(), head_end)};
  }

  void push(Path path, std::int64_t amount, std::int32_t growth) {
    for (const std::int32_t node : path) links_[node].size += growth;
    if (amount == 0) return;
    for (const std::int32_t node : path) arcs_[node].flow += amount;
  }

  // Gives the first node of the stem a new parent and arc, and each other the one before it.
  void reverse(Path stem, Link link, TreeArc arc) {
    for (const std::int32_t node : stem) {
      std::swap(links_[node], link);
      std::swap(arcs_[node], arc);
      // `push` has taken the whole moved subtree off the old size, which leaves minus the rest.
      link = {.parent = node, .size = -link.size};
      arc = {.flow = -arc.flow, .rise = -arc.rise, .number = arc.number};
    }
  }

  Buffer<Link> links_;
  Buffer<TreeArc> arcs_;
  Buffer<std::int32_t> tail_side_;
  Buffer<std::int32_t> head_side_;
};

}  // namespace geomot
