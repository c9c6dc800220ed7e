// The numeric phase of the multifrontal method, and the triangular solves.
#include "linalg/factors.hpp"

#include "base/sums.hpp"
#include "linalg/front.hpp"

namespace geomot {
namespace {

// Assembles a supernode's own entries of the matrix into its front.
void add_entries(const Supernodes& structure, const Supernode& node, const double* values,
                 Front& front) {
  for (std::int32_t j = 0; j < node.width; ++j) {
    const std::size_t* start = &structure.starts[node.begin + j];
    for (std::size_t k = start[0]; k < start[1]; ++k) {
      const Supernodes::Entry& entry = structure.entries[k];
      front.column(j)[entry.row] += values[entry.number];
    }
  }
}

// Adds a child's update matrix, the Schur complement left in its front, to its parent's front.
void extend_add(const Supernode& child, Front& child_front, Front& front, Team& team) {
  constexpr std::size_t kColumnsPerTask = 64;
  const std::vector<std::int32_t>& rows = child.rows_in_parent;
  const std::size_t width = child.width;
  team.for_ranges(rows.size(), kColumnsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t j = begin; j < end; ++j) {
      const double* from = child_front.column(width + j) + width;
      double* to = front.column(rows[j]);
      for (std::size_t i = j; i < rows.size(); ++i) to[rows[i]] += from[i];
    }
  });
}

// Computes a supernode's columns of L. `fronts` holds those that wait for their parents.
void factor_supernode(Factors& factors, std::size_t number, const double* values,
                      std::vector<Front>& fronts, Team& team) {
  const Supernodes& structure = *factors.structure;
  const Supernode& node = structure.nodes[number];
  Front front(node.height());
  add_entries(structure, node, values, front);
  for (const std::int32_t child : node.children) {
    extend_add(structure.nodes[child], fronts[child], front, team);
    fronts[child] = {};
  }
  front.eliminate(node.width, team);
  double* out = factors.lower.data() + node.offset;
  for (std::int32_t j = 0; j < node.width; ++j) {
    out = std::copy(front.column(j) + j, front.column(j) + node.height(), out);
  }
  if (!node.rows.empty()) fronts[number] = std::move(front);
}

// The subtree of supernode `k` is the run from its first descendant up to `k`.
std::vector<std::size_t> first_descendants(const std::vector<Supernode>& nodes) {
  std::vector<std::size_t> firsts(nodes.size());
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    firsts[k] = k;
    for (const std::int32_t child : nodes[k].children) {
      firsts[k] = std::min(firsts[k], firsts[child]);
    }
  }
  return firsts;
}

// Copies the entries of `x` that belong to a supernode's front into a dense vector.
void gather(const Supernode& node, const double* x, double* dense) {
  std::copy_n(x + node.begin, node.width, dense);
  for (std::size_t i = 0; i < node.rows.size(); ++i) dense[node.width + i] = x[node.rows[i]];
}

// Replaces `x` by (L D)⁻¹ x. `dense` is scratch space.
void substitute_forward(const Factors& factors, double* x, double* dense) {
  const double* column = factors.lower.data();
  for (const Supernode& node : factors.structure->nodes) {
    gather(node, x, dense);
    const std::size_t height = node.height();
    const std::size_t width = node.width;
    for (std::size_t j = 0; j < width; ++j) {
      const std::size_t length = height - j;
      const double value = dense[j];
      for (std::size_t i = 1; i < length; ++i) dense[j + i] -= value * column[i];
      dense[j] = value * column[0];
      column += length;
    }
    std::copy_n(dense, width, x + node.begin);
    for (std::size_t i = 0; i < node.rows.size(); ++i) x[node.rows[i]] = dense[width + i];
  }
}

// Replaces `x` by L⁻ᵀ x. `dense` is scratch space.
void substitute_backward(const Factors& factors, double* x, double* dense) {
  const std::vector<Supernode>& nodes = factors.structure->nodes;
  const double* column = factors.lower.data() + factors.lower.size();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    gather(*node, x, dense);
    for (std::size_t j = node->width; j-- > 0;) {
      const std::size_t length = node->height() - j;
      column -= length;
      dense[j] -= inner(column + 1, dense + j + 1, length - 1);
    }
    std::copy_n(dense, node->width, x + node->begin);
  }
}

}  // namespace

// Threads first take whole subtrees that hold little of L, and then share each front above those.
void Factors::factor(const double* values, Team& team) {
  constexpr std::size_t kSubtreesPerWorker = 8;  // At least, to balance the load.
  const std::size_t max_subtree_size = structure->size / (kSubtreesPerWorker * team.size());
  const std::vector<Supernode>& nodes = structure->nodes;
  const std::vector<std::size_t> firsts = first_descendants(nodes);
  std::vector<std::size_t> subtree_roots;
  std::vector<std::size_t> top_nodes;  // Parents before their children.
  for (std::size_t k = nodes.size(); k-- > 0;) {
    const std::size_t end = nodes[k].offset + nodes[k].width * nodes[k].height();
    if (end - nodes[firsts[k]].offset <= max_subtree_size) {
      subtree_roots.push_back(k);
      k = firsts[k];
    } else {
      top_nodes.push_back(k);
    }
  }

  lower.resize(structure->size);
  std::vector<Front> fronts(nodes.size());
  team.for_each(subtree_roots.size(), [&](std::size_t task, int) {
    Team serial(1, [&] { team.poll(); });
    const std::size_t root = subtree_roots[task];
    for (std::size_t k = firsts[root]; k <= root; ++k) {
      factor_supernode(*this, k, values, fronts, serial);
    }
  });
  for (auto k = top_nodes.rbegin(); k != top_nodes.rend(); ++k) {
    factor_supernode(*this, *k, values, fronts, team);
  }
}

void Factors::solve(const double* b, double* x) const {
  const std::vector<std::int32_t>& columns = structure->columns;
  Buffer<double> permuted(columns.size());
  Buffer<double> scratch(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) permuted[columns[i]] = b[i];
  vectorised([&] {
    substitute_forward(*this, permuted.data(), scratch.data());
    substitute_backward(*this, permuted.data(), scratch.data());
  });
  for (std::size_t i = 0; i < columns.size(); ++i) x[i] = permuted[columns[i]];
}

}  // namespace geomot
