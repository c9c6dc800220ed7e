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
    const double* given = triangles + 9 * k;
    const Vec<3> base = Vec<3>::load(given);
    std::array<Vec<3>, 3> corners;
    for (int c = 0; c < 3; ++c) corners[c] = Vec<3>::load(given + 3 * c) - base;
    piece.build([&](Polygon<3>& polygon) {
      polygon.set_corners(corners.data(), 3);
      // Two cells take the two sides of one plane, bit for bit.
      for (const Link link : diagram.facets.links(cells[k])) {
        const Centre<3> first = diagram.frame.centre(diagram.sites[std::min(cells[k], link.site)]);
        HalfSpace<3> half =
            diagram.frame.bisector(first, diagram.sites[std::max(cells[k], link.site)], 0);
        half.offset -= dot(half.normal, base - first.anchor);
        const double side = cells[k] < link.site ? 1 : -1;
        if (!lies_in_bisector(corners, half))
          polygon.clip({side * half.normal, side * half.offset, 0});
      }
    });
    outlines.add(cells[k], *piece, base - origin);
  }
  return outlines;
}

}  // namespace geomot
