// A piecewise constant density, given by its jumps across oriented segments or triangles, the
// *walls*. Its value at a point is a weighted winding number, so the interior needs no mesh.
//
// From a viewpoint in a cell, the density at any other point differs by the jumps of the walls that
// hide that point, as with the shadow volumes of Crow (1977). So the integral is the cell's at the
// viewpoint's density, plus that of each wall's shadow times its jump. Shadows are convex, and
// walls that miss the cell cast none in it.
#pragma once

#include <tuple>
#include <vector>

#include "integration/pieces.hpp"
#include "search/simplex_set.hpp"

namespace geomot {

template <int D>
struct Enclosure {
  static constexpr bool kFillsBox = false;
  class Integrator;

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

template <int D>
class Enclosure<D>::Integrator {
 public:
  explicit Integrator(const Enclosure& enclosure) : enclosure_(enclosure) {}

  void integrate(const Cell<D>& cell, double volume, CellSums<D>& sums, Team& team) {
    find_walls(cell, sums);
    const Vec<D> viewpoint = choose_viewpoint(cell);
    Values magnitudes;  // The sums of absolute terms, which the rounding is relative to.
    const auto add = [&](const Cell<D>& piece, double size, Values values) {
      const double counted = sums.add(piece, size, values);
      magnitudes.indicator += std::fabs(values.indicator * counted);
      magnitudes.density += std::fabs(values.density * counted);
    };
    const Values at_viewpoint = enclosure_.values_at(sums.anchor, viewpoint);
    if (at_viewpoint.indicator != 0 || at_viewpoint.density != 0) add(cell, volume, at_viewpoint);

    for (std::size_t k = 0; k < walls_.size(); ++k) {
      team.poll_every(4096, k);
      const Wall& wall = walls_[k];
      const double facing = dot(wall.normal, wall.corners[0] - viewpoint);
      if (facing == 0) continue;
      const double sign = facing > 0 ? 1 : -1;
      const auto halves = shadow_volume(wall, viewpoint, sign, sums);
      const Cell<D>* shadow = cutter_.cut(cell, sums.capacity, halves);
      if (shadow) {
        add(*shadow, cutter_.volume, {-sign * wall.drop.indicator, -sign * wall.drop.density});
      }
    }
    if (!walls_.empty()) remove_cancellation_error(cell, magnitudes, sums);
  }

 private:
  struct Wall {
    Corners corners;
    Vec<D> normal;
    Values drop;
  };

  // Lists the walls near the cell, except those that one of its faces separates from it.
  void find_walls(const Cell<D>& cell, const CellSums<D>& sums) {
    // The planes come from the cell's vertices, so they are less exact than its bisectors.
    constexpr double kRoundings = 1e3;
    walls_.clear();
    faces_.clear();
    Bounds<D> box = cell.vertices().bounds();
    box = {sums.anchor + box.lower, sums.anchor + box.upper};
    const auto add_face = [&](const Vec<D>& outward, const Vec<D>& point) {
      faces_.push_back(sums.behind(outward, point));
    };
    enclosure_.walls.near(box, [&](const typename Walls::Simplex& simplex) {
      const Corners corners = simplex.corners_from(sums.anchor);
      if (faces_.empty()) cell.for_each_plane(add_face);
      for (const HalfSpace<D>& face : faces_) {
        const auto is_outside = [&](const Vec<D>& x) {
          return dot(face.normal, x) > face.offset + kRoundings * face.tolerance;
        };
        if (std::ranges::all_of(corners, is_outside)) return;
      }
      walls_.push_back({corners, normal(corners), {simplex.values[0], simplex.values[1]}});
    });
  }

  // A point of the cell in general position: away from the plane of every wall.
  Vec<D> choose_viewpoint(const Cell<D>& cell) const {
    constexpr int kAttempts = 6;
    constexpr double kEnoughClearance = 1e-6;
    const Bounds<D> box = cell.vertices().bounds();
    Vec<D> best{};
    double best_clearance = -1;
    std::uint32_t state = 1;
    for (int attempt = 0; attempt < kAttempts && best_clearance < kEnoughClearance; ++attempt) {
      const Vec<D> point = random_interior_point(cell, state);
      const double distance = clearance(point, box.upper - box.lower);
      if (distance > best_clearance) {
        best = point;
        best_clearance = distance;
      }
    }
    return best;
  }

  // A mean of the vertices with weights from 0.25 to 1.25, by the linear congruential generator of
  // Numerical Recipes.
  static Vec<D> random_interior_point(const Cell<D>& cell, std::uint32_t& state) {
    auto sum = Vec<D>::filled(0);
    double total = 0;
    cell.vertices().for_each([&](int vertex) {
      state = state * 1664525 + 1013904223;
      const double weight = 0.25 + state * 0x1p-32;
      sum += weight * cell.vertices()[vertex];
      total += weight;
    });
    return 1 / total * sum;
  }

  // The distance to the nearest plane of a wall, relative to the width of a box of this diagonal.
  double clearance(const Vec<D>& point, const Vec<D>& diagonal) const {
    double least = 1;
    for (const Wall& wall : walls_) {
      const double width = dot(absolute(wall.normal), diagonal);
      const double distance = std::fabs(dot(wall.normal, wall.corners[0] - point));
      if (width > 0) least = lesser(least, distance / width);
    }
    return least;
  }

  // The half-spaces that bound a wall's shadow.
  static std::array<HalfSpace<D>, D + 1> shadow_volume(const Wall& wall, const Vec<D>& viewpoint,
                                                       double sign, const CellSums<D>& sums) {
    const Corners& c = wall.corners;
    const HalfSpace<D> beyond = sums.behind(-sign * wall.normal, c[0]);
    const auto side = [&](const auto&... corners) {
      return sums.behind(sign * normal_of(corners...), viewpoint);
    };
    if constexpr (D == 2) {
      return {side(viewpoint, c[0]), side(c[1], viewpoint), beyond};
    } else {
      return {side(viewpoint, c[1], c[0]), side(viewpoint, c[2], c[1]), side(viewpoint, c[0], c[2]),
              beyond};
    }
  }

  // Shadows that should cancel leave rounding behind. A region of zero density must get exactly
  // zero.
  static void remove_cancellation_error(const Cell<D>& cell, const Values& magnitudes,
                                        CellSums<D>& sums) {
    constexpr double kNoise = 1e-12;  // Relative, with room for thousands of terms.
    if (sums.volume <= kNoise * magnitudes.indicator) {
      sums.clear(sums.face_sizes.size());
      return;
    }
    if (sums.moments.mass <= kNoise * magnitudes.density) sums.moments = {};
    const double typical_density =
        sums.moments.mass > 0 ? magnitudes.density / magnitudes.indicator : kInfinity;
    cell.for_each_face([&](int face, double size) {
      if (sums.face_sizes[face] <= kNoise * size) sums.face_sizes[face] = 0;
      if (!(sums.face_masses[face] > kNoise * size * typical_density)) sums.face_masses[face] = 0;
    });
  }

  const Enclosure& enclosure_;
  std::vector<Wall> walls_;
  std::vector<HalfSpace<D>> faces_;
  PieceCutter<D> cutter_;
};

}  // namespace geomot
