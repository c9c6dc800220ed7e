// What a geodesic distance transform returns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/vec.hpp"

namespace geomot {

// A path must be this much shorter to count as shorter. Meshes are scaled to a size of about 1.
inline constexpr double kTie = 1e-13;

// For each vertex, the least offset of a seed plus the distance from it, and that seed.
struct Distances {
  std::vector<double> values;
  std::vector<std::int32_t> seeds;

  // A vertex whose offset is infinite is no seed. Nor are those that `count` adds.
  Distances(std::span<const double> offsets, std::size_t count)
      : values(count, kInfinity), seeds(count, -1) {
    for (std::size_t vertex = 0; vertex < offsets.size(); ++vertex) {
      improve(vertex, offsets[vertex], vertex);
    }
  }

  bool is_shorter(std::int32_t vertex, double value) const { return value + kTie < values[vertex]; }

  bool improve(std::int32_t vertex, double value, std::int32_t seed) {
    if (!is_shorter(vertex, value)) return false;
    values[vertex] = value;
    seeds[vertex] = seed;
    return true;
  }
};

}  // namespace geomot
