// Integrates an `Enclosure` over a cell.
//
// From a viewpoint in a cell, the density at any other point differs by the jumps of the walls that
// hide that point, as with the shadow volumes of Crow (1977). So the integral is the cell's at the
// viewpoint's density, plus that of each wall's shadow times its jump. Shadows are convex, and
// walls that miss the cell cast none in it.
//
// In space, `WallCones` find the same much faster, if the walls are in general position.
#pragma once

#include <vector>

#include "integration/enclosure.hpp"
#include "integration/pieces.hpp"
#include "integration/wall_cones.hpp"

namespace geomot {

template <int D>
class Enclosure<D>::Integrator {
 public:
  explicit Integrator(const Enclosure& enclosure) : enclosure_(enclosure) {}

  void integrate(const Cell<D>& cell, double volume, CellSums<D>& sums, Team& team) {
    if constexpr (D == 3) {
      used_cones_ = integrate_by_cones(cell, volume, sums, team);
      if (used_cones_) return;
    }
    met_walls_.clear();
    integrate_by_shadows(cell, volume, sums, team);
  }

  // These three are about the last cell.
  Values values_at_viewpoint() const { return at_viewpoint_; }

  // Of the walls that meet it, those that are known to.
  std::span<const std::size_t> met_walls() const { return met_walls_; }

  // Calls `visit(link)` on each of its `links` whose facet a wall may touch, with repeats.
  template <class Visit>
  void for_each_crossed_facet(std::span<const Link> links, const CellSums<D>& sums,
                              Visit visit) const {
    if (used_cones_) {
      cones_.for_each_crossed_face([&](int face) {
        if (face >= CellBuilder<D>::kWalls) visit(sums.builder->link_of(face));
      });
      return;
    }
    for (const Link link : links) {
      const HalfSpace<D> half = sums.plane_of(link);
      const auto reaches = [&](const Vec<D>& x) {
        return dot(half.normal, x) >= half.offset - kRoundings * half.tolerance;
      };
      const auto may_touch = [&](const Wall<D>& wall) {
        return std::ranges::any_of(wall.corners, reaches);
      };
      if (std::ranges::any_of(walls_, may_touch)) visit(link);
    }
  }

 private:
  using Simplex = typename Walls::Simplex;

  // The cell's vertices, and planes that come from them, are less exact than its bisectors.
  static constexpr double kRoundings = 1e3;

  static Wall<D> wall_of(const Corners& corners, const Simplex& simplex) {
    return {corners, normal(corners), {simplex.values[0], simplex.values[1]}};
  }

  // Adds the whole cell at the values of a viewpoint. Returns the magnitudes: the sums of absolute
  // terms, which the rounding is relative to.
  Values add_whole(const Cell<D>& cell, double volume, const Vec<D>& viewpoint, CellSums<D>& sums) {
    const Values values = at_viewpoint_ = enclosure_.values_at(sums.anchor, viewpoint);
    Values magnitudes;
    if (values.indicator != 0 || values.density != 0) {
      magnitudes.add_magnitudes(values, sums.add(cell, volume, values));
    }
    return magnitudes;
  }

  // Returns false, and leaves `sums` as they were, unless the walls are in general position.
  bool integrate_by_cones(const Polyhedron& cell, double volume, CellSums<3>& sums, Team& team) {
    if (sums.ball.squared_radius < kInfinity || !clip_walls(cell, sums, team)) return false;
    const Vec<3> viewpoint = choose_viewpoint(cell);
    if (walls_.empty()) {
      add_whole(cell, volume, viewpoint, sums);
      return true;
    }
    if (!cones_.look(cell, clipper_.faces(), walls_, viewpoint, team)) return false;
    Values magnitudes = add_whole(cell, volume, viewpoint, sums);
    cones_.add(cell, walls_, sums, magnitudes, team);
    remove_cancellation_error(cell, magnitudes, sums);
    return true;
  }

