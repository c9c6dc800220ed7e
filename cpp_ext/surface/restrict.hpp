// The restricted power diagram: the Laguerre cells of sites in space, intersected with a surface.
// The cells in space are never built.
#pragma once

#include <optional>

#include "diagram/diagram.hpp"
#include "surface/patches.hpp"

namespace geomot {

struct SurfaceRequest {
  std::span<const double> floors;  // Empty, or a mass for each cell.
  bool moments;
  // If given, it receives a triangle and a site for each piece, with repeats.
  std::vector<std::int32_t>* overlaps;
};

// Fills in a diagram whose sites are set: its volumes are areas, and its facets are the borders
// between cells. Returns nothing if a cell is not above its floor.
std::optional<DensityIntegrals> restrict_to(const Triangles& triangles, Diagram<3>& diagram,
                                            const SurfaceRequest& request, Team& team);

}  // namespace geomot
