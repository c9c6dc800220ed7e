// A piecewise constant density, given by its jumps across oriented segments or triangles, the
// *walls*. Its value at a point is a weighted winding number, so the interior needs no mesh.
#pragma once

#include <tuple>

#include "integration/cell_sums.hpp"
#include "search/simplex_set.hpp"

namespace geomot {

template <int D>
struct Enclosure {
  static constexpr bool kFillsBox = false;
  class Integrator;  // In enclosure_integrator.hpp.

  // A wall holds what the two `Values` drop by along its normal. Walls that meet must have equal
  // corners.
  using Walls = SimplexSet<D, D, 2>;
  using Corners = std::array<Vec<D>, D>;
  Walls walls;

  static Vec<D> normal(const Corners& corners) {
    return std::apply([](const auto&... each) { return normal_of(each...); }, corners);
  }

  // Casts a ray in +x from `origin + offset`, and adds up the jumps of the walls that it crosses.
  Values values_at(const Vec<D>& origin, const Vec<D>& offset) const {
    const Vec<D> point = origin + offset;
    const Vec<D> rounding = 2 * kEpsilon * (absolute(origin) + absolute(offset));
    Bounds<D> ray{point - rounding, point + rounding};
    ray.upper[0] = kInfinity;
    Values values;
    double magnitude = 0;
    walls.near(ray, [&](const typename Walls::Simplex& wall) {
      Corners corners = wall.corners_from(origin);
      for (Vec<D>& corner : corners) corner = corner - offset;
      const int sign = crossing_sign(corners);
      if (sign == 0) return;
      const bool is_behind = sign * dot(normal(corners), corners[0]) <= 0;
      if (is_behind) return;
      values.indicator += sign * wall.values[0];
      values.density += sign * wall.values[1];
      magnitude += std::fabs(wall.values[1]);
    });
    constexpr double kCancellation = 16 * kEpsilon;  // What jumps that sum to zero may leave.
    if (std::fabs(values.density) < kCancellation * magnitude) values.density = 0;
    return values;
  }

 private:
  // The sign of the normal's x if the wall meets the x axis, or else 0. Of two walls that share a
  // border on the axis, exactly one counts.
  static int crossing_sign(const Corners& c) {
    if constexpr (D == 2) {
      return (c[1][1] > 0) - (c[0][1] > 0);
    } else {
      // The quotient is zero unless all three edges agree.
      return (orientation(c[0], c[1]) + orientation(c[1], c[2]) + orientation(c[2], c[0])) / 3;
    }
  }

  // The way that an edge turns about the x axis. Symbolic perturbation of the axis breaks a tie.
  static int orientation(const Vec<3>& a, const Vec<3>& b) {
    double turn = a[1] * b[2] - a[2] * b[1];
    if (turn == 0) turn = a[2] != b[2] ? a[2] - b[2] : b[1] - a[1];
    return (turn > 0) - (turn < 0);
  }
};

}  // namespace geomot
