// The Euclidean distance transform: an additively weighted nearest-neighbour search.
#pragma once

#include "geodesics/distances.hpp"
#include "search/box_tree.hpp"

namespace geomot {

// Branch and bound, on a tree whose nodes know their least offset.
class StraightTransform {
 public:
  // The points are in k-d tree order.
  StraightTransform(std::span<const double> points, std::span<const double> offsets, Team& team)
      : points_(points),
        offsets_(offsets),
        tree_(offsets.size(), team,
              [&](Bounds<3>& box, std::size_t k) {
                if (offsets[k] < kInfinity) box.add(point(k));
              }),
        least_(tree_.shape().node_count(), kInfinity) {
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      for (std::size_t node = tree_.shape().leaf_of(k); node > 0; node /= 2) {
        least_[node] = lesser(least_[node], offsets[k]);
      }
    }
  }

  Distances run(Team& team) const {
    constexpr std::size_t kPointsPerTask = 64;
    Distances found(offsets_, offsets_.size());
    team.for_ranges(offsets_.size(), kPointsPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        // The seed of the last point is a good first bound.
        if (k > begin && found.seeds[k - 1] >= 0) offer(found.seeds[k - 1], k, found);
        search(KdShape::kRoot, k, found);
      }
    });
    return found;
  }

 private:
  Vec<3> point(std::size_t k) const { return Vec<3>::load(&points_[3 * k]); }

  void offer(std::size_t seed, std::size_t query, Distances& found) const {
    found.improve(query, offsets_[seed] + norm(point(seed) - point(query)), seed);
  }

  double bound(std::size_t node, std::size_t query) const {
    if (least_[node] == kInfinity) return kInfinity;
    return least_[node] + std::sqrt(tree_.box(node).squared_distance(point(query)));
  }

  void search(std::size_t node, std::size_t query, Distances& found) const {
    if (tree_.shape().is_leaf(node)) {
      tree_.shape().for_each_item(node, [&](std::size_t seed) { offer(seed, query, found); });
      return;
    }
    const double bounds[2] = {bound(2 * node, query), bound(2 * node + 1, query)};
    const int better = bounds[1] < bounds[0];
    for (const int side : {better, 1 - better}) {
      if (found.is_shorter(query, bounds[side])) search(2 * node + side, query, found);
    }
  }

  std::span<const double> points_;
  std::span<const double> offsets_;
  BoxTree<3> tree_;
  std::vector<double> least_;
};

}  // namespace geomot