  // Lists the walls that meet the cell, and keeps their parts in it.
  bool clip_walls(const Polyhedron& cell, const CellSums<3>& sums, Team& team) {
    walls_.clear();
    met_walls_.clear();
    cones_.clear();
    if (!clipper_.load(cell, sums)) return false;
    const Bounds<3> bounds = surroundings(cell, sums);
    bool is_general = true;
    std::size_t count = 0;
    const auto may_meet = [&](const Bounds<3>& box) {
      return box.meets(bounds) &&
             clipper_.may_meet({box.lower - sums.anchor, box.upper - sums.anchor});
    };
    const auto clip = [&](std::size_t k) {
      team.poll_every(4096, count++);
      const Simplex& simplex = enclosure_.walls[k];
      const Corners corners = simplex.corners_from(sums.anchor);
      is_general &= clipper_.clip(corners);
      if (clipper_.polygon().empty()) return;
      walls_.push_back(wall_of(corners, simplex));
      met_walls_.push_back(k);
      cones_.keep(clipper_.polygon());
    };
    return enclosure_.walls.tree().scan(may_meet, clip, [&] { return is_general; });
  }

  // A box that holds the cell with room for rounding, in the domain's coordinates.
  static Bounds<D> surroundings(const Cell<D>& cell, const CellSums<D>& sums) {
    const Bounds<D> box = cell.vertices().bounds();
    const Vec<D> room = kRoundings * sums.frame->rounding + 2 * kEpsilon * absolute(sums.anchor);
    return {sums.anchor + (box.lower - room), sums.anchor + (box.upper + room)};
  }

  void integrate_by_shadows(const Cell<D>& cell, double volume, CellSums<D>& sums, Team& team) {
    find_walls(cell, sums);
    const Vec<D> viewpoint = choose_viewpoint(cell);
    Values magnitudes = add_whole(cell, volume, viewpoint, sums);
    for (std::size_t k = 0; k < walls_.size(); ++k) {
      team.poll_every(4096, k);
      const Wall<D>& wall = walls_[k];
      const double facing = dot(wall.normal, wall.corners[0] - viewpoint);
      if (facing == 0) continue;
      const double sign = facing > 0 ? 1 : -1;
      const auto halves = shadow_volume(wall, viewpoint, sign, sums);
      const Cell<D>* shadow = cutter_.cut(cell, sums.capacity, halves);
      if (!shadow) continue;
      const Values jump{-sign * wall.drop.indicator, -sign * wall.drop.density};
      magnitudes.add_magnitudes(jump, sums.add(*shadow, cutter_.volume, jump));
    }
    if (!walls_.empty()) remove_cancellation_error(cell, magnitudes, sums);
  }

  // Lists the walls near the cell, except those that one of its faces separates from it.
  void find_walls(const Cell<D>& cell, const CellSums<D>& sums) {
    walls_.clear();
    faces_.clear();
    const auto add_face = [&](const Vec<D>& outward, const Vec<D>& point) {
      faces_.push_back(sums.behind(outward, point));
    };
    enclosure_.walls.near(surroundings(cell, sums), [&](const Simplex& simplex) {
      const Corners corners = simplex.corners_from(sums.anchor);
      if (faces_.empty()) cell.for_each_plane(add_face);
      for (const HalfSpace<D>& face : faces_) {
        const auto is_outside = [&](const Vec<D>& x) {
          return dot(face.normal, x) > face.offset + kRoundings * face.tolerance;
        };
        if (std::ranges::all_of(corners, is_outside)) return;
      }
      walls_.push_back(wall_of(corners, simplex));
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
    for (const Wall<D>& wall : walls_) {
      const double width = dot(absolute(wall.normal), diagonal);
      const double distance = std::fabs(dot(wall.normal, wall.corners[0] - point));
      if (width > 0) least = lesser(least, distance / width);
    }
    return least;
  }

  // The half-spaces that bound a wall's shadow.
  static std::array<HalfSpace<D>, D + 1> shadow_volume(const Wall<D>& wall, const Vec<D>& viewpoint,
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
  std::vector<Wall<D>> walls_;
  std::vector<HalfSpace<D>> faces_;
  PieceCutter<D> cutter_;
  WallClipper clipper_;
  WallCones cones_;
  bool used_cones_ = false;
  std::vector<std::size_t> met_walls_;
  Values at_viewpoint_;
};

}  // namespace geomot
