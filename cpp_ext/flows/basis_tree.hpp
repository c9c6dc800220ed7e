// The basis of the network simplex: a spanning tree, hung from an artificial root.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/buffer.hpp"

namespace geomot {

struct Arc {
  std::int32_t tail;
  std::int32_t head;
  std::int32_t number;
  double cost;
};

inline constexpr std::int32_t kArtificial = -1;  // The number of any arc to or from the root.

// A node, and the arc that joins it to its parent.
//
// The tree is strongly feasible (Cunningham, 1976), which rules out cycling: an arc without flow
// points up. So the sign of `flow` tells the direction of the arc.
struct TreeNode {
  std::int32_t parent;
  std::int32_t size;  // Of its subtree.
  std::int64_t flow;  // Towards the parent.
  double rise;        // Its potential less its parent's: plus or minus the arc's cost.
  std::int32_t arc;
};

enum class Pivot { kDone, kNoGain, kUnbounded };

// A pivot touches only its cycle. It updates no potentials, which on planar networks would take
// far longer, since a cycle bounds a subtree of about the square of its length.
class BasisTree {
 public:
  explicit BasisTree(std::int32_t count) : nodes_(count + 1), tail_side_(count), head_side_(count) {
    nodes_[count] = {.parent = count, .size = count + 1, .flow = 0, .rise = 0, .arc = kArtificial};
  }

  std::int32_t root() const { return static_cast<std::int32_t>(nodes_.size()) - 1; }
  TreeNode& operator[](std::int32_t node) { return nodes_[node]; }
  const TreeNode& operator[](std::int32_t node) const { return nodes_[node]; }

  // The steps taken along cycles so far, as a measure of work.
  std::size_t steps() const { return steps_; }

  // Brings an arc into the basis, if its cycle has a negative cost beyond rounding.
  Pivot pivot(const Arc& entering) {
    if (!has_negative_cycle(entering)) return Pivot::kNoGain;

    // Of the arcs that block first, the last one round the cycle from its apex leaves.
    std::int64_t amount = kUnlimited;
    int leaving = 0;
    for (int k = 0; k < tail_length_; ++k) {
      const std::int64_t flow = nodes_[tail_side_[k]].flow;
      if (static_cast<std::uint64_t>(flow) < static_cast<std::uint64_t>(amount)) {
        amount = flow;
        leaving = k;
        if (amount == 0) break;
      }
    }
    bool leaves_head_side = false;
    for (int k = 0; amount > 0 && k < head_length_; ++k) {
      const std::int64_t flow = nodes_[head_side_[k]].flow;
      if (static_cast<std::uint64_t>(~flow) < static_cast<std::uint64_t>(amount)) {
        amount = -flow;
        leaving = k;
        leaves_head_side = true;
      }
    }
    if (amount == kUnlimited) return Pivot::kUnbounded;

    const std::int32_t* const stem = (leaves_head_side ? head_side_ : tail_side_).data();
    const std::int32_t moved = nodes_[stem[leaving]].size;
    const std::int32_t head_side_growth = leaves_head_side ? -moved : moved;
    push(head_side_.data(), head_length_, amount, head_side_growth);
    push(tail_side_.data(), tail_length_, -amount, -head_side_growth);
    const int sign = leaves_head_side ? -1 : 1;
    rehang(stem, leaving,
           {.parent = leaves_head_side ? entering.tail : entering.head,
            .size = moved,
            .flow = sign * amount,
            .rise = sign * entering.cost,
            .arc = entering.number});
    degenerate += amount == 0;
    return Pivot::kDone;
  }
  std::size_t degenerate = 0;

 private:
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  // Lists the paths from both ends of the arc up to, but without, their apex.
  bool has_negative_cycle(const Arc& arc) {
    std::int32_t tail = arc.tail;
    std::int32_t head = arc.head;
    int tail_length = 0;
    int head_length = 0;
    double cost = arc.cost;
    double partial_sums = 0;  // Their rounding bounds the error of `cost`.
    while (tail != head) {
      if (nodes_[tail].size < nodes_[head].size) {
        tail_side_[tail_length++] = tail;
        cost -= nodes_[tail].rise;
        tail = nodes_[tail].parent;
      } else {
        head_side_[head_length++] = head;
        cost += nodes_[head].rise;
        head = nodes_[head].parent;
      }
      partial_sums += std::abs(cost);
    }
    tail_length_ = tail_length;
    head_length_ = head_length;
    steps_ += tail_length + head_length;
    return cost < -DBL_EPSILON * partial_sums;
  }

  void push(const std::int32_t* path, int length, std::int64_t amount, std::int32_t growth) {
    for (int k = 0; k < length; ++k) {
      nodes_[path[k]].flow += amount;
      nodes_[path[k]].size += growth;
    }
  }

  // Reverses the path from `stem[0]` up to `stem[last]`, whose own arc is dropped.
  void rehang(const std::int32_t* stem, int last, TreeNode link) {
    for (int k = 0; k <= last; ++k) {
      const TreeNode old = nodes_[stem[k]];
      nodes_[stem[k]] = link;
      // The old size has already lost the whole moved subtree.
      link = {.parent = stem[k],
              .size = -old.size,
              .flow = -old.flow,
              .rise = -old.rise,
              .arc = old.arc};
    }
  }

  Buffer<TreeNode> nodes_;
  Buffer<std::int32_t> tail_side_;
  Buffer<std::int32_t> head_side_;
  int tail_length_ = 0;
  int head_length_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace geomot
