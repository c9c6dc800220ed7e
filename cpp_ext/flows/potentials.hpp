// The dual variables of a basis, without an update of a subtree at each pivot.
//
// On a planar network that update takes most of the time, since a cycle bounds a subtree of about
// the square of its length. Here potentials are computed for all nodes only now and then. Pivots
// cut the tree of that time into fragments, within which differences of potential stay right, so
// a reduced cost takes one step for each fragment on its cycle.
#pragma once

#include <cfloat>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/dispatch.hpp"
#include "flows/basis_tree.hpp"

namespace geomot {

class Potentials {
 public:
  explicit Potentials(const BasisTree& tree)
      : tree_(tree),
        values_(tree.root() + 1),
        places_(values_.size()),
        fragments_(values_.size()),
        preorder_(values_.size()),
        last_preorder_(values_.size()),
        stack_(values_.size()) {
    std::iota(preorder_.begin(), preorder_.end(), 0);
    std::ranges::fill(places_, Place{});
  }

  // As of the last `refresh`.
  const Buffer<double>& values() const { return values_; }

  // Whether a sum of potentials and costs, whose sizes add up to `sizes`, is surely negative.
  static bool is_negative(double sum, double sizes) { return sum < -kRoundings * sizes; }

  void refresh() {
    const std::int32_t root = tree_.root();
    ++stamp_;
    values_[root] = 0;
    places_[root] = {.first = 0, .end = 1, .stamp = stamp_};
    preorder_.swap(last_preorder_);
    preorder_[0] = root;
    // In the last order, most nodes still come after their parents.
    for (const std::int32_t start : last_preorder_) {
      if (places_[start].stamp == stamp_) continue;
      std::size_t waiting = 0;
      std::int32_t node = start;
      for (; places_[tree_.parent(node)].stamp != stamp_; node = tree_.parent(node)) {
        stack_[waiting++] = node;
      }
      place(node);
      while (waiting > 0) place(stack_[--waiting]);
    }
    std::ranges::fill(fragments_, 0);
    tops_.assign(1, root);
  }

  // Whether the reduced cost of an arc is negative now.
  bool is_violated(const Arc& arc) const {
    End tail = end_at(arc.tail);
    End head = end_at(arc.head);
    double sum = arc.cost;
    double sizes = std::abs(sum);
    while (tail.top != head.top) {
      const bool climbs_tail = tree_.subtree_size(tail.top) < tree_.subtree_size(head.top);
      End& end = climbs_tail ? tail : head;
      const double rise = (values_[end.node] - values_[end.top]) + tree_.arc(end.top).rise;
      sum += climbs_tail ? -rise : rise;
      sizes += size_of(end.node) + size_of(end.top) + std::abs(rise) + std::abs(sum);
      end = end_at(tree_.parent(end.top));
    }
    sizes += size_of(tail.node) + size_of(head.node);
    return is_negative(sum + (values_[head.node] - values_[tail.node]), sizes);
  }

  void follow(const Exchange& exchange) {
    const std::int32_t lower = exchange.stem.back();
    const std::int32_t upper = exchange.old_parent;
    if (const std::int32_t cut = fragment_of(lower); cut == fragment_of(upper)) {
      const Place& below = std::max(places_[lower], places_[upper],
                                    [](auto& a, auto& b) { return a.first < b.first; });
      const auto added = static_cast<std::int32_t>(tops_.size());
      relabel(below.first, below.end, cut, added);
      tops_.push_back(tops_[cut]);
    }
    std::int32_t above = -1;
    for (const std::int32_t node : exchange.stem) {
      const std::int32_t fragment = fragment_of(node);
      if (fragment != above) tops_[fragment] = node;
      above = fragment;
    }
  }

 private:
  // Each potential is rounded once, and each sum once more.
  static constexpr double kRoundings = 2 * DBL_EPSILON;

  // A node's subtree as a range of the preorder, and what rounding took off its potential.
  struct Place {
    std::int32_t first;
    std::int32_t end;
    std::uint32_t stamp;
    double remainder;
    double remainder_sizes;  // Summed from the root. They bound the rounding of `remainder`.
  };

  struct End {
    std::int32_t node;
    std::int32_t top;  // Of its fragment.
  };

  std::int32_t fragment_of(std::int32_t node) const { return fragments_[places_[node].first]; }
  double size_of(std::int32_t node) const {
    return std::abs(values_[node]) + places_[node].remainder_sizes;
  }
  End end_at(std::int32_t node) const { return {node, tops_[fragment_of(node)]}; }

  void place(std::int32_t node) {
    Place& parent = places_[tree_.parent(node)];
    // Knuth's two-sum, so that errors do not build up along a deep tree.
    const double base = values_[tree_.parent(node)];
    const double rise = tree_.arc(node).rise;
    const double sum = base + rise;
    const double taken = sum - base;
    const double remainder = (base - (sum - taken)) + (rise - taken) + parent.remainder;
    values_[node] = sum + remainder;
    places_[node] = {.first = parent.end,
                     .end = parent.end + 1,
                     .stamp = stamp_,
                     .remainder = remainder - (values_[node] - sum),
                     .remainder_sizes = parent.remainder_sizes + std::abs(remainder)};
    preorder_[parent.end] = node;
    parent.end += tree_.subtree_size(node);
  }

  void relabel(std::int32_t first, std::int32_t end, std::int32_t from, std::int32_t to) {
    std::int32_t* const labels = fragments_.data();
    vectorised([=] {
      for (std::int32_t k = first; k < end; ++k) labels[k] = labels[k] == from ? to : labels[k];
    });
  }

  const BasisTree& tree_;
  Buffer<double> values_;
  Buffer<Place> places_;
  Buffer<std::int32_t> fragments_;  // By position in the preorder.
  std::vector<std::int32_t> tops_;  // For each fragment, its node that is now nearest the root.
  Buffer<std::int32_t> preorder_;
  Buffer<std::int32_t> last_preorder_;
  Buffer<std::int32_t> stack_;
  std::uint32_t stamp_ = 0;
};

}  // namespace geomot
