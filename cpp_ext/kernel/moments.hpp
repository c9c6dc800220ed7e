// Integrals of 1, x and |x|² against a density.
#pragma once

#include "kernel/vec.hpp"

namespace geomot {

template <int D>
struct Moments {
  double mass = 0;                   // ∫ ρ
  Vec<D> first = Vec<D>::filled(0);  // ∫ ρ x
  double second = 0;                 // ∫ ρ |x|²

  // Adds a simplex of uniform density with one corner at the origin and the others as given.
  template <int K>
  void add_simplex(double simplex_mass, const Vec<D> (&corners)[K]) {
    Vec<D> sum = corners[0];
    double squares = squared_norm(corners[0]);
    for (int k = 1; k < K; ++k) {
      sum += corners[k];
      squares += squared_norm(corners[k]);
    }
    mass += simplex_mass;
    first += simplex_mass * (1.0 / (K + 1)) * sum;
    second += simplex_mass * (1.0 / ((K + 1) * (K + 2))) * (squares + squared_norm(sum));
  }

  void add(double factor, const Moments& other) {
    mass += factor * other.mass;
    first += factor * other.first;
    second += factor * other.second;
  }

  // The moments after the mass has moved by `shift`, by the parallel axis theorem.
  Moments translated(const Vec<D>& shift) const {
    return {mass, first + mass * shift, second + dot(shift, 2.0 * first + mass * shift)};
  }
};

}  // namespace geomot
