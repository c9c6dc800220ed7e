// The part of a segment or triangle that lies in an axis-aligned box.
#pragma once

#include <array>
#include <span>

#include "kernel/vec.hpp"

namespace geomot {

// How far to pad a box along each axis, so that no wall within `bounds` misses it by rounding.
template <int D>
Vec<D> rounding_margin(const Bounds<D>& bounds) {
  constexpr double kRoundings = 16;
  return kRoundings * kEpsilon * greater(absolute(bounds.lower), absolute(bounds.upper));
}

template <int D>
Bounds<D> widened(const Bounds<D>& box, const Vec<D>& margin) {
  return {box.lower - margin, box.upper + margin};
}

// The clipping of Sutherland and Hodgman (1974). A segment is a polygon with two corners.
template <int D>
class ClippedWall {
 public:
  ClippedWall(const std::array<Vec<D>, D>& wall, const Bounds<D>& box) {
    for (const Vec<D>& corner : wall) corners_[size_++] = corner;
    for (int axis = 0; axis < D; ++axis) {
      clip(axis, box.lower[axis], -1);
      clip(axis, box.upper[axis], 1);
    }
  }

  std::span<const Vec<D>> corners() const { return {corners_, size_}; }

 private:
  // A clip adds one corner to a convex polygon. If rounding has dented it, it adds at most half as
  // many as there are, which takes 3 to 28 in six clips.
  static constexpr std::size_t kMaxCorners = 28;

  void clip(int axis, double level, double outward) {
    const auto height = [&](const Vec<D>& x) { return outward * (x[axis] - level); };
    bool is_cut = false;
    for (const Vec<D>& corner : corners()) is_cut |= height(corner) > 0;
    if (!is_cut) return;
    Vec<D> kept[kMaxCorners];
    std::size_t count = 0;
    Vec<D> from = corners_[size_ - 1];
    for (const Vec<D>& to : corners()) {
      if ((height(from) > 0) != (height(to) > 0)) {
        kept[count++] = from + height(from) / (height(from) - height(to)) * (to - from);
      }
      if (height(to) <= 0) kept[count++] = to;
      from = to;
    }
    for (size_ = 0; size_ < count; ++size_) corners_[size_] = kept[size_];
  }

  Vec<D> corners_[kMaxCorners];
  std::size_t size_ = 0;
};

}  // namespace geomot
