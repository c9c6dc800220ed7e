// Finds the faces at which a remeshing meets itself, where its source does not.
#pragma once

#include "surface/indexed_surface.hpp"

namespace geomot {

// A face, as the test below needs it.
struct PlacedFace {
  Face vertices;
  std::array<Vec<3>, 3> corners;
  const Facet& facet;
};

// Whether two faces touch, apart from the vertices and the edge that they share.
bool faces_meet(const PlacedFace& a, const PlacedFace& b);

// Returns the faces of `mesh` that meet another, unless a face of `source` that does the same is
// within `reach` times their longest side of their centroid.
std::vector<Id> new_crossing_faces(const IndexedSurface& mesh, const IndexedSurface& source,
                                   double reach, Team& team);

}  // namespace geomot
