// An implicit k-d tree, which is nothing but an order of the points.
//
// A node of height `h` holds the `kLeafSize << h` consecutive points that start at a multiple of
// that number, or those of them that exist. As in a binary heap, node 1 is the root, and `k` has
// children `2 * k` and `2 * k + 1`.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "kernel/vec.hpp"

namespace geomot {

class KdShape {
 public:
  static constexpr std::size_t kRoot = 1;
  static constexpr std::size_t kLeafSize = 8;
  static constexpr int kMaxDepth = 64;  // The bits of a node's number.

  explicit KdShape(std::size_t points) : points_(points) {
    while (points > (kLeafSize << depth_)) ++depth_;
  }

  int depth() const { return depth_; }
  std::size_t node_count() const { return std::size_t{2} << depth_; }
  bool is_leaf(std::size_t node) const { return (node >> depth_) != 0; }
  std::size_t leaf_of(std::size_t point) const { return node_count() / 2 + point / kLeafSize; }

  std::size_t begin(std::size_t node) const { return boundary(node, 0); }
  std::size_t end(std::size_t node) const { return boundary(node, 1); }

  template <class Visit>
  void for_each_item(std::size_t node, const Visit& visit) const {
    const std::size_t last = end(node);
    for (std::size_t k = begin(node); k < last; ++k) visit(k);
  }

  // Runs `visit(node)` on the nodes of one level that hold points, in parallel.
  template <class Visit>
  void for_level(int level, Team& team, const Visit& visit) const {
    constexpr int kTaskHeight = 8;  // A task has at least 2^8 leaves.
    const int height = depth_ - level;
    const std::size_t first = std::size_t{1} << level;
    const std::size_t last = leaf_of(points_ - 1) >> height;
    const std::size_t count = last + 1 - first;
    const std::size_t grain = std::size_t{1} << std::max(kTaskHeight - height, 0);
    team.for_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) visit(first + k);
    });
  }

 private:
  std::size_t boundary(std::size_t node, std::size_t side) const {
    const int level = std::bit_width(node) - 1;
    const std::size_t position = node - (std::size_t{1} << level) + side;
    return std::min(points_, (position * kLeafSize) << (depth_ - level));
  }

  std::size_t points_;
  int depth_ = 0;
};

// Lomuto's partition without a branch on the data. Returns the first entry not below the pivot.
template <class Entry, class Key>
Entry* partition_below(Entry* begin, Entry* end, double pivot, Key key) {
  Entry* split = begin;
  for (Entry* entry = begin; entry != end; ++entry) {
    const Entry moved = *entry;
    *entry = *split;
    *split = moved;
    split += key(moved) < pivot;
  }
  return split;
}

// As `std::nth_element`, but three times faster. It is quickselect with the median of three, and
// leaves the job to the library once a few partitions have removed under an eighth of their range.
template <class Entry, class Key>
void select_nth(Entry* begin, Entry* nth, Entry* end, Key key, Team& team) {
  constexpr int kMaxPoorSplits = 4;
  constexpr std::ptrdiff_t kWorthPolling = 1 << 20;
  int poor_splits = 0;
  while (poor_splits < kMaxPoorSplits && begin < nth && nth < end) {
    const std::ptrdiff_t size = end - begin;
    if (size > kWorthPolling) team.poll();
    const double a = key(begin[size / 8]);
    const double b = key(begin[size / 2]);
    const double c = key(end[-1 - size / 8]);
    const double pivot = size > 2 ? clamped(c, lesser(a, b), greater(a, b)) : greater(a, b);
    Entry* const split = partition_below(begin, end, pivot, key);
    (split <= nth ? begin : end) = split;
    poor_splits += 8 * (end - begin) > 7 * size;
  }
  if (begin < nth && nth < end) {
    std::nth_element(begin, nth, end,
                     [=](const Entry& a, const Entry& b) { return key(a) < key(b); });
  }
}

// Writes the permutation that puts points in tree order. Each node splits its longest side.
template <int D>
void kd_order(const double* points, std::span<std::int32_t> order, Team& team) {
  struct Entry {
    Vec<D> point;
    std::int64_t index;
  };
  if (order.empty()) return;
  Buffer<Entry> entries(order.size());
  constexpr std::size_t kPointsPerTask = 1 << 14;
  team.for_ranges(order.size(), kPointsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      entries[i] = {Vec<D>::load(points + D * i), static_cast<std::int64_t>(i)};
    }
  });

  const KdShape shape(order.size());
  for (int level = 0; level < shape.depth(); ++level) {
    shape.for_level(level, team, [&](std::size_t node) {
      Entry* const begin = entries.data() + shape.begin(node);
      const std::size_t size = shape.end(node) - shape.begin(node);
      // A sample finds the longest side. Its stride is odd, so as not to fall in step with a
      // lattice.
      constexpr std::size_t kSamples = 128;
      const std::size_t stride = (size / kSamples) | 1;
      Bounds<D> box;
      for (std::size_t k = 0; k < size; k += stride) box.add(begin[k].point);
      const auto key = [axis = box.longest_axis()](const Entry& e) { return e.point[axis]; };
      select_nth(begin, entries.data() + shape.end(2 * node), begin + size, key, team);
    });
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i] = static_cast<std::int32_t>(entries[i].index);
  }
}

}  // namespace geomot
