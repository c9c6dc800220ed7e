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
struct Spot {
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
      : triangles_(corners, sizes.data(), team), cards_(patches.size()) {
    for (std::size_t k = 0; k < cards_.size(); ++k) {
      const Triangles::Simplex& triangle = triangles_[k];
      const std::size_t f = triangle.number;
      const auto [zero, u, v] = triangle.corners_from(triangle.corners[0]);
      const Vec<3> normal = cross(u, v);
      const double scale = 1 / greater(squared_norm(normal), 1e-300);
      const bool flat = norm(normal) <= 1e-12 * (squared_norm(u) + squared_norm(v));
      cards_[f] = {triangle.corners[0],
                   {scale * cross(v, normal), scale * cross(normal, u)},
                   {across[3 * f], across[3 * f + 1], across[3 * f + 2]},
                   patches[f],
                   static_cast<std::int32_t>(k),
                   flat};
    }
  }

  std::int32_t patch(std::int32_t face) const { return cards_[face].patch; }

  // Walks from a face toward `x`, so that it stays on its own side of a thin wall. Gives nothing
  // if it meets a feature.
  std::optional<Spot> walk(std::int32_t face, const Vec<3>& x) const {
    std::array<std::int32_t, 8> recent;
    recent.fill(-1);
    for (unsigned step = 0; step < 4096; ++step) {
      const Card& card = cards_[face];
      const std::array<double, 3> weights = barycentric(card, x);
      int side = static_cast<int>(std::ranges::min_element(weights) - weights.begin());
      if (card.flat) {
        side = (step + (card.across[step % 3] == recent[(step + 7) % 8])) % 3;
      } else if (weights[side] >= -1e-12) {
        return spot_at(face, weights);
      }
      const std::int32_t next = card.across[side];
      if (next < 0) return std::nullopt;
      // Above a ridge or a peak, the walk goes round in circles.
      if (std::ranges::find(recent, next) != recent.end()) return spot_near(face, x);
      recent[step % 8] = std::exchange(face, next);
    }
    return std::nullopt;
  }

  // The nearest point within `radius` on a patch, where it faces the way of `normal`.
  std::optional<Spot> search(const Vec<3>& x, double radius, std::int32_t patch,
                             const Vec<3>& normal) const {
    double least = radius * radius;
    std::int32_t best = -1;
    const auto visit = [&](std::size_t k) {
      const Triangles::Simplex& triangle = triangles_[k];
      const Card& card = cards_[triangle.number];
      if (card.patch != patch || card.flat || triangle.bounds().squared_gap(x) >= least) return;
      if (dot(cross(card.duals[0], card.duals[1]), normal) < 0) return;
      const double distance = squared_norm(closest_on(triangle.corners_from(x)));
      if (distance >= least) return;
      least = distance;
      best = triangle.number;
    };
    triangles_.tree().scan_near(x, least, visit);
    return best < 0 ? std::nullopt : std::optional(spot_near(best, x));
  }

 private:
  struct Card {
    Vec<3> origin;
    Vec<3> duals[2];  // The gradients of the second and third barycentric coordinates.
    Face across;
    std::int32_t patch;
    std::int32_t place;  // In `triangles_`.
    bool flat;           // Of no area.
  };

  static std::array<double, 3> barycentric(const Card& card, const Vec<3>& x) {
    const double u = dot(card.duals[0], x - card.origin);
    const double v = dot(card.duals[1], x - card.origin);
    return {1 - u - v, u, v};
  }

  Spot spot_at(std::int32_t face, const std::array<double, 3>& w) const {
    const auto& [c, sizes, number] = triangles_[cards_[face].place];
    return {c[0] + w[1] * (c[1] - c[0]) + w[2] * (c[2] - c[0]), face,
            w[0] * sizes[0] + w[1] * sizes[1] + w[2] * sizes[2]};
  }

  Spot spot_near(std::int32_t face, const Vec<3>& x) const {
    const Triangles::Simplex& triangle = triangles_[cards_[face].place];
    const Vec<3> point = x + closest_on(triangle.corners_from(x));
    const auto [least, most] = std::ranges::minmax(triangle.values);
    return {point, face,
            clamped(spot_at(face, barycentric(cards_[face], point)).size, least, most)};
  }

  Triangles triangles_;
  Buffer<Card> cards_;
};

}  // namespace geomot
