#include "linalg/factors.hpp"

#include "base/sums.hpp"
#include "linalg/front.hpp"

namespace geomot {
namespace {

// Sums a node's entries and what its children leave, and eliminates its columns.
void factor_node(Factors& factors, std::size_t number, const double* values,
                 std::vector<Front>& fronts, Team& team) {
  const Supernodes& structure = factors.structure;
  const Supernode& node = structure.nodes[number];
  Front front(node.height());
  for (std::int32_t j = 0; j < node.width; ++j) {
    const std::size_t* start = &structure.starts[node.begin + j];
    for (std::size_t k = start[0]; k < start[1]; ++k)
      front.column(j)[structure.entries[k].row] += values[structure.entries[k].number];
  }
  for (const std::int32_t child : node.children) {
    const std::vector<std::int32_t>& rows = structure.nodes[child].rows_in_parent;
    const std::size_t width = structure.nodes[child].width;
    team.for_ranges(rows.size(), 64, [&](std::size_t begin, std::size_t end) {
      for (std::size_t j = begin; j < end; ++j) {
        const double* from = fronts[child].column(width + j) + width;
        double* to = front.column(rows[j]);
        for (std::size_t i = j; i < rows.size(); ++i) to[rows[i]] += from[i];
      }
    });
    fronts[child] = {};
  }
  front.eliminate(node.width, team);
  double* out = factors.lower.data() + node.offset;
  for (std::int32_t j = 0; j < node.width; ++j)
    out = std::copy(front.column(j) + j, front.column(j) + node.height(), out);
  if (!node.rows.empty()) fronts[number] = std::move(front);
}

// Copies the entries of `x` in a node's front, runs `work()` on them, and writes the first `count`
// back.
template <class Work>
void on_front(const Supernode& node, double* x, double* front, std::size_t count, Work work) {
  std::copy_n(x + node.begin, node.width, front);
  for (std::size_t i = 0; i < node.rows.size(); ++i) front[node.width + i] = x[node.rows[i]];
  work();
  std::copy_n(front, node.width, x + node.begin);
  for (std::size_t i = node.width; i < count; ++i) x[node.rows[i - node.width]] = front[i];
}

}  // namespace

// Threads first take whole subtrees that hold little of L, and then share each front above those.
void Factors::factor(const double* values, Team& team) {
  const std::vector<Supernode>& nodes = structure.nodes;
  lower.resize(structure.size);
  std::vector<std::size_t> firsts(nodes.size());  // Of each node's subtree.
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    firsts[k] = k;
    for (const std::int32_t child : nodes[k].children)
      firsts[k] = std::min(firsts[k], firsts[child]);
  }
  std::vector<std::size_t> roots;
  std::vector<std::size_t> shared;
  for (std::size_t k = nodes.size(); k-- > 0;) {
    const std::size_t size = nodes[k].offset + nodes[k].width * nodes[k].height();
    const bool is_small = size - nodes[firsts[k]].offset <= structure.size / (8 * team.size());
    (is_small ? roots : shared).push_back(k);
    if (is_small) k = firsts[k];
  }

  std::vector<Front> fronts(nodes.size());
  team.for_each(roots.size(), [&](std::size_t task, int) {
    Team alone(1, [&] { team.poll(); });
    for (std::size_t k = firsts[roots[task]]; k <= roots[task]; ++k)
      factor_node(*this, k, values, fronts, alone);
  });
  for (; !shared.empty(); shared.pop_back())
    factor_node(*this, shared.back(), values, fronts, team);
}

void Factors::solve(const double* b, double* x) const {
  const std::vector<std::int32_t>& columns = structure.columns;
  Buffer<double> y(columns.size());
  Buffer<double> scratch(columns.size());
  double* const front = scratch.data();
  for (std::size_t i = 0; i < columns.size(); ++i) y[columns[i]] = b[i];
  vectorised([&] {
    const double* column = lower.data();
    for (const Supernode& node : structure.nodes) {
      on_front(node, y.data(), front, node.height(), [&] {
        for (std::size_t j = 0, height = node.height(); j < node.width; column += height - j++) {
          const double value = front[j];
          for (std::size_t i = 1; i < height - j; ++i) front[j + i] -= value * column[i];
          front[j] = value * column[0];
        }
      });
    }
    for (auto node = structure.nodes.rbegin(); node != structure.nodes.rend(); ++node) {
      on_front(*node, y.data(), front, node->width, [&] {
        for (std::size_t j = node->width; j-- > 0;) {
          column -= node->height() - j;
          front[j] -= inner(column + 1, front + j + 1, node->height() - j - 1);
        }
      });
    }
  });
  for (std::size_t i = 0; i < columns.size(); ++i) x[i] = y[columns[i]];
}

}  // namespace geomot
