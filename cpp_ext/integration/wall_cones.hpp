// What the walls that cross a polyhedron add to its integrals at the density of a viewpoint, as
// signed cones from there. No polyhedron is clipped.
//
// The cones stand on the walls' parts in the cell, and on the cell's faces. A face is weighted by
// the density at its first corner, and corrected by triangles from there: one on each side of a
// wall's part that lies in it, and a fan on the rest of its boundary where a wall crosses that.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "integration/wall_clipper.hpp"

namespace geomot {

class WallCones {
 public:
  using Corner = WallClipper::Corner;

  void clear() {
    corners_.clear();
    ends_.clear();
  }

  // Keeps the part in the cell of the next wall.
  void keep(std::span<const Corner> polygon) {
    for (const Corner& corner : polygon) corners_.push_back(corner);
    ends_.push_back(corners_.size());
  }

  // Calls `visit(face)` on the faces that the walls cross, with repeats.
  template <class Visit>
  void for_each_crossed_face(Visit visit) const {
    for (const Corner& corner : corners_) {
      if (corner.face != WallClipper::kNoFace) visit(corner.face);
    }
  }

  // Finds how the values at the faces' first corners differ from those at the viewpoint. Returns
  // false if a line of sight grazes a wall.
  bool look(const Polyhedron& cell, std::span<const int> faces, std::span<const Wall<3>> walls,
            const Vec<3>& viewpoint, Team& team) {
    viewpoint_ = viewpoint;
    faces_ = faces;
    const int count = static_cast<int>(faces.size());
    const int padded_count = (count + kLanes - 1) / kLanes * kLanes;
    double reach = 0;
    for (int k = 0; k < padded_count; ++k) {
      const Vec<3> sight = cell.face_corner(faces[std::min(k, count - 1)]) - viewpoint;
      for (int axis = 0; axis < 3; ++axis) sights_[axis][k] = sight[axis];
      indicators_[k] = 0;
      densities_[k] = 0;
      reach = greater(reach, squared_norm(sight));
    }
    for (std::size_t k = 0; k < walls.size(); ++k) {
      team.poll_every(4096, k);
      if (!look_through(walls[k], reach, padded_count)) return false;
    }
    return true;
  }

  // After `look`, adds to `sums`, and the sizes of the terms to `magnitudes`.
  void add(const Polyhedron& cell, std::span<const Wall<3>> walls, CellSums<3>& sums,
           Values& magnitudes, Team& team) {
    cell_ = &cell;
    sums_ = &sums;
    total_ = {};
    volume_ = 0;
    magnitudes_ = magnitudes;
    for (std::size_t k = 0; k < faces_.size(); ++k) {
      if (indicators_[k] != 0 || densities_[k] != 0) {
        add_face(faces_[k], {indicators_[k], densities_[k]});
      }
    }
    std::size_t begin = 0;
    for (std::size_t k = 0; k < walls.size(); begin = ends_[k++]) {
      team.poll_every(4096, k);
      add_wall(std::span(corners_).subspan(begin, ends_[k] - begin), walls[k].drop);
    }
    sums.volume += volume_;
    sums.moments.add(1, total_.translated(viewpoint_));
    magnitudes = magnitudes_;
  }

 private:
  static constexpr int kLanes = 8;  // The doubles in an AVX-512 register.

  // `reach` is the greatest squared length of a line of sight.
  bool look_through(const Wall<3>& wall, double reach, int padded_count) {
    const Vec<3> a = wall.corners[0] - viewpoint_;
    const Vec<3> b = wall.corners[1] - viewpoint_;
    const Vec<3> c = wall.corners[2] - viewpoint_;
    const double facing = dot(wall.normal, a);
    const double sign = facing > 0 ? 1 : -1;
    const Vec<3> sides[3] = {sign * cross(a, b), sign * cross(b, c), sign * cross(c, a)};
    const Vec<3> normal = sign * wall.normal;
    const Values jump{-sign * wall.drop.indicator, -sign * wall.drop.density};
    constexpr double kRoundings = 256;
    const double arm = greater(greater(squared_norm(a), squared_norm(b)), squared_norm(c));
    const double doubt = kRoundings * kEpsilon * arm * std::sqrt(greater(arm, reach));
    std::int64_t grazing = 0;
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int k = 0; k < padded_count; ++k) {
      const Vec<3> sight{{sights_[0][k], sights_[1][k], sights_[2][k]}};
      const double depth = lesser(lesser(dot(sides[0], sight), dot(sides[1], sight)),
                                  lesser(dot(sides[2], sight), dot(normal, sight) - sign * facing));
      const double is_hidden = depth > 0 ? 1 : 0;
      indicators_[k] += is_hidden * jump.indicator;
      densities_[k] += is_hidden * jump.density;
      grazing |= std::fabs(depth) <= doubt;
    }
    return grazing == 0;
  }

