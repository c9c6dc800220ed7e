// Finds the elimination tree, puts it in postorder, and merges its chains into relaxed supernodes.
#include "linalg/supernodes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/compressed_rows.hpp"

namespace geomot {
namespace {

using Numbers = std::vector<std::int32_t>;

struct Position {
  std::int32_t column;
  std::int32_t row;
};

// Lists the entries by column, where entry `k` is at `position(k)`.
template <class PositionOf>
void sort_entries(std::size_t count, PositionOf position, Supernodes& result) {
  const auto column_of = [&](std::size_t k) { return position(k).column; };
  const auto entry = [&](std::size_t k) { return Supernodes::Entry{k, position(k).row}; };
  sort_into_rows(count, result.columns.size(), column_of, entry, result.starts, result.entries);
}

// Liu's algorithm with path compression, on the upper triangle. Returns the parent of each column,
// which for a root is the number of columns.
Numbers elimination_tree(const Supernodes& upper) {
  const auto count = static_cast<std::int32_t>(upper.columns.size());
  Numbers parents(count, count);
  Numbers ancestors(count, count);
  for (std::int32_t j = 0; j < count; ++j) {
    for (std::size_t k = upper.starts[j]; k < upper.starts[j + 1]; ++k) {
      std::int32_t i = upper.entries[k].row;
      while (i < j) {
        if (ancestors[i] == count) parents[i] = j;
        i = std::exchange(ancestors[i], j);
      }
    }
  }
  return parents;
}

// New numbers under which each subtree is a run that ends with its root.
Numbers postorder(const Numbers& parents) {
  const auto count = static_cast<std::int32_t>(parents.size());
  Numbers sizes(count + 1, 1);
  for (std::int32_t j = 0; j < count; ++j) sizes[parents[j]] += sizes[j];
  Numbers numbers(count);
  Numbers free_end(count + 1, count);  // Of the numbers that each subtree has left for children.
  for (std::int32_t j = count - 1; j >= 0; --j) {
    numbers[j] = free_end[parents[j]] - 1;
    free_end[j] = numbers[j];
    free_end[parents[j]] -= sizes[j];
  }
  return numbers;
}

// Relaxed amalgamation (Ashcraft and Grimes, 1989). Wide supernodes are much faster, so one may
// store a few explicit zeros, and a tenth of its size more.
std::size_t zeros_allowed(const Supernode& node) {
  constexpr std::size_t kAlwaysAllowed = 32;
  return kAlwaysAllowed + node.width * node.height() / 10;
}

// Extends `node` back over the columns of `child`, which is the first of its children.
void absorb(Supernode& node, const Supernode& child) {
  node.begin = child.begin;
  node.width += child.width;
  node.children.erase(node.children.begin());
  node.children.insert(node.children.end(), child.children.begin(), child.children.end());
}

// A column has the rows of its own entries and of its children, and may absorb the child just
// before it. Returns false as soon as L has more than `limit` entries.
bool find_supernodes(Supernodes& result, std::size_t limit, Team& team) {
  struct Orphan {
    std::int32_t node;
    std::int32_t parent_column;
  };
  std::vector<Supernode>& nodes = result.nodes;
  std::vector<Orphan> orphans;                 // A stack of the nodes whose parents are to come.
  Numbers seen_by(result.columns.size(), -1);  // The last column that had each row.
  std::size_t zeros = 0;                       // In the last node.
  for (std::int32_t j = 0; j < static_cast<std::int32_t>(seen_by.size()); ++j) {
    team.poll_every(256, j);
    Supernode node;
    node.begin = j;
    node.width = 1;
    const auto add_row = [&](std::int32_t row) {
      if (row > j && std::exchange(seen_by[row], j) != j) node.rows.push_back(row);
    };
    while (!orphans.empty() && orphans.back().parent_column == j) {
      const std::int32_t child = orphans.back().node;
      orphans.pop_back();
      node.children.push_back(child);
      std::ranges::for_each(nodes[child].rows, add_row);
    }
    for (std::size_t k = result.starts[j]; k < result.starts[j + 1]; ++k) {
      add_row(result.entries[k].row);
    }
    result.size += node.height();
    if (result.size > limit) return false;

    const std::size_t earlier_zeros = std::exchange(zeros, 0);
    if (!node.children.empty()) {
      const Supernode& last = nodes.back();
      const std::size_t merged_zeros =
          earlier_zeros + last.width * (node.height() - last.rows.size());
      if (merged_zeros <= zeros_allowed(last)) {
        zeros = merged_zeros;
        absorb(node, last);
        nodes.pop_back();
      }
    }
    if (!node.rows.empty()) {
      const std::int32_t parent_column = *std::min_element(node.rows.begin(), node.rows.end());
      orphans.push_back({static_cast<std::int32_t>(nodes.size()), parent_column});
    }
    nodes.push_back(std::move(node));
  }
  return true;
}

// Turns the rows of entries and of children into rows of their front, and lays out L.
void number_fronts(Supernodes& result) {
  Numbers in_front(result.columns.size());
  result.size = 0;
  for (Supernode& node : result.nodes) {
    std::ranges::sort(node.rows);
    std::iota(&in_front[node.begin], &in_front[node.begin] + node.width, 0);
    std::int32_t next = node.width;
    for (const std::int32_t row : node.rows) in_front[row] = next++;
    for (const std::int32_t number : node.children) {
      Supernode& child = result.nodes[number];
      for (const std::int32_t row : child.rows) child.rows_in_parent.push_back(in_front[row]);
    }
    const std::size_t width = node.width;
    for (std::size_t k = result.starts[node.begin]; k < result.starts[node.begin + width]; ++k) {
      result.entries[k].row = in_front[result.entries[k].row];
    }
    node.offset = result.size;
    result.size += width * node.height() - width * (width - 1) / 2;  // A trapezium.
  }
}

}  // namespace

Supernodes analyse(std::span<const std::int32_t> first, std::span<const std::int32_t> second,
                   std::span<const std::int32_t> ranks, std::size_t limit, Team& team) {
  Supernodes result;
  Numbers& columns = result.columns;
  columns.assign(ranks.begin(), ranks.end());
  const auto in_lower = [&](std::size_t k) {
    const auto [low, high] = std::minmax({columns[first[k]], columns[second[k]]});
    return Position{.column = low, .row = high};
  };
  const auto in_upper = [&](std::size_t k) {
    const Position lower = in_lower(k);
    return Position{.column = lower.row, .row = lower.column};
  };
  sort_entries(first.size(), in_upper, result);
  const Numbers numbers = postorder(elimination_tree(result));
  for (std::int32_t& column : columns) column = numbers[column];
  sort_entries(first.size(), in_lower, result);
  if (find_supernodes(result, limit, team)) number_fronts(result);
  return result;
}

}  // namespace geomot
