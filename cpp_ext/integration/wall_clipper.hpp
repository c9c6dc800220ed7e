// Clips the triangles near a polyhedron to it, provided that they are in general position: no
// corner lies in a face, and no side crosses one at a glancing angle.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "integration/cell_sums.hpp"

namespace geomot {

class WallClipper {
 public:
  static constexpr int kMaxFaces = 64;  // The bits of a mask.
  static constexpr int kNoFace = -1;

  struct Corner {
    Vec<3> point;
    int face;  // Of the cell, in which the side that leaves this corner lies.
  };

  // Returns false if the cell has too many faces.
  bool load(const Polyhedron& cell, const CellSums<3>& sums) {
    int count = 0;
    for (int face = 0; face < cell.face_count(); ++face) {
      if (!cell.has_face(face)) continue;
      if (count == kMaxFaces) return false;
      faces_[count] = face;
      set_plane(count++, sums.plane_of(face));
    }
    count_ = count;
    groups_ = (count + kLanes - 1) / kLanes;
    while (count < kLanes * groups_)
      set_plane(count++, {.normal = {}, .offset = 1, .tolerance = 0});
    return true;
  }

  // The faces that remain of the cell.
  std::span<const int> faces() const { return std::span(faces_).first(count_); }

  // Whether no face clearly separates a box from the cell.
  bool may_meet(const Bounds<3>& box) const {
    const Vec<3> middle = 0.5 * (box.lower + box.upper);
    const Vec<3> half = 0.5 * (box.upper - box.lower);
    std::int64_t separates = 0;
#pragma GCC unroll 1
    for (int k = 0; k < kLanes * groups_; ++k) {
      separates |= height(k, middle) - dot(absolute(normal(k)), half) > margins_[k];
    }
    return separates == 0;
  }

  // Returns false unless the triangle is in general position. Its part in the cell is `polygon()`.
  bool clip(const std::array<Vec<3>, 3>& triangle) {
    std::uint64_t separates = 0;
    std::uint64_t cutting = 0;
#pragma GCC unroll 1
    for (std::uint64_t k = 0; k < static_cast<std::uint64_t>(kLanes * groups_); ++k) {
      const double a = height(k, triangle[0]);
      const double b = height(k, triangle[1]);
      const double c = height(k, triangle[2]);
      separates |= lesser(lesser(a, b), c) > margins_[k];
      cutting |= std::uint64_t{greater(greater(a, b), c) >= -margins_[k]} << k;
    }
    size_ = 0;
    if (separates != 0) return true;
    for (const Vec<3>& point : triangle) rings_[ring_][size_++] = {point, kNoFace};
    for (; cutting != 0 && size_ != 0; cutting &= cutting - 1) {
      if (!clip_by(std::countr_zero(cutting))) return false;
    }
    return true;
  }

  std::span<const Corner> polygon() const { return std::span(rings_[ring_]).first(size_); }

 private:
  static constexpr int kLanes = 8;  // The doubles in an AVX-512 register.
  static constexpr int kMaxCorners = kMaxFaces + 3;

  Vec<3> normal(std::size_t k) const {
    return Vec<3>::generate([&](int axis) { return normals_[axis][k]; });
  }
  double height(std::size_t k, const Vec<3>& x) const { return dot(normal(k), x) - offsets_[k]; }

  void set_plane(int k, const HalfSpace<3>& half) {
    constexpr double kRoundings = 1e5;  // A hundred times what `kMinSine` can magnify them by.
    for (int axis = 0; axis < 3; ++axis) normals_[axis][k] = half.normal[axis];
    offsets_[k] = half.offset;
    margins_[k] = kRoundings * half.tolerance;
  }

  bool clip_by(int k) {
    const Corner* const ring = rings_[ring_].data();
    double heights[kMaxCorners];
    double nearest = kInfinity;
    int outside = 0;
    for (int c = 0; c < size_; ++c) {
      heights[c] = height(k, ring[c].point);
      nearest = lesser(nearest, std::fabs(heights[c]));
      outside += heights[c] > 0;
    }
    if (!(nearest > margins_[k])) return false;
    if (outside == size_) size_ = 0;
    if (outside == 0 || size_ == 0) return true;

    // The corners inside follow each other, since the polygon is convex.
    int before_first = 0;
    for (int c = 0; c < size_; ++c) {
      before_first = (heights[c] > 0) & (heights[next(c)] < 0) ? c : before_first;
    }
    Corner* const kept = rings_[1 - ring_].data();
    const int inside = size_ - outside;
    int last = before_first;
    for (int c = 0; c < inside; ++c) {
      last = next(last);
      kept[c] = ring[last];
    }
    bool is_steep = true;
    const auto crossing = [&](int in, int out) {
      constexpr double kMinSine = 1e-3;
      const Vec<3> side = ring[out].point - ring[in].point;
      const double rise = heights[out] - heights[in];
      is_steep &= rise * rise > kMinSine * kMinSine * squared_norm(side) * squared_norm(normal(k));
      return ring[in].point - heights[in] / rise * side;
    };
    kept[inside] = {crossing(last, next(last)), faces_[k]};
    kept[inside + 1] = {crossing(next(before_first), before_first), ring[before_first].face};
    ring_ = 1 - ring_;
    size_ = inside + 2;
    return is_steep;
  }

  int next(int corner) const { return corner + 1 < size_ ? corner + 1 : 0; }

  // The planes of the faces.
  alignas(64) double normals_[3][kMaxFaces];
  alignas(64) double offsets_[kMaxFaces];
  alignas(64) double margins_[kMaxFaces];
  std::array<int, kMaxFaces> faces_;
  int count_ = 0;
  int groups_ = 0;

  std::array<Corner, kMaxCorners> rings_[2];  // The polygon, and room for the next.
  int ring_ = 0;
  int size_ = 0;
};

}  // namespace geomot
