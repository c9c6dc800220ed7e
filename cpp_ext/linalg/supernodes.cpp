#include "linalg/supernodes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace geomot {
namespace {

using Numbers = std::vector<std::int32_t>;

// Lists the entries by column, where `place(k)` gives a column and a row.
template <class Place>
void sort_entries(std::size_t count, Place place, Supernodes& result) {
  result.starts.assign(result.columns.size() + 2, 0);
  for (std::size_t k = 0; k < count; ++k) ++result.starts[place(k).first + 2];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.entries.resize(count);
  for (std::size_t k = 0; k < count; ++k) {
    const auto [column, row] = place(k);
    result.entries[result.starts[column + 1]++] = {k, row};
  }
}

// Liu's algorithm, on the upper triangle. The parent of a root is the number of columns.
Numbers elimination_tree(const Supernodes& upper) {
  const auto count = static_cast<std::int32_t>(upper.columns.size());
  Numbers parents(count, count);
  Numbers ancestors(count, count);
  for (std::int32_t j = 0; j < count; ++j) {
    for (std::size_t k = upper.starts[j]; k < upper.starts[j + 1]; ++k) {
      for (std::int32_t i = upper.entries[k].row; i < j; i = std::exchange(ancestors[i], j)) {
        if (ancestors[i] == count) parents[i] = j;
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
  Numbers free_end(count + 1, count);
  for (std::int32_t j = count - 1; j >= 0; --j) {
    free_end[j] = numbers[j] = free_end[parents[j]] - 1;
    free_end[parents[j]] -= sizes[j];
  }
  return numbers;
}

// A column has the rows of its own entries and of its children. It joins its last child if that
// stores few zeros, since wide supernodes are much faster.
bool find_supernodes(Supernodes& result, std::size_t limit, Team& team) {
  std::vector<Supernode>& nodes = result.nodes;
  std::vector<std::pair<std::int32_t, std::int32_t>> waiting;  // A node, and its first row.
  Numbers seen_by(result.columns.size(), -1);
  std::size_t zeros = 0;  // In the last node.
  for (std::int32_t j = 0; j < static_cast<std::int32_t>(seen_by.size()); ++j) {
    if (j % 256 == 0) team.poll();
    Supernode node;
    node.begin = j;
    node.width = 1;
    const auto add_row = [&](std::int32_t row) {
      if (row > j && std::exchange(seen_by[row], j) != j) node.rows.push_back(row);
    };
    for (; !waiting.empty() && waiting.back().second == j; waiting.pop_back()) {
      node.children.push_back(waiting.back().first);
      std::ranges::for_each(nodes[node.children.back()].rows, add_row);
    }
    for (std::size_t k = result.starts[j]; k < result.starts[j + 1]; ++k)
      add_row(result.entries[k].row);
    if ((result.size += node.height()) > limit) return false;

    const std::size_t earlier_zeros = std::exchange(zeros, 0);
    if (!node.children.empty()) {
      const Supernode& last = nodes.back();
      const std::size_t padding = earlier_zeros + last.width * (node.height() - last.rows.size());
      if (padding <= 32 + last.width * last.height() / 10) {
        zeros = padding;
        node.begin = last.begin;
        node.width += last.width;
        node.children.erase(node.children.begin());
        node.children.insert(node.children.end(), last.children.begin(), last.children.end());
        nodes.pop_back();
      }
    }
    if (!node.rows.empty()) {
      const std::int32_t parent = *std::min_element(node.rows.begin(), node.rows.end());
      waiting.emplace_back(static_cast<std::int32_t>(nodes.size()), parent);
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
    for (std::size_t k = result.starts[node.begin]; k < result.starts[node.begin + node.width]; ++k)
      result.entries[k].row = in_front[result.entries[k].row];
    node.offset = result.size;
    result.size += node.width * node.height() - std::size_t{1} * node.width * (node.width - 1) / 2;
  }
}

}  // namespace

Supernodes analyse(std::span<const std::int32_t> first, std::span<const std::int32_t> second,
                   std::span<const std::int32_t> ranks, std::size_t limit, Team& team) {
  Supernodes result;
  Numbers& columns = result.columns;
  columns.assign(ranks.begin(), ranks.end());
  const auto in_lower = [&](std::size_t k) {
    return std::minmax({columns[first[k]], columns[second[k]]});
  };
  const auto in_upper = [&](std::size_t k) {
    return std::pair(in_lower(k).second, in_lower(k).first);
  };
  sort_entries(first.size(), in_upper, result);
  const Numbers numbers = postorder(elimination_tree(result));
  for (std::int32_t& column : columns) column = numbers[column];
  sort_entries(first.size(), in_lower, result);
  if (find_supernodes(result, limit, team)) number_fronts(result);
  return result;
}

}  // namespace geomot
