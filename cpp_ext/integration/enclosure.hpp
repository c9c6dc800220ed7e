// A density that is constant between oriented segments or triangles, and jumps across them.
//
// From a viewpoint in a cell, the density at any other point differs by the jumps of the walls that
// hide that point. So the integral is the cell's at the viewpoint's density, plus that of each
// wall's shadow times its jump. Shadows are convex, and walls that miss the cell cast none in it.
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

  // The values of a wall are what "inside" and the density drop by along its normal. Walls that
  // meet must have equal corners.
  using Walls = SimplexSet<D, D, 2>;
  using Corners = std::array<Vec<D>, D>;
  Walls walls;

  struct Level {
    double inside = 0;
    double density = 0;
  };

  static Vec<D> normal(const Corners& corners) {
    return std::apply([](const auto&... each) { return normal_of(each...); }, corners);
  }

  // Adds up the jumps along a ray in +x from `origin + offset`.
  Level level_at(const Vec<D>& origin, const Vec<D>& offset) const {
    const Vec<D> point = origin + offset;
    const Vec<D> slack = 2 * kEpsilon * (absolute(origin) + absolute(offset));
    Bounds<D> ray{point - slack, point + slack};
    ray.upper[0] = kInfinity;
    Level level;
    double total = 0;
    walls.near(ray, [&](const typename Walls::Simplex& wall) {
      Corners corners = wall.corners_from(origin);
      for (Vec<D>& corner : corners) corner = corner - offset;
      const int sense = covers_axis(corners);
      if (sense == 0 || sense * dot(normal(corners), corners[0]) <= 0) return;
      level.inside += sense * wall.values[0];
      level.density += sense * wall.values[1];
      total += std::fabs(wall.values[1]);
    });
    if (std::fabs(level.density) < 16 * kEpsilon * total) level.density = 0;
    return level;
  }

 private:
  // The sign of the normal's x if the wall meets the x axis, or else 0. Of two walls that share a
  // border on the axis, exactly one counts.
  static int covers_axis(const Corners& c) {
    if constexpr (D == 2) {
      return (c[1][1] > 0) - (c[0][1] > 0);
    } else {
      const auto side = [](const Vec<3>& a, const Vec<3>& b) {
        const double turn = a[1] * b[2] - a[2] * b[1];
        const double sign = turn != 0 ? turn : a[2] != b[2] ? a[2] - b[2] : b[1] - a[1];
        return (sign > 0) - (sign < 0);
      };
      return (side(c[0], c[1]) + side(c[1], c[2]) + side(c[2], c[0])) / 3;
    }
  }
};

template <int D>
class Enclosure<D>::Integrator {
 public:
  explicit Integrator(const Enclosure& enclosure) : enclosure_(enclosure) {}

  void integrate(const Cell<D>& cell, double volume, CellSums<D>& sums, Team& team) {
    find_walls(cell, sums);
    const Vec<D> viewpoint = choose_viewpoint(cell);
    const Level level = enclosure_.level_at(sums.anchor, viewpoint);
    Level total;  // Of the sizes of the terms, which is what their rounding is relative to.
    const auto add = [&](const Cell<D>& piece, double size, double inside, double density) {
      const double counted = sums.add(piece, size, inside, density);
      total.inside += std::fabs(inside * counted);
      total.density += std::fabs(density * counted);
    };
    if (level.inside != 0 || level.density != 0) add(cell, volume, level.inside, level.density);

    for (std::size_t k = 0; k < walls_.size(); ++k) {
      if (k % 4096 == 4095) team.poll();
      const Wall& wall = walls_[k];
      const double facing = dot(wall.normal, wall.corners[0] - viewpoint);
      if (facing == 0) continue;
      const double sign = facing > 0 ? 1 : -1;
      if (const Cell<D>* shadow =
              cutter_.cut(cell, sums.capacity, cone(wall, viewpoint, sign, sums))) {
        add(*shadow, cutter_.volume, -sign * wall.values[0], -sign * wall.values[1]);
      }
    }
    if (!walls_.empty()) remove_noise(cell, total, sums);
  }

 private:
  struct Wall {
    Corners corners;
    Vec<D> normal;
    std::array<double, 2> values;
  };

  // Those near the cell that none of its faces shuts out.
  void find_walls(const Cell<D>& cell, const CellSums<D>& sums) {
    walls_.clear();
    faces_.clear();
    Bounds<D> box = cell.vertices().bounds();
    box = {sums.anchor + box.lower, sums.anchor + box.upper};
    enclosure_.walls.near(box, [&](const typename Walls::Simplex& simplex) {
      const Corners corners = simplex.corners_from(sums.anchor);
      if (faces_.empty())
        cell.for_each_plane(
            [&](const auto& n, const auto& at) { faces_.push_back(sums.behind(n, at)); });
      for (const HalfSpace<D>& face : faces_) {
        const auto is_out = [&](const Vec<D>& x) {
          return dot(face.normal, x) > face.offset + 1e3 * face.tolerance;
        };
        if (std::ranges::all_of(corners, is_out)) return;
      }
      walls_.push_back({corners, normal(corners), simplex.values});
    });
  }

  // An irregular mean of the vertices, and another if that lies too near the plane of a wall.
  Vec<D> choose_viewpoint(const Cell<D>& cell) const {
    const Bounds<D> box = cell.vertices().bounds();
    Vec<D> best{};
    double best_clearance = -1;
    std::uint32_t seed = 1;
    for (int attempt = 0; attempt < 6 && best_clearance < 1e-6; ++attempt) {
      auto sum = Vec<D>::filled(0);
      double total = 0;
      cell.vertices().for_each([&](int vertex) {
        seed = seed * 1664525 + 1013904223;
        const double weight = 0.25 + seed * 0x1p-32;
        sum += weight * cell.vertices()[vertex];
        total += weight;
      });
      const Vec<D> point = 1 / total * sum;
      double clearance = 1;
      for (const Wall& wall : walls_) {
        const double extent = dot(absolute(wall.normal), box.upper - box.lower);
        if (extent > 0)
          clearance =
              lesser(clearance, std::fabs(dot(wall.normal, wall.corners[0] - point)) / extent);
      }
      if (clearance > best_clearance) {
        best = point;
        best_clearance = clearance;
      }
    }
    return best;
  }

  // The half-spaces that bound a wall's shadow.
  static std::array<HalfSpace<D>, D + 1> cone(const Wall& wall, const Vec<D>& viewpoint,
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

  // Shadows that should cancel leave rounding behind, and a blank must stay exactly blank.
  static void remove_noise(const Cell<D>& cell, const Level& total, CellSums<D>& sums) {
    constexpr double kNoise = 1e-12;
    if (sums.volume <= kNoise * total.inside) return sums.clear(sums.face_sizes.size());
    if (sums.moments.mass <= kNoise * total.density) sums.moments = {};
    const double typical = sums.moments.mass > 0 ? total.density / total.inside : kInfinity;
    cell.for_each_face([&](int face, double size) {
      if (sums.face_sizes[face] <= kNoise * size) sums.face_sizes[face] = 0;
      if (!(sums.face_masses[face] > kNoise * size * typical)) sums.face_masses[face] = 0;
    });
  }

  const Enclosure& enclosure_;
  std::vector<Wall> walls_;
  std::vector<HalfSpace<D>> faces_;
  PieceCutter<D> cutter_;
};

}  // namespace geomot
