// The shapes of Laguerre cells on a surface, as one polygon in each triangle that they overlap.
#pragma once

#include "diagram/outlines.hpp"
#include "surface/bisectors.hpp"

namespace geomot {

// The part of triangle `k`, which has nine coordinates, in `cells[k]`.
inline Outlines outline_pieces(const Diagram<3>& diagram, const double* triangles,
                               std::span<const std::int32_t> cells, const Vec<3>& origin,
                               Team& team) {
  Outlines outlines;
  CellStorage<Polygon<3>> piece;
  for (std::size_t k = 0; k < cells.size(); ++k) {
    team.poll_every(1024, k);
    const double* given = triangles + 9 * k;
    const Vec<3> base = Vec<3>::load(given);
    std::array<Vec<3>, 3> corners;
    for (int c = 0; c < 3; ++c) corners[c] = Vec<3>::load(given + 3 * c) - base;
    const auto clip_by_neighbours = [&](Polygon<3>& polygon) {
      polygon.set_corners(corners.data(), 3);
      for (const Link link : diagram.facets.links(cells[k])) {
        const HalfSpace<3> half =
            symmetric_bisector(base, diagram.frame, diagram.sites, cells[k], link.site);
        if (!lies_in_bisector(diagram.frame, corners, half)) polygon.clip(half);
      }
    };
    vectorised([&] { piece.build(clip_by_neighbours); });
    outlines.add(cells[k], *piece, base - origin);
  }
  return outlines;
}

}  // namespace geomot
