// The input surface, and ways to find a point on it near another.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "surface/closest.hpp"

namespace geomot {

using Face = std::array<std::int32_t, 3>;

// A point of the input, with the size that edges should have there, up to a common factor.
struct SurfacePoint {
  Vec<3> point;
  std::int32_t face;
  double size;
};

// Feature edges divide the input into patches, and nothing here crosses one.
class Source {
 public:
  // `across[3 * f + k]` is the face beyond the side opposite corner `k`, or -1 at a feature.
  Source(std::span<const double> corners, std::span<const double> sizes,
         std::span<const std::int32_t> across, std::span<const std::int32_t> patches, Team& team)
      : triangles_(corners, sizes.data(), team), caches_(patches.size()) {
    for (std::size_t k = 0; k < caches_.size(); ++k) {
      const Triangles::Simplex& triangle = triangles_[k];
      const std::size_t f = triangle.number;
      const auto [zero, u, v] = triangle.corners_from(triangle.corners[0]);
      const Vec<3> normal = cross(u, v);
      const double scale = 1 / greater(squared_norm(normal), 1e-300);
      const bool flat = norm(normal) <= 1e-12 * (squared_norm(u) + squared_norm(v));
      caches_[f] = {triangle.corners[0],
                    {scale * cross(v, normal), scale * cross(normal, u)},
                    {across[3 * f], across[3 * f + 1], across[3 * f + 2]},
                    patches[f],
                    static_cast<std::int32_t>(k),
                    flat};
    }
  }

  std::int32_t patch(std::int32_t face) const { return caches_[face].patch; }

  // Walks from a face toward `x`, so that it stays on its own side of a thin wall. Gives nothing
  // if it meets a feature.
  std::optional<SurfacePoint> walk(std::int32_t face, const Vec<3>& x) const {
    std::array<std::int32_t, 8> recent;
    recent.fill(-1);
    for (unsigned step = 0; step < 4096; ++step) {
      const FaceCache& cache = caches_[face];
      const std::array<double, 3> weights = barycentric(cache, x);
      int side = static_cast<int>(std::ranges::min_element(weights) - weights.begin());
      if (cache.flat) {
        side = (step + (cache.across[step % 3] == recent[(step + 7) % 8])) % 3;
      } else if (weights[side] >= -1e-12) {
        return point_at(face, weights);
      }
      const std::int32_t next = cache.across[side];
      if (next < 0) return std::nullopt;
      // Above a ridge or a peak, the walk goes round in circles.
      if (std::ranges::find(recent, next) != recent.end()) return point_near(face, x);
      recent[step % 8] = std::exchange(face, next);
    }
    return std::nullopt;
  }

  // The nearest point within `radius` on a patch, where it faces the way of `normal`.
  std::optional<SurfacePoint> search(const Vec<3>& x, double radius, std::int32_t patch,
                                     const Vec<3>& normal) const {
    double least = radius * radius;
    std::int32_t best = -1;
    const auto visit = [&](std::size_t k) {
      const Triangles::Simplex& triangle = triangles_[k];
      const FaceCache& cache = caches_[triangle.number];
      if (cache.patch != patch || cache.flat || triangle.bounds().squared_distance(x) >= least)
        return;
      if (dot(cross(cache.duals[0], cache.duals[1]), normal) < 0) return;
      const double distance = squared_norm(closest_on(triangle.corners_from(x)));
      if (distance >= least) return;
      least = distance;
      best = triangle.number;
    };
    triangles_.tree().scan_near(x, least, visit);
    return best < 0 ? std::nullopt : std::optional(point_near(best, x));
  }

 private:
  struct FaceCache {
    Vec<3> origin;
    Vec<3> duals[2];  // The gradients of the second and third barycentric coordinates.
    Face across;
    std::int32_t patch;
    std::int32_t place;  // In `triangles_`.
    bool flat;           // Of no area.
  };

  static std::array<double, 3> barycentric(const FaceCache& cache, const Vec<3>& x) {
    const double u = dot(cache.duals[0], x - cache.origin);
    const double v = dot(cache.duals[1], x - cache.origin);
    return {1 - u - v, u, v};
  }

  SurfacePoint point_at(std::int32_t face, const std::array<double, 3>& w) const {
    const auto& [c, sizes, number] = triangles_[caches_[face].place];
    return {c[0] + w[1] * (c[1] - c[0]) + w[2] * (c[2] - c[0]), face,
            w[0] * sizes[0] + w[1] * sizes[1] + w[2] * sizes[2]};
  }

  SurfacePoint point_near(std::int32_t face, const Vec<3>& x) const {
    const Triangles::Simplex& triangle = triangles_[caches_[face].place];
    const Vec<3> point = x + closest_on(triangle.corners_from(x));
    const auto [least, most] = std::ranges::minmax(triangle.values);
    return {point, face,
            clamped(point_at(face, barycentric(caches_[face], point)).size, least, most)};
  }

  Triangles triangles_;
  Buffer<FaceCache> caches_;
};

}  // namespace geomot
