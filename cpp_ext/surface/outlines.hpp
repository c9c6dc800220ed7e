// The shapes of cells on a surface.
#pragma once

#include "diagram/outlines.hpp"
#include "surface/patches.hpp"

namespace geomot {

// The part of each given triangle in the given cell.
inline Outlines outline_pieces(const Diagram<3>& diagram, const double* triangles,
                               std::span<const std::int32_t> cells, const Vec<3>& origin,
                               Team& team) {
  Outlines outlines;
  Stored<Polygon<3>> piece;
  for (std::size_t k = 0; k < cells.size(); ++k) {
    if (k % 1024 == 0) team.poll();
    const Centre<3> centre = diagram.frame.centre(diagram.sites[cells[k]]);
    std::array<Vec<3>, 3> corners;
    for (int c = 0; c < 3; ++c)
      corners[c] = Vec<3>::load(triangles + 9 * k + 3 * c) - centre.anchor;
    piece.build([&](Polygon<3>& polygon) {
      polygon.set_corners(corners.data(), 3);
      for (const Link link : diagram.facets.links(cells[k])) {
        const HalfSpace<3> half = diagram.frame.bisector(centre, diagram.sites[link.site], 0);
        if (!lies_in_bisector(corners, half)) polygon.clip(half);
      }
    });
    outlines.add(cells[k], *piece, centre.anchor - origin);
  }
  return outlines;
}

}  // namespace geomot
