// Measures how a surface bends beside an edge, which sets a crease apart from noise.
#pragma once

#include <numbers>

#include "surface/indexed_surface.hpp"

namespace geomot {

// Follows the geodesic that leaves the middle of a half-edge at a right angle, into its face.
// Returns its length up to a border or the first face in which `goes_on(first, direction)` is
// false, given its first direction and that in the face, and at most `reach`.
template <class GoesOn>
double follow_section(const IndexedSurface& surface, Id halfedge, double reach, GoesOn goes_on) {
  constexpr int kMostSteps = 1000;
  const auto unit = [](const Vec<3>& x) { return 1 / greater(norm(x), kTiny) * x; };
  const auto side_of = [&](Id side) {
    const auto corners = surface.corners(side / 3);
    return std::pair(corners[side % 3], corners[(side + 1) % 3]);
  };
  const auto [tail, head] = side_of(halfedge);
  std::optional<Vec<3>> first_direction;
  Vec<3> point = 0.5 * (tail + head);
  Vec<3> direction = Vec<3>::filled(0);
  double width = 0;
  for (int step = 0; step < kMostSteps && halfedge != kNone && width < reach; ++step) {
    const Id face = halfedge / 3;
    const Facet& facet = surface.facet(face);
    const int entry = halfedge % 3;
    int exit = (entry + 1) % 3;
    const auto [start, end] = side_of(halfedge);
    if (facet.is_degenerate()) {
      // Of no width, so leave by the side that the point is on.
      const Vec<3> apex = facet.corner((entry + 2) % 3);
      if (dot(point - apex, point - end) > 0) exit = (entry + 2) % 3;
    } else {
      // Unfold: keep the angle with the edge that was crossed.
      const Vec<3> along = unit(end - start);
      const double cosine = dot(direction, along);
      const Vec<3> inward = unit(facet.gradient((entry + 2) % 3));
      direction = cosine * along + std::sqrt(greater(1 - cosine * cosine, 0)) * inward;
      if (!first_direction) first_direction = direction;
      if (!goes_on(*first_direction, direction)) break;
      const Barycentric weights = facet.barycentric(point);
      double way = reach;
      for (const int side : {(entry + 1) % 3, (entry + 2) % 3}) {
        const double descent = -dot(facet.gradient((side + 2) % 3), direction);
        if (descent <= 0 || weights[(side + 2) % 3] >= way * descent) continue;
        way = greater(weights[(side + 2) % 3], 0) / descent;
        exit = side;
      }
      point += way * direction;
      width += way;
    }
    halfedge = surface.twins()[3 * face + exit];
  }
  return lesser(width, reach);
}

// How far that geodesic runs before it has turned by `angle`.
inline double flat_width(const IndexedSurface& surface, Id halfedge, double angle, double reach) {
  const double cosine = std::cos(angle);
  return follow_section(surface, halfedge, reach,
                        [=](const Vec<3>& first, const Vec<3>& direction) {
                          return dot(first, direction) >= cosine;
                        });
}

// The angle by which it turns within `reach`. It is positive where the surface is convex.
inline double turn_within(const IndexedSurface& surface, Id halfedge, double reach) {
  const Vec<3> normal = surface.facet(halfedge / 3).normal();
  double turn = 0;
  follow_section(surface, halfedge, reach, [&](const Vec<3>& first, const Vec<3>& direction) {
    const double angle = std::atan2(-dot(normal, direction), dot(first, direction) * norm(normal));
    turn += std::remainder(angle - turn, 2 * std::numbers::pi);  // It may go round a small hole.
    return true;
  });
  return turn;
}

}  // namespace geomot
