// The shapes of cells, as lists of polygons whose corners are not yet shared.
#pragma once

#include <vector>

#include "diagram/cell_builder.hpp"

namespace geomot {

struct Outlines {
  std::vector<double> corners;      // By rows, relative to the origin that was asked for.
  std::vector<std::int32_t> sizes;  // The number of corners of each polygon,
  std::vector<std::int32_t> cells;  // and the cell that it belongs to.

  template <int D>
  void add_corner(const Vec<D>& corner) {
    corners.insert(corners.end(), corner.coordinates, corner.coordinates + D);
    ++sizes.back();
  }
  void start_polygon(std::size_t cell) {
    sizes.push_back(0);
    cells.push_back(static_cast<std::int32_t>(cell));
  }
  template <int D>
  void add(std::size_t cell, const Polygon<D>& polygon, const Vec<D>& shift) {
    if (polygon.empty()) return;
    start_polygon(cell);
    polygon.for_each_in_order([&](int vertex) { add_corner(polygon.vertices()[vertex] + shift); });
  }
  void add(std::size_t cell, const Polyhedron& polyhedron, const Vec<3>& shift) {
    polyhedron.for_each_face([&](int face, double) {
      if (!polyhedron.has_face(face)) return;
      start_polygon(cell);
      polyhedron.for_each_side(
          face, [&](const Vec<3>& from, const Vec<3>&) { add_corner(from + shift); });
    });
  }
};

// One anticlockwise polygon for each cell in the plane, or one for each face in space.
template <int D>
Outlines outline_cells(const Diagram<D>& diagram, const Vec<D>& origin, Team& team) {
  Outlines outlines;
  CellBuilder<D> builder;
  const auto outline_all = [&] {
    for (std::size_t i = 0; i < diagram.size(); ++i) {
      team.poll_every(1024, i);
      if (diagram.sites[i].absent()) continue;
      const Cell<D>& cell = builder.rebuild(diagram, i, team);
      outlines.add(i, cell, builder.owner().anchor - origin);
    }
  };
  if constexpr (D == 2) {
    outline_all();  // Wider vectors make this slower for polygons.
  } else {
    vectorised(outline_all);
  }
  return outlines;
}

// As `outline_cells`, for the part of each given cell that lies within some walls once it has moved
// by its row of `shifts`. The walls are relative to `origin`. Polygons are labelled by that row.
template <int D>
Outlines outline_copies(const Diagram<D>& diagram, std::span<const std::int32_t> cells,
                        const double* shifts, std::span<const HalfSpace<D>> walls,
                        const Vec<D>& origin, Team& team) {
  Outlines outlines;
  CellBuilder<D> builder;
  for (std::size_t k = 0; k < cells.size(); ++k) {
    team.poll_every(1024, k);
    const std::size_t cell = cells[k];
    const Vec<D> anchor = diagram.frame.anchored(diagram.sites[cell]).anchor;
    const Vec<D> shift = anchor - origin + Vec<D>::load(shifts + D * k);
    const auto clip_by_walls = [&] {
      for (const auto& [normal, offset, tolerance] : walls) {
        builder.cell().clip({normal, offset - dot(normal, shift), tolerance});
      }
    };
    Cell<D>& part =
        builder.build(diagram, cell, diagram.facets.links(cell), {}, team, clip_by_walls);
    part.measure();
    outlines.add(k, part, shift);
  }
  return outlines;
}

}  // namespace geomot
