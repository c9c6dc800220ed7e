// The compressed sparse row (CSR) format, and the counting sort that builds it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "base/buffer.hpp"

namespace geomot {

// Row `i` has the entries from `starts[i]` up to `starts[i + 1]`.
template <class Value>
struct CompressedRows {
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> columns;
  Buffer<Value> values;
};

// A stable counting sort of `item(k)` into row `row_of(k)`, for `k` below `count`. An item whose
// row is negative is left out.
template <class RowOf, class Item, class Starts, class Items>
void sort_into_rows(std::size_t count, std::size_t rows, RowOf row_of, Item item, Starts& starts,
                    Items& items) {
  // The sizes are counted two places ahead, so `starts[row + 1]` serves as the row's cursor.
  starts.resize(rows + 2);
  std::ranges::fill(starts, 0);
  for (std::size_t k = 0; k < count; ++k) {
    const auto row = row_of(k);
    if (row >= 0) ++starts[row + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  items.resize(starts.back());
  for (std::size_t k = 0; k < count; ++k) {
    const auto row = row_of(k);
    if (row >= 0) items[starts[row + 1]++] = item(k);
  }
  starts.pop_back();
}

}  // namespace geomot
