// The c-transform for the Euclidean distance: the lower envelope of cones, by branch and bound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/team.hpp"
#include "kernel/vec.hpp"

namespace geomot {

// Cone `i` is `heights[i] + |x - apexes[i]|`. The apexes should be in k-d tree order.
//
// Along a transport ray many cones nearly tie. So each node of the tree holds a plane under its
// heights, and with the tangent plane of the distance that gives a bound of second order.
template <int D>
class ConeTree {
 public:
  struct Lowest {
    double height;
    std::int32_t cone;
  };

  ConeTree(std::span<const double> apexes, std::span<const double> heights, Team& team)
      : apexes_(apexes), heights_(heights) {
    for (std::size_t run = kLeafSize; levels_.empty() || levels_.back().size() > 1; run *= 2) {
      std::vector<Node>& level = levels_.emplace_back();
      for (std::size_t begin = 0; begin < heights.size(); begin += run) {
        level.push_back(fitted(begin, std::min(begin + run, heights.size())));
      }
      team.poll();
    }
    // Ties within rounding must prune, or a potential that is linear would take quadratic time.
    const Node& root = levels_.back()[0];
    const double highest = *std::max_element(heights.begin(), heights.end());
    rounding_ = 4 * kEpsilon * (std::fabs(root.least) + std::fabs(highest) + norm(root.radii));
  }

  double height_at(const Vec<D>& point, std::size_t cone) const {
    return heights_[cone] + norm(point - apex(cone));
  }

  // Replaces `lowest` by any cone that is lower at this point.
  void descend(const Vec<D>& point, Lowest& lowest) const {
    const int top = static_cast<int>(levels_.size()) - 1;
    if (floor_at(point, levels_[top][0]) < lowest.height) descend(point, top, 0, lowest);
  }

 private:
  static constexpr std::size_t kLeafSize = 8;
  static constexpr int kFittingSweeps = 4;

  // Heights are at least `least`, and at least `base + dot(slope, apex - centre)`.
  struct Node {
    Vec<D> centre, radii, slope;
    double base, least;
  };

  Vec<D> apex(std::size_t cone) const { return Vec<D>::load(&apexes_[D * cone]); }

  // The least-squares slope, roughly, by Gauss-Seidel. Any slope gives a valid bound.
  Vec<D> slope_of(std::size_t begin, std::size_t end) const {
    Vec<D> mean = {};
    for (std::size_t k = begin; k < end; ++k) mean += apex(k) - apex(begin);
    mean = apex(begin) + (1.0 / (end - begin)) * mean;
    Vec<D> moments[D] = {};
    Vec<D> rises = {};
    for (std::size_t k = begin; k < end; ++k) {
      const Vec<D> offset = apex(k) - mean;
      for (int axis = 0; axis < D; ++axis) moments[axis] += offset[axis] * offset;
      rises += (heights_[k] - heights_[begin]) * offset;
    }
    Vec<D> slope = {};
    for (int sweep = 0; sweep < kFittingSweeps; ++sweep) {
      for (int axis = 0; axis < D; ++axis) {
        slope[axis] += (rises[axis] - dot(moments[axis], slope)) / (moments[axis][axis] + kTiny);
      }
    }
    return slope;
  }

  Node fitted(std::size_t begin, std::size_t end) const {
    Bounds<D> box;
    for (std::size_t k = begin; k < end; ++k) box.add(apex(k));
    Node node{.centre = 0.5 * (box.lower + box.upper),
              .radii = 0.5 * (box.upper - box.lower),
              .slope = slope_of(begin, end),
              .base = kInfinity,
              .least = kInfinity};
    for (std::size_t k = begin; k < end; ++k) {
      node.base = lesser(node.base, heights_[k] - dot(node.slope, apex(k) - node.centre));
      node.least = lesser(node.least, heights_[k]);
    }
    return node;
  }

  double floor_at(const Vec<D>& point, const Node& node) const {
    const Vec<D> offset = node.centre - point;
    const double distance = norm(offset);
    const Vec<D> tilt = node.slope + (1 / (distance + kTiny)) * offset;
    const double by_planes = node.base + distance - dot(absolute(tilt), node.radii);
    const double by_box = node.least + norm(greater(absolute(offset) - node.radii, Vec<D>{}));
    return greater(by_planes, by_box) + rounding_;
  }

  void descend(const Vec<D>& point, int level, std::size_t place, Lowest& lowest) const {
    if (level == 0) {
      const std::size_t end = std::min((place + 1) * kLeafSize, heights_.size());
      for (std::size_t cone = place * kLeafSize; cone < end; ++cone) {
        const double height = height_at(point, cone);
        if (height < lowest.height) lowest = {height, static_cast<std::int32_t>(cone)};
      }
      return;
    }
    const std::vector<Node>& below = levels_[level - 1];
    const std::size_t left = 2 * place;
    const double floors[2] = {floor_at(point, below[left]), left + 1 < below.size()
                                                                ? floor_at(point, below[left + 1])
                                                                : kInfinity};
    const int first = floors[1] < floors[0];
    for (const int child : {first, 1 - first}) {
      if (floors[child] < lowest.height) descend(point, level - 1, left + child, lowest);
    }
  }

  std::span<const double> apexes_, heights_;
  std::vector<std::vector<Node>> levels_;
  double rounding_;
};

}  // namespace geomot
