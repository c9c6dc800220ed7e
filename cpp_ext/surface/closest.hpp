// The point of a surface that is closest to a given one.
#pragma once

#include "surface/patches.hpp"

namespace geomot {

// The point of a triangle that is closest to the origin.
inline Vec<3> closest_on(const std::array<Vec<3>, 3>& corners) {
  const Vec<3> normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
  Vec<3> best = corners[0];  // On the edges.
  bool projects_inside = squared_norm(normal) > 0;
  for (int k = 0; k < 3; ++k) {
    const Vec<3> side = corners[(k + 1) % 3] - corners[k];
    projects_inside &= dot(normal, cross(corners[k], side)) >= 0;
    const double along = -dot(corners[k], side) / greater(squared_norm(side), kTiny);
    const Vec<3> point = corners[k] + clamped(along, 0, 1) * side;
    if (squared_norm(point) < squared_norm(best)) best = point;
  }
  return projects_inside ? dot(normal, corners[0]) / squared_norm(normal) * normal : best;
}

// `triangle` is a guess on entry, and the one that holds the result on return. With `needs_mass`,
// triangles of no density are left out.
inline Vec<3> closest_point(const Triangles& triangles, const Vec<3>& x, bool needs_mass,
                            std::size_t& triangle) {
  Vec<3> best = x;
  double least = kInfinity;
  const auto visit = [&](std::size_t k) {
    const Triangles::Simplex& simplex = triangles[k];
    if (simplex.bounds().squared_distance(x) >= least) return;
    if (needs_mass && simplex.values == std::array<double, 3>{}) return;
    const Vec<3> offset = closest_on(simplex.corners_from(x));
    if (squared_norm(offset) >= least) return;
    least = squared_norm(offset);
    best = x + offset;
    triangle = k;
  };
  visit(triangle);
  triangles.tree().scan_near(x, least, visit);
  return best;
}

}  // namespace geomot
