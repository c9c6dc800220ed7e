// The input surface, divided into patches by its feature edges.
#pragma once

#include "surface/indexed_surface.hpp"

namespace geomot {

struct Source {
  static constexpr Id kFrozen = -1;  // The patch of the faces that stay as they are.

  const IndexedSurface& surface;
  std::vector<Id> twins;      // As the surface's, but `kNone` at a feature edge too.
  std::vector<Id> patches;    // By face.
  std::vector<double> sizes;  // By vertex: the length that edges should have, up to a factor.

  // It never crosses a feature edge.
  IndexedSurface::Walk walk(const SurfacePoint& start, const Vec<3>& x) const {
    return surface.walk(start, x, twins);
  }

  // The nearest point within `radius` on a patch, where it faces the way of `normal`.
  std::optional<SurfacePoint> search(const Vec<3>& x, double radius, Id patch,
                                     const Vec<3>& normal) const {
    return surface.nearest(x, radius, [&](Id face) {
      return patches[face] == patch && dot(surface.facet(face).normal(), normal) > 0;
    });
  }

  double size_at(const SurfacePoint& place) const {
    const auto [a, b, c] = surface.face(place.face);
    if (sizes[a] == sizes[b] && sizes[a] == sizes[c]) return sizes[a];
    const Barycentric w = surface.facet(place.face).barycentric(place.point);
    const auto [least, most] = std::minmax({sizes[a], sizes[b], sizes[c]});
    return clamped(w[0] * sizes[a] + w[1] * sizes[b] + w[2] * sizes[c], least, most);
  }
};

}  // namespace geomot
