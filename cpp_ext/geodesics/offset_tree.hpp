// Additively weighted nearest neighbours, by branch and bound.
#pragma once

#include "search/box_tree.hpp"

namespace geomot {

// Points in k-d tree order, each with an offset that is infinite until it is inserted.
class OffsetTree {
 public:
  // Only the points `k` that pass `may_enter(k)` can be inserted.
  template <class MayEnter>
  OffsetTree(std::span<const double> points, Team& team, MayEnter may_enter)
      : points_(points),
        tree_(points.size() / 3, team,
              [&](Bounds<3>& box, std::size_t k) {
                if (may_enter(k)) box.add(point(k));
              }),
        offsets_(points.size() / 3, kInfinity),
        least_(tree_.shape().node_count(), kInfinity) {}

  void insert(std::size_t k, double offset) {
    offsets_[k] = offset;
    for (std::size_t node = tree_.shape().leaf_of(k); node > 0 && offset < least_[node];
         node /= 2) {
      least_[node] = offset;
    }
  }

  // The offset of point `k`, plus its distance from point `query`.
  double value(std::size_t k, std::size_t query) const {
    return offsets_[k] + norm(point(k) - point(query));
  }

  // Calls `visit(k)` on the points whose `value` passes `is_wanted`, which must pass all lower
  // values too. Nearer branches come first.
  template <class IsWanted, class Visit>
  void scan(std::size_t query, const IsWanted& is_wanted, const Visit& visit,
            std::size_t node = KdShape::kRoot) const {
    if (tree_.shape().is_leaf(node)) {
      tree_.shape().for_each_item(node, [&](std::size_t k) {
        if (offsets_[k] < kInfinity && is_wanted(value(k, query))) visit(k);
      });
      return;
    }
    const double distances[2] = {distance(2 * node, query), distance(2 * node + 1, query)};
    const int nearer = distances[1] < distances[0];
    for (const int side : {nearer, 1 - nearer}) {
      const std::size_t child = 2 * node + side;
      if (is_wanted(least_[child] + distances[side])) scan(query, is_wanted, visit, child);
    }
  }

 private:
  Vec<3> point(std::size_t k) const { return Vec<3>::load(&points_[3 * k]); }

  double distance(std::size_t node, std::size_t query) const {
    if (least_[node] == kInfinity) return kInfinity;
    return std::sqrt(tree_.box(node).squared_distance(point(query)));
  }

  std::span<const double> points_;
  BoxTree<3> tree_;
  std::vector<double> offsets_;
  std::vector<double> least_;  // Of the offsets under each node.
};

}  // namespace geomot
