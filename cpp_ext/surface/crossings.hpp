// The test of a segment against the triangles of a surface, which finds where it crosses itself.
#pragma once

#include "surface/patches.hpp"

namespace geomot {

// Whether a segment passes through some triangle. To touch one, as at a shared corner, or to lie in
// its plane does not count.
inline bool pierces(const Triangles& triangles, const Vec<3>& from, const Vec<3>& to) {
  Bounds<3> box;
  box.add(from);
  box.add(to);
  const Vec<3> along = to - from;
  // An end that is nearer to a plane than this touches it.
  constexpr double kShareOfLength = 1e-6;
  constexpr double kRounding = 64 * kEpsilon;
  const double margin = kShareOfLength * norm(along) + kRounding * norm(from);
  bool found = false;
  triangles.near(box, [&](const Triangles::Simplex& triangle) {
    const auto c = triangle.corners_from(from);
    const Vec<3> normal = cross(c[1] - c[0], c[2] - c[0]);
    // The parts of the segment before and after the plane, along its normal.
    const double before = dot(normal, c[0]);
    const double after = dot(normal, along - c[0]);
    const double nearest = lesser(before * before, after * after);
    if (before * after <= 0 || nearest <= margin * margin * squared_norm(normal)) return;
    const auto is_inside_edge = [&](int k) {
      return before * dot(along, cross(c[k], c[(k + 1) % 3])) >= 0;
    };
    found |= is_inside_edge(0) && is_inside_edge(1) && is_inside_edge(2);
  });
  return found;
}

}  // namespace geomot