  void add_face(int face, Values values) {
    const Vec<3> apex = cell_->face_corner(face);
    cell_->for_each_side(
        face, [&](const Vec<3>& from, const Vec<3>& to) { add_cone(apex, from, to, values); });
    sums_->add_to_face(face, cell_->face_size(face), values);
  }

  void add_wall(std::span<const Corner> polygon, Values drop) {
    for (std::size_t c = 2; c < polygon.size(); ++c) {
      add_cone(polygon[0].point, polygon[c - 1].point, polygon[c].point, drop);
    }
    const Corner* from = &polygon.back();
    for (const Corner& to : polygon) {
      if (from->face != WallClipper::kNoFace) {
        add_triangle(from->face, to.point, from->point, drop);
        if (to.face != WallClipper::kNoFace) {
          add_rest_of_face(from->face, to.point, {-drop.indicator, -drop.density});
          add_rest_of_face(to.face, to.point, drop);
        }
      }
      from = &to;
    }
  }

  // Adds the fan on the boundary of a face, from a point of that on to its first corner.
  void add_rest_of_face(int face, const Vec<3>& point, Values jump) {
    int count = 0;
    int nearest = 0;
    double least = kInfinity;
    cell_->for_each_side(face, [&](const Vec<3>& from, const Vec<3>& to) {
      const Vec<3> side = to - from;
      const double along = dot(point - from, side) / greater(squared_norm(side), kTiny);
      const double distance = squared_norm(point - from - clamped(along, 0, 1) * side);
      nearest = distance < least ? count : nearest;
      least = lesser(distance, least);
      ++count;
    });
    int k = 0;
    cell_->for_each_side(face, [&](const Vec<3>& from, const Vec<3>& to) {
      // The first and last sides span no triangle with the first corner.
      if (k >= nearest && k > 0 && k + 1 < count) {
        add_triangle(face, k == nearest ? point : from, to, jump);
      }
      ++k;
    });
  }

  // The triangle lies in a face, and has its first corner.
  void add_triangle(int face, const Vec<3>& from, const Vec<3>& to, Values values) {
    const Vec<3> apex = cell_->face_corner(face);
    add_cone(apex, from, to, values);
    if (!(cell_->face_size(face) > 0)) return;
    const double area = 0.5 * dot(cross(from - apex, to - apex), cell_->face_normal(face));
    sums_->add_to_face(face, area, values);
  }

  void add_cone(const Vec<3>& a, const Vec<3>& b, const Vec<3>& c, Values values) {
    const Vec<3> base[3] = {a - viewpoint_, b - viewpoint_, c - viewpoint_};
    const double volume = (1.0 / 6) * dot(base[0], cross(b - a, c - a));
    volume_ += values.indicator * volume;
    magnitudes_.add_magnitudes(values, volume);
    if (sums_->wants_moments) {
      total_.add_simplex(values.density * volume, base);
    } else {
      total_.mass += values.density * volume;
    }
  }

  // The polygons, one after another.
  std::vector<Corner> corners_;
  std::vector<std::size_t> ends_;

  // For each face that remains, the way to its first corner, and what the values gain along that.
  std::span<const int> faces_;
  Vec<3> viewpoint_;
  alignas(64) double sights_[3][WallClipper::kMaxFaces];
  alignas(64) double indicators_[WallClipper::kMaxFaces];
  alignas(64) double densities_[WallClipper::kMaxFaces];

  const Polyhedron* cell_ = nullptr;
  CellSums<3>* sums_ = nullptr;
  Moments<3> total_;  // About the viewpoint.
  double volume_;
  Values magnitudes_;
};

}  // namespace geomot
