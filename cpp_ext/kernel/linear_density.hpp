// Integrals of a density that is linear over a convex piece.
#pragma once

#include "kernel/moments.hpp"

namespace geomot {

template <int D>
struct LinearDensity {
  Vec<D> origin;
  double value;  // At the origin.
  Vec<D> gradient;

  double operator()(const Vec<D>& x) const { return value + dot(gradient, x - origin); }
};

// The moments of a measured piece, about the origin of its coordinates. On a simplex of
// dimension K, the mean of a product of barycentric coordinates with powers aᵢ is K! Π aᵢ! / (K + Σ
// aᵢ)!.
template <class Shape, int D = Shape::kDim>
Moments<D> linear_moments(const Shape& piece, const LinearDensity<D>& density) {
  constexpr int K = Shape::kRank;
  Moments<D> total;
  auto origin = Vec<D>::filled(0);
  piece.for_each_simplex([&](int, double size, const Vec<D>& apex, const auto& base) {
    origin = apex;
    // Sums over the corners, as they are and weighted by the density there.
    Moments<D> plain;
    Moments<D> weighted{density(apex)};
    for (const Vec<D>& corner : base) {
      const Moments<D> point{1, corner, squared_norm(corner)};
      plain.add(1, point);
      weighted.add(density(apex + corner), point);
    }
    const double squares = weighted.mass * (squared_norm(plain.first) + plain.second) +
                           2 * (dot(weighted.first, plain.first) + weighted.second);
    total.add(size / (K + 1),
              {.mass = weighted.mass,
               .first = 1.0 / (K + 2) * (weighted.first + weighted.mass * plain.first),
               .second = squares / ((K + 2) * (K + 3))});
  });
  return total.translated(origin);
}

}  // namespace geomot
