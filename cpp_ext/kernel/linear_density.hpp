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

// The moments of a simplex with one corner at the origin, from the density there and at the corners
// of its base. In dimension K, the mean of a product of barycentric coordinates with powers aᵢ is
// K! Π aᵢ! / (K + Σ aᵢ)!.
template <int D, int K>
Moments<D> linear_moments(double size, double at_origin, const Vec<D> (&base)[K],
                          const double (&densities)[K]) {
  // Sums over the corners, as they are and weighted by the density there.
  Moments<D> plain;
  Moments<D> weighted{at_origin};
  for (int k = 0; k < K; ++k) {
    const Moments<D> point{1, base[k], squared_norm(base[k])};
    plain.add(1, point);
    weighted.add(densities[k], point);
  }
  const double squares = weighted.mass * (squared_norm(plain.first) + plain.second) +
                         2 * (dot(weighted.first, plain.first) + weighted.second);
  Moments<D> moments;
  moments.add(size / (K + 1),
              {.mass = weighted.mass,
               .first = 1.0 / (K + 2) * (weighted.first + weighted.mass * plain.first),
               .second = squares / ((K + 2) * (K + 3))});
  return moments;
}

// The moments of a measured piece, about the origin of its coordinates.
template <class Shape, int D = Shape::kDim>
Moments<D> linear_moments(const Shape& piece, const LinearDensity<D>& density) {
  Moments<D> total;
  auto origin = Vec<D>::filled(0);
  piece.for_each_simplex([&](int, double size, const Vec<D>& apex, const auto& base) {
    origin = apex;
    double densities[Shape::kRank];
    for (int k = 0; k < Shape::kRank; ++k) densities[k] = density(apex + base[k]);
    total.add(1, linear_moments(size, density(apex), base, densities));
  });
  return total.translated(origin);
}

}  // namespace geomot
