// The restricted power diagram: the Laguerre cells of sites in space, intersected with a surface.
// The cells in space are never built.
#pragma once

#include "diagram/diagram.hpp"
#include "surface/patches.hpp"

namespace geomot {

// Fills in a diagram whose sites are set: its volumes are areas, and its facets are the borders
// between cells.
// `overlaps`, if given, receives a triangle and a site for each piece, with repeats.
DensityIntegrals restrict_to(const Triangles& triangles, Diagram<3>& diagram,
                             std::vector<std::int32_t>* overlaps, Team& team);

}  // namespace geomot
