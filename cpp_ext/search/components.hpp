// Connected components, by union-find.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>

namespace geomot {

// Works in the given memory, where each node's parent is no higher than the node.
class DisjointSets {
 public:
  explicit DisjointSets(std::span<std::int32_t> parents) : parents_(parents) {
    std::iota(parents.begin(), parents.end(), 0);
  }

  // Returns whether they were apart.
  bool join(std::int32_t first, std::int32_t second) {
    const std::int32_t a = root_of(first);
    const std::int32_t b = root_of(second);
    parents_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }

 private:
  std::int32_t root_of(std::int32_t node) {
    while (parents_[node] != node) {
      parents_[node] = parents_[parents_[node]];  // Path halving.
      node = parents_[node];
    }
    return node;
  }

  std::span<std::int32_t> parents_;
};

// Writes, for each node, the lowest node of its component. Edge `k` joins `first[k]`, `second[k]`.
inline void component_labels(std::span<const std::int32_t> first,
                             std::span<const std::int32_t> second, std::span<std::int32_t> labels) {
  DisjointSets sets(labels);
  for (std::size_t k = 0; k < first.size(); ++k) sets.join(first[k], second[k]);
  // A parent is lower than its child, so it has its final label already.
  for (std::int32_t& label : labels) label = labels[label];
}

}  // namespace geomot
