// Exact geodesic distances on triangles from many seeds at once, by window propagation (Chen and
// Han, 1990), with the filters of Xin and Wang (2009).
#pragma once

#include "base/team.hpp"
#include "geodesics/distances.hpp"

namespace geomot {

// The intrinsic geometry of a mesh. It may have borders and non-manifold edges, and needs no
// orientation. Half-edge `3 * f + k` runs from corner `k` of face `f` to the next.
struct SurfaceGeodesics {
  // Its frame has the tail at the origin, the head at (`length`, 0), and the face above.
  struct Halfedge {
    double length;
    Vec<2> apex;
    std::int32_t tail;
    std::int32_t sibling;  // The next in the ring of half-edges on the same edge.
  };

  std::vector<Halfedge> halfedges;
  std::vector<std::int64_t> starts;    // Vertex `v` is the tail of the entries from `starts[v]`
  std::vector<std::int32_t> outgoing;  // up to `starts[v + 1]`.
  std::vector<bool> is_pseudo_source;  // Shortest paths may bend there.

  // `edges` has the first half-edge on the edge of each. `is_singular` marks the vertices whose
  // faces do not form one disc.
  SurfaceGeodesics(std::span<const double> points, std::span<const std::int32_t> faces,
                   std::span<const std::int32_t> edges, std::span<const bool> is_singular);

  // Is told a number of windows before room is made for them, and may throw to refuse.
  using Guard = std::function<void(std::size_t)>;

  Distances transform(std::span<const double> offsets, const Guard& guard, Team& team) const;
};

}  // namespace geomot
