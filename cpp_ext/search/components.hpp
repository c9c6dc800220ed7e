// Connected components, by union-find.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>

namespace geomot {

// Writes, for each node, the lowest node of its component. Edge `k` joins `first[k]`, `second[k]`.
inline void component_labels(std::span<const std::int32_t> first,
                             std::span<const std::int32_t> second, std::span<std::int32_t> labels) {
  std::iota(labels.begin(), labels.end(), 0);
  const auto root_of = [&](std::int32_t node) {
    while (labels[node] != node) {
      labels[node] = labels[labels[node]];  // Path halving.
      node = labels[node];
    }
    return node;
  };
  for (std::size_t k = 0; k < first.size(); ++k) {
    const std::int32_t a = root_of(first[k]);
    const std::int32_t b = root_of(second[k]);
    labels[std::max(a, b)] = std::min(a, b);
  }
  // A parent is lower than its child, so it has its final label already.
  for (std::int32_t& label : labels) label = labels[label];
}

}  // namespace geomot
