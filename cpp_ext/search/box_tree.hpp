// A bounding volume hierarchy of axis-aligned boxes, over items that are in k-d tree order.
#pragma once

#include <vector>

#include "search/kd_order.hpp"

namespace geomot {

template <int D>
class BoxTree {
 public:
  // `extend(box, k)` makes a box hold item `k`.
  template <class Extend>
  BoxTree(std::size_t count, Team& team, Extend extend)
      : shape_(count), boxes_(shape_.node_count()) {
    for (int level = shape_.depth(); level >= 0; --level) {
      shape_.for_level(level, team, [&](std::size_t node) {
        if (shape_.is_leaf(node)) {
          shape_.for_each_item(node, [&](std::size_t k) { extend(boxes_[node], k); });
        } else {
          const Bounds<D>& left = boxes_[2 * node];
          const Bounds<D>& right = boxes_[2 * node + 1];
          boxes_[node] = {lesser(left.lower, right.lower), greater(left.upper, right.upper)};
        }
      });
    }
  }

  const KdShape& shape() const { return shape_; }
  const Bounds<D>& box(std::size_t node) const { return boxes_[node]; }

  // Calls `visit(k)` on the items of the leaves whose boxes, and their ancestors', pass `wanted`.
  // Stops, and returns false, if `should_continue()` is false after a leaf.
  template <class Wanted, class Visit, class ShouldContinue>
  bool scan(Wanted wanted, Visit visit, ShouldContinue should_continue) const {
    std::size_t stack[KdShape::kMaxDepth];
    stack[0] = KdShape::kRoot;
    int size = wanted(boxes_[KdShape::kRoot]) ? 1 : 0;
    while (size > 0) {
      const std::size_t node = stack[--size];
      if (shape_.is_leaf(node)) {
        shape_.for_each_item(node, visit);
        if (!should_continue()) return false;
        continue;
      }
      for (const std::size_t child : {2 * node + 1, 2 * node}) {
        stack[size] = child;
        size += wanted(boxes_[child]);
      }
    }
    return true;
  }

  template <class Visit>
  void scan(const Bounds<D>& query, Visit visit) const {
    scan([&](const Bounds<D>& box) { return box.meets(query); }, visit, [] { return true; });
  }

  // Branch and bound for the nearest item. Calls `visit(k)` on the items of the leaves whose
  // squared distance from `x` is under `least`, nearer branches first. `visit` may lower `least`.
  template <class Visit>
  void scan_near(const Vec<D>& x, const double& least, Visit visit,
                 std::size_t node = KdShape::kRoot) const {
    if (shape_.is_leaf(node)) {
      shape_.for_each_item(node, visit);
      return;
    }
    const double distances[2] = {boxes_[2 * node].squared_distance(x),
                                 boxes_[2 * node + 1].squared_distance(x)};
    const int nearer = distances[1] < distances[0];
    for (const int side : {nearer, 1 - nearer}) {
      if (distances[side] < least) scan_near(x, least, visit, 2 * node + side);
    }
  }

 private:
  KdShape shape_;
  std::vector<Bounds<D>> boxes_;
};

}  // namespace geomot
