// A piecewise linear (P1) density on triangles in the plane, or on tetrahedra. The cell is clipped
// by each simplex near it, as in Lévy (2015).
#pragma once

#include "integration/pieces.hpp"
#include "kernel/linear_density.hpp"
#include "search/simplex_set.hpp"

namespace geomot {

template <int D>
struct Elements {
  static constexpr bool kFillsBox = false;
  class Integrator;

  // Of positive orientation and volume. The values are the density at the corners.
  using Simplices = SimplexSet<D, D + 1, D + 1>;
  Simplices simplices;
};

template <int D>
class Elements<D>::Integrator {
 public:
  explicit Integrator(const Elements& elements) : simplices_(elements.simplices) {}

  void integrate(const Cell<D>& cell, double, CellSums<D>& sums, Team& team) {
    unsigned count = 0;
    simplices_.near(sums.bounds(cell), [&](const typename Simplices::Simplex& simplex) {
      team.poll_every(4096, count++);
      const auto corners = simplex.corners_from(sums.anchor);
      const auto halves = sides(corners, sums);
      const Cell<D>* piece = cutter_.cut(cell, sums.capacity, halves);
      if (!piece || !(cutter_.volume > 0)) return;

      // The normal of the side opposite a corner is minus the gradient of its barycentric
      // coordinate, times the determinant.
      LinearDensity<D> density{corners[0], simplex.values[0], Vec<D>::filled(0)};
      const double determinant = dot(halves[0].normal, corners[1] - corners[0]);
      for (int c = 1; c <= D && determinant > 0; ++c) {
        density.gradient +=
            (simplex.values[0] - simplex.values[c]) / determinant * halves[c].normal;
      }
      add(*piece, density, sums);
    });
  }

 private:
  // Side `k` is opposite corner `k`.
  static std::array<HalfSpace<D>, D + 1> sides(const std::array<Vec<D>, D + 1>& c,
                                               const CellSums<D>& sums) {
    const auto side = [&](const Vec<D>& first, const auto&... rest) {
      return sums.behind(normal_of(first, rest...), first);
    };
    if constexpr (D == 2) {
      return {side(c[1], c[2]), side(c[2], c[0]), side(c[0], c[1])};
    } else {
      return {side(c[1], c[2], c[3]), side(c[0], c[3], c[2]), side(c[0], c[1], c[3]),
              side(c[0], c[2], c[1])};
    }
  }

  void add(const Cell<D>& piece, const LinearDensity<D>& density, CellSums<D>& sums) const {
    if (squared_norm(density.gradient) == 0) {
      sums.add(piece, cutter_.volume, {.indicator = 1, .density = density.value});
      return;
    }
    sums.add(piece, cutter_.volume, {.indicator = 1});
    sums.moments.add(1, linear_moments(piece, density));
    piece.for_each_simplex([&](std::size_t face, double, const Vec<D>& apex, const auto& base) {
      if (face >= sums.face_masses.size()) return;
      // The midpoint rule is exact for a linear density.
      if constexpr (D == 2) {
        const double length = norm(base[1] - base[0]);
        sums.face_masses[face] += length * density(apex + 0.5 * (base[0] + base[1]));
      } else {
        const Vec<3> middle = apex + (1.0 / 3) * (base[0] + base[1] + base[2]);
        sums.face_masses[face] +=
            0.5 * norm(normal_of(base[0], base[1], base[2])) * density(middle);
      }
    });
  }

  const Simplices& simplices_;
  PieceCutter<D> cutter_;
};

}  // namespace geomot
