// Finds rows that are exactly equal, by hashing or by sorting.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>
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

// A row in ascending order, by an insertion sort without branches.
template <int kWidth>
std::array<std::int32_t, kWidth> sorted_row(const std::int32_t* row) {
  std::array<std::int32_t, kWidth> sorted;
  std::copy_n(row, kWidth, sorted.begin());
  for (int k = 1; k < kWidth; ++k) {
    for (int j = k; j > 0; --j) {
      const std::int32_t low = std::min(sorted[j - 1], sorted[j]);
      sorted[j] = std::max(sorted[j - 1], sorted[j]);
      sorted[j - 1] = low;
    }
  }
  return sorted;
}

// As `first_equal`, for rows of vertex numbers that are equal in any order. They are put in buckets
// by their least number, which unlike a hash keeps the neighbours in a mesh close in memory.
template <int kWidth>
void first_equal_of_width(const std::int32_t* rows, std::span<std::int32_t> first, Team& team) {
  struct Entry {
    std::array<std::int32_t, kWidth> set;
    std::int32_t row;
    auto operator<=>(const Entry&) const = default;
  };
  constexpr std::size_t kStepsPerPoll = 65536;
  const std::size_t count = first.size();
  if (count == 0) return;
  const auto [least, most] = std::ranges::minmax(std::span(rows, kWidth * count));
  const auto range = static_cast<std::size_t>(std::int64_t{most} - least);
  const int shift = std::bit_width(range / count);  // There are no more buckets than rows.
  const auto bucket = [shift, lowest = std::int64_t{least}](const auto& set) {
    return (set[0] - lowest) >> shift;
  };

  std::vector<std::uint32_t> starts((range >> shift) + 2);
  for (std::size_t i = 0; i < count; ++i) ++starts[bucket(sorted_row<kWidth>(rows + kWidth * i))];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Entry> entries(count);
  for (std::size_t i = count; i-- > 0;) {
    team.poll_every(kStepsPerPoll, i);
    const auto set = sorted_row<kWidth>(rows + kWidth * i);
    entries[--starts[bucket(set)]] = {set, static_cast<std::int32_t>(i)};
  }

  constexpr std::ptrdiff_t kFewRows = 32;  // So few are searched faster than they are sorted.
  for (std::size_t k = 0; k + 1 < starts.size(); ++k) {
    team.poll_every(kStepsPerPoll, k);
    Entry* const begin = entries.data() + starts[k];
    Entry* const end = entries.data() + starts[k + 1];
    const bool is_sorted = end - begin > kFewRows;
    if (is_sorted) std::sort(begin, end);
    const Entry* match = begin;
    for (const Entry* entry = begin; entry != end; ++entry) {
      if (!is_sorted) match = begin;
      while (match->set != entry->set) ++match;
      first[entry->row] = match->row;
    }
  }
}

// For segments, triangles or tetrahedra.
inline void first_equal_set(const std::int32_t* rows, int width, std::span<std::int32_t> first,
                            Team& team) {
  if (width < 2 || width > 4) throw std::invalid_argument("rows must have two to four numbers");
  constexpr std::array kByWidth{first_equal_of_width<2>, first_equal_of_width<3>,
                                first_equal_of_width<4>};
  kByWidth[width - 2](rows, first, team);
}

}  // namespace geomot
