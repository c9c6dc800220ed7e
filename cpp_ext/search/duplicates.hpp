// Finds rows that are exactly equal, by a hash table with linear probing.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "kernel/vec.hpp"

namespace geomot {

// Fibonacci hashing, whose high bits are the well-mixed ones.
inline std::uint64_t hash_point(const double* point, int dim) {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio.
  std::uint64_t hash = 0;
  for (int k = 0; k < dim; ++k) {
    hash ^= std::bit_cast<std::uint64_t>(point[k] + 0.0);  // Adding zero turns -0 into +0.
    hash = (hash ^ (hash >> 32)) * kMultiplier;
  }
  return hash;
}

// Writes, for each point, the number of the first point that equals it.
inline void first_equal(const double* points, int dim, std::span<std::int32_t> first, Team& team) {
  constexpr std::int32_t kEmpty = -1;
  const int bits = std::bit_width(2 * first.size() + 1);  // The table stays under half full.
  std::vector<std::int32_t> table(std::size_t{1} << bits, kEmpty);
  for (std::size_t i = 0; i < first.size(); ++i) {
    team.poll_every(65536, i);
    const double* point = points + dim * i;
    const auto equals = [&](std::size_t j) {
      return std::equal(point, point + dim, points + dim * j);
    };
    std::size_t slot = hash_point(point, dim) >> (64 - bits);
    while (table[slot] != kEmpty && !equals(table[slot])) slot = (slot + 1) & (table.size() - 1);
    if (table[slot] == kEmpty) table[slot] = static_cast<std::int32_t>(i);
    first[i] = table[slot];
  }
}

// As `first_equal`, for rows of vertex numbers that are equal in any order.
inline void first_equal_set(const std::int32_t* rows, int width, std::span<std::int32_t> first,
                            Team& team) {
  Buffer<double> sorted(width * first.size());
  for (std::size_t start = 0; start < sorted.size(); start += width) {
    std::copy_n(rows + start, width, &sorted[start]);
    // An insertion sort without branches, for rows of two to four numbers.
    for (std::size_t k = start + 1; k < start + width; ++k) {
      for (std::size_t j = k; j > start; --j) {
        const double low = lesser(sorted[j - 1], sorted[j]);
        sorted[j] = greater(sorted[j - 1], sorted[j]);
        sorted[j - 1] = low;
      }
    }
  }
  first_equal(sorted.data(), width, first, team);
}

}  // namespace geomot
