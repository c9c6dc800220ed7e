// The symbolic phase of a sparse L D Lᵀ factorisation, which depends only on where the entries are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.hpp"

namespace geomot {

// Consecutive columns of L that are stored with the same rows. They are eliminated together, in a
// dense *front* whose rows are those columns and then `rows`.
struct Supernode {
  std::int32_t begin = 0;
  std::int32_t width = 0;
  std::vector<std::int32_t> rows;            // Below its own columns, ascending.
  std::vector<std::int32_t> rows_in_parent;  // Where each of those is in the parent's front.
  std::vector<std::int32_t> children;        // In the assembly tree.
  std::size_t offset = 0;                    // Of its columns in L.

  std::size_t height() const { return width + rows.size(); }
};

struct Supernodes {
  // An entry of the lower triangle.
  struct Entry {
    std::size_t number;  // In the order that `analyse` was given.
    std::int32_t row;    // In the front of its column.
  };

  std::vector<std::int32_t> columns;  // The permutation: the column of each unknown.
  std::vector<Supernode> nodes;       // In postorder.
  std::vector<std::size_t> starts;    // Column `j` has the entries from `starts[j]`
  std::vector<Entry> entries;         // up to `starts[j + 1]`.
  std::size_t size = 0;               // The entries of L.
};

// Entry `k` joins unknowns `first[k]` and `second[k]`, and `ranks` orders their elimination. If the
// size passes `limit`, the analysis stops there, and nothing else in the result is valid.
Supernodes analyse(std::span<const std::int32_t> first, std::span<const std::int32_t> second,
                   std::span<const std::int32_t> ranks, std::size_t limit, Team& team);

}  // namespace geomot
