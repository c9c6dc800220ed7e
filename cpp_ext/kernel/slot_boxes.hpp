// A tree of bounding boxes over the vertices of a very large cell.
//
// Without it, each cut tests every vertex, and a cell with k faces costs k². Cuts that follow each
// other lie close together, so runs of 64 vertex slots make good leaves as they are.
#pragma once

#include "kernel/arena.hpp"
#include "kernel/vec.hpp"

namespace geomot {

// Node 1 is the root, and the children of node `k` are `2 k` and `2 k + 1`.
template <int D>
class SlotBoxes {
 public:
  SlotBoxes(Arena& arena, int leaves) {
    while (leaves_ < leaves) leaves_ *= 2;
    boxes_ = arena.take<Bounds<D>>(2 * leaves_);
  }

  void clear() {
    for (int node = 1; node < 2 * leaves_; ++node) boxes_[node] = {};
  }

  void add(int leaf, const Vec<D>& point) {
    for (int node = leaves_ + leaf; node > 0; node /= 2) boxes_[node].add(point);
  }

  void set(int leaf, const Bounds<D>& box) {
    boxes_[leaves_ + leaf] = box;
    for (int node = (leaves_ + leaf) / 2; node > 0; node /= 2) {
      const Bounds<D>& left = boxes_[2 * node];
      const Bounds<D>& right = boxes_[2 * node + 1];
      boxes_[node] = {lesser(left.lower, right.lower), greater(left.upper, right.upper)};
    }
  }

  // Calls `visit(leaf)` in ascending order, until it returns true, on the leaves that may hold a
  // point that passes a test. The points that fail it must form a convex set.
  template <class Test, class Visit>
  bool search(Test test, Visit visit) const {
    for (int node = 1; node > 0;) {
      if (any_corner(boxes_[node], test)) {
        if (node < leaves_) {
          node *= 2;
          continue;
        }
        if (visit(node - leaves_)) return true;
      }
      while (node % 2 == 1) node /= 2;
      node += node > 0;
    }
    return false;
  }

 private:
  template <class Test>
  static bool any_corner(const Bounds<D>& box, Test test) {
    if (box.lower[0] > box.upper[0]) return false;
    bool any = false;
    for (int corner = 0; corner < 1 << D; ++corner) {
      any |= test(
          Vec<D>::generate([&](int k) { return (corner >> k) & 1 ? box.upper[k] : box.lower[k]; }));
    }
    return any;
  }

  int leaves_ = 1;
  Bounds<D>* boxes_;
};

}  // namespace geomot
