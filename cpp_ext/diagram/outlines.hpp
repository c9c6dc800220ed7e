// The shapes of cells, as lists of polygons whose corners are not yet shared.
#pragma once

#include <vector>

#include "diagram/cell_builder.hpp"

namespace geomot {

struct Outlines {
  std::vector<double> corners;      // By rows, relative to the origin that was asked for.
  std::vector<std::int32_t> sizes;  // The rest have an entry for each polygon.
  std::vector<std::int32_t> cells;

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
    for (int k = 0, vertex = polygon.vertices().first(); k < polygon.vertices().size(); ++k) {
      add_corner(polygon.vertices()[vertex] + shift);
      vertex = polygon.next(vertex);
    }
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
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    if (i % 1024 == 0) team.poll();
    if (diagram.sites[i].absent()) continue;
    const Cell<D>& cell = builder.rebuild(diagram, i, team);
    outlines.add(i, cell, builder.centre().anchor - origin);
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
    if (k % 1024 == 0) team.poll();
    const Vec<D> anchor = diagram.frame.centre(diagram.sites[cells[k]]).anchor;
    const Vec<D> shift = anchor - origin + Vec<D>::load(shifts + D * k);
    Cell<D>& part = builder.build(diagram, cells[k], diagram.facets.links(cells[k]), {}, team, [&] {
      for (const auto& [normal, offset, tolerance] : walls) {
        builder.cell().clip({normal, offset - dot(normal, shift), tolerance});
      }
    });
    part.measure();
    outlines.add(k, part, shift);
  }
  return outlines;
}

}  // namespace geomot
