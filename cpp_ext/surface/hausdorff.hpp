// The one-sided Hausdorff distance from one mesh to another, proven and not sampled.
#pragma once

#include "surface/indexed_surface.hpp"

namespace geomot {

// A point on one mesh, and the nearest point on the other.
struct Witness {
  SurfacePoint from;
  SurfacePoint to;
  double distance() const { return norm(from.point - to.point); }
};

// What is proven is this multiple of the distance that is looked for. The gap bounds the work.
inline constexpr double kHausdorffGap = 1.01;

// Returns a witness for each face of `from` on which a point was found that is over `distance` from
// `to`. All points of the other faces are within `kHausdorffGap * distance`.
std::vector<Witness> points_beyond(const IndexedSurface& from, const IndexedSurface& to,
                                   double distance, Team& team);

// Returns the distance of some point of `from` to `to`. No point is further than `kHausdorffGap`
// times that, or times `resolution`.
double hausdorff_distance(const IndexedSurface& from, const IndexedSurface& to, double resolution,
                          Team& team);

}  // namespace geomot
