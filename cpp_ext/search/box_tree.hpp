// The bounding boxes of items that are in k-d tree order.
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
          for (std::size_t k = shape_.begin(node); k < shape_.end(node); ++k)
            extend(boxes_[node], k);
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
  // Stops, and returns false, if `go_on()` says so after a leaf.
  template <class Wanted, class Visit, class GoOn>
  bool scan(Wanted wanted, Visit visit, GoOn go_on) const {
    std::size_t stack[64];
    stack[0] = 1;
    for (int size = wanted(boxes_[1]); size > 0;) {
      const std::size_t node = stack[--size];
      if (shape_.is_leaf(node)) {
        for (std::size_t k = shape_.begin(node), end = shape_.end(node); k < end; ++k) visit(k);
        if (!go_on()) return false;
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

  // Calls `visit(k)` on the items of the leaves that are within a squared distance of `x`, nearer
  // branches first. `visit` may lower `least`.
  template <class Visit>
  void scan_near(const Vec<D>& x, const double& least, Visit visit, std::size_t node = 1) const {
    if (shape_.is_leaf(node)) {
      for (std::size_t k = shape_.begin(node), end = shape_.end(node); k < end; ++k) visit(k);
      return;
    }
    const double gaps[2] = {boxes_[2 * node].squared_gap(x), boxes_[2 * node + 1].squared_gap(x)};
    const int nearer = gaps[1] < gaps[0];
    for (const int side : {nearer, 1 - nearer}) {
      if (gaps[side] < least) scan_near(x, least, visit, 2 * node + side);
    }
  }

 private:
  KdShape shape_;
  std::vector<Bounds<D>> boxes_;
};

}  // namespace geomot
