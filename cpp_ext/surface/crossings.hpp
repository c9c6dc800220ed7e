// Where a surface passes through itself.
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
  const double margin = 1e-6 * norm(along) + 64 * kEpsilon * norm(from);
  bool found = false;
  triangles.near(box, [&](const Triangles::Simplex& triangle) {
    const auto c = triangle.corners_from(from);
    const Vec<3> normal = cross(c[1] - c[0], c[2] - c[0]);
    const double before = dot(normal, c[0]);
    const double after = dot(normal, along - c[0]);
    const double nearest = lesser(before * before, after * after);
    if (before * after <= 0 || nearest <= margin * margin * squared_norm(normal)) return;
    const auto is_within = [&](int k) {
      return before * dot(along, cross(c[k], c[(k + 1) % 3])) >= 0;
    };
    found |= is_within(0) && is_within(1) && is_within(2);
  });
  return found;
}

}  // namespace geomot
