// The entry to the tessellator, which is compiled once for each dimension.
#pragma once

#include <span>

#include "base/team.hpp"
#include "diagram/diagram.hpp"

namespace geomot {

// Finds the facets and integrals of a diagram whose sites are set, and are distinct.
//
// `guess` is null, or a diagram of the same sites at other places or weights. `floors` is empty,
// or holds a volume for each cell. The work stops, and returns false, at a cell that is no larger
// than its floor, so that a line search rejects a step early.
template <int D>
bool tessellate(Diagram<D>& diagram, const Diagram<D>* guess, std::span<const double> floors,
                Team& team);

}  // namespace geomot
