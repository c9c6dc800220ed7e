// Integrals of voxels over a polyhedron in general position, without cutting any polygon.
//
// As in pixel_grid.hpp they are fluxes through its faces. The planes of the grid cross a face in
// *chords*, and the part of the face in a voxel is a sum of signed triangles, from the face's first
// corner to the pieces of sides and chords round that part. Summed by parts, that leaves a triangle
// for each side and chord, and one for each point where they enter another voxel, weighted by the
// jump there. These terms need no order, but each point must be clearly in one voxel.
#pragma once

#include <utility>
#include <vector>

#include "integration/voxel_block.hpp"

namespace geomot {

template <Want kWant>
class VoxelJumps {
 public:
  explicit VoxelJumps(const PixelGrid<3>& grid) : grid_(grid), block_(grid) {
    constexpr double kRoundings = 1e5;  // A hundred times what `kMinSlope` can magnify them by.
    const double rounding = greater(greater(grid.rounding(0), grid.rounding(1)), grid.rounding(2));
    max_eccentricity_ = 0.5 - kRoundings * rounding;
  }

  // Returns false, and leaves `sums` as they were, if rounding might spoil the result.
  bool integrate(const Polyhedron& cell, double volume, CellSums<3>& sums, Team& team) {
    const Bounds<3> box = cell.vertices().bounds();
    if (!block_.load(sums.anchor, box)) return false;
    if (block_.least_density() == block_.greatest_density()) {
      sums.add(cell, volume, {.indicator = 1, .density = block_.greatest_density()});
      return true;
    }
    for (int k = 0; k < 3; ++k) {
      if (std::ssize(chords_[k]) < block_.size(k)) chords_[k].resize(block_.size(k));
    }
    fluxes_ = {};
    eccentricity_ = 0;
    face_masses_.assign(cell.face_count(), 0.0);
    for (int face = 0; face < cell.face_count(); ++face) {
      team.poll_every(1024, face);
      if (cell.face_size(face) > 0 && !add_face(cell, face, box)) return false;
    }

    // The terms are as large as the mass of a box that is full of the greatest density.
    constexpr double kMaxCancellation = 1e3;
    const Vec<3> extent = box.upper - box.lower;
    const double magnitude = block_.greatest_density() * extent[0] * extent[1] * extent[2];
    const Moments<3> moments = total_moments();
    if (!(kMaxCancellation * moments.mass > magnitude)) return false;
    sums.moments = moments.translated(box.lower);
    sums.face_masses.swap(face_masses_);
    return true;
  }

 private:
  using Primitives = VoxelPrimitives<kWant>;

  // Of a chord to a plane that it crosses. A lower one leaves in doubt where that is.
  static constexpr double kMinSlope = 1e-3;
  // The primitive of the mass is linear, so the centroid rule is exact. Those of the moments are
  // cubic, and take the four-point rule of Strang and Fix (1973).
  static constexpr int kNodes = kWant == Want::kMoments ? 4 : 1;

  struct Point {
    Vec<3> at;
    std::array<int, 3> layers;
  };
  struct Chord {  // The lower of its two layers is to its left.
    Point ends[2];
  };
  struct Fluxes {  // By node of the rule.
    double mass[kNodes];
    double first[3][kNodes];
    double second[3][kNodes];
  };

  // The triangle from the face's apex to a side or chord.
  struct Fan {
    Vec<3> end;
    Vec<3> step;
    double area;
    double projected_area;  // Along z, in voxel units.
  };

  bool add_face(const Polyhedron& cell, int face, const Bounds<3>& box) {
    const Vec<3>& size = grid_.pixel_size;
    const Vec<3> scale = Vec<3>::generate([&](int k) { return 1 / size[k]; });
    corners_.clear();
    std::array<int, 3> lowest{INT32_MAX, INT32_MAX, INT32_MAX};
    std::array<int, 3> highest{};
    cell.for_each_side(face, [&](const Vec<3>& from, const Vec<3>&) {
      Point& corner = corners_.emplace_back();
      for (int k = 0; k < 3; ++k) {
        corner.at[k] = (from[k] - box.lower[k]) * scale[k];
        corner.layers[k] = block_.layer_of(corner.at[k], k, eccentricity_);
        lowest[k] = std::min(lowest[k], corner.layers[k]);
        highest[k] = std::max(highest[k], corner.layers[k]);
      }
    });
    if (eccentricity_ > max_eccentricity_) return false;

    const Vec<3> normal = cell.face_normal(face);
    const auto across = [&](const Vec<3>& sides) {
      return Vec<3>::generate(
          [&](int k) { return normal[k] * sides[(k + 1) % 3] * sides[(k + 2) % 3]; });
    };
    area_form_ = across(size);
    apex_ = corners_[0].at;
    face_mass_ = 0;
    crossings_ = 0;
    const Point* from = &corners_.back();
    for (const Point& to : corners_) add_side(*std::exchange(from, &to), to);
    // A convex face crosses each plane between its lowest and highest layers twice.
    for (int k = 0; k < 3; ++k) crossings_ -= 2 * (highest[k] - lowest[k]);
    if (crossings_ != 0) return false;
    add_chords<0>(lowest[0], highest[0]);
    add_chords<1>(lowest[1], highest[1]);
    add_chords<2>(lowest[2], highest[2]);

    // Jumps that should cancel leave rounding behind. A face of zero density must get exactly zero.
    constexpr double kNoise = 1e-13;
    const double magnitude = block_.greatest_density() * norm(across(box.upper - box.lower));
    if (face_mass_ > kNoise * magnitude) face_masses_[face] = face_mass_;
    return eccentricity_ <= max_eccentricity_;
  }

  int index_of(const std::array<int, 3>& layers) const {
    return layers[0] * block_.stride(0) + layers[1] * block_.stride(1) + layers[2];
  }

  Fan fan_to(const Point& from, const Point& to) const {
    const Vec<3> area = 0.5 * cross(from.at - apex_, to.at - apex_);
    return {to.at, to.at - from.at, dot(area, area_form_), area[2]};
  }

  void add_side(const Point& from, const Point& to) {
    const Fan fan = fan_to(from, to);
    add_triangle(fan, 1, 1, block_[index_of(from.layers)]);
    cross_layers<0>(from, to, fan);
    cross_layers<1>(from, to, fan);
    cross_layers<2>(from, to, fan);
  }

  template <int kAxis>
  void cross_layers(const Point& from, const Point& to, const Fan& fan) {
    const bool descends = to.layers[kAxis] < from.layers[kAxis];
    for_each_crossing<kAxis>(from, to, fan, [&](const Point& point, double share, double sign) {
      add_triangle(fan, share, sign, jump<kAxis>(index_of(point.layers)));
      chords_[kAxis][point.layers[kAxis]].ends[descends] = point;
      ++crossings_;
    });
  }

  template <int kAxis>
  void add_chords(int lowest, int highest) {
    for (int layer = lowest + 1; layer <= highest; ++layer) {
      const auto& [from, to] = chords_[kAxis][layer].ends;
      const Fan fan = fan_to(from, to);
      add_triangle(fan, 1, -1, jump<kAxis>(index_of(from.layers)));
      cross_lines<kAxis, (kAxis + 1) % 3>(from, to, fan);
      cross_lines<kAxis, (kAxis + 2) % 3>(from, to, fan);
    }
  }

  // Adds the points where a chord across `kPlane` passes to another layer along `kAxis`.
  template <int kPlane, int kAxis>
  void cross_lines(const Point& from, const Point& to, const Fan& fan) {
    constexpr int kAlong = 3 - kPlane - kAxis;
    const auto add_point = [&](const Point& point, double share, double sign) {
      const int index = index_of(point.layers);
      add_triangle(fan, share, -sign,
                   jump<kPlane>(index) - jump<kPlane>(index - block_.stride(kAxis)));
      if (std::fabs(fan.step[kAxis]) < kMinSlope * std::fabs(fan.step[kAlong])) eccentricity_ = 1;
    };
    for_each_crossing<kAxis, kPlane>(from, to, fan, add_point);
  }

  // Calls `visit(point, share, sign)` where a segment crosses the planes across an axis, with the
  // share of it that is left, and the sign of its direction. The point counts as in the upper
  // layer, and in the segment's own along `kFixed`.
  template <int kAxis, int kFixed = kAxis, class Visit>
  void for_each_crossing(const Point& from, const Point& to, const Fan& fan, Visit visit) {
    const int first = std::min(from.layers[kAxis], to.layers[kAxis]) + 1;
    const int last = std::max(from.layers[kAxis], to.layers[kAxis]);
    for (int layer = first; layer <= last; ++layer) {
      const double share = (fan.end[kAxis] - block_.start_of(layer, kAxis)) / fan.step[kAxis];
      Point point{fan.end - share * fan.step, from.layers};
      point.layers[kAxis] = layer;
      for (int k = 0; k < 3; ++k) {
        if (k == kAxis || k == kFixed) continue;
        point.layers[k] = block_.layer_of(point.at[k], k, eccentricity_);
      }
      visit(point, share, std::copysign(1.0, fan.step[kAxis]));
    }
  }

  // From the layer below.
  template <int kAxis>
  Primitives jump(int index) const {
    return block_[index] - block_[index - block_.stride(kAxis)];
  }

  // Adds the flux through the part of a fan that ends on the last `share` of its segment.
  void add_triangle(const Fan& fan, double share, double sign, const Primitives& voxel) {
    face_mass_ += sign * share * fan.area * voxel.density;
    const double area = sign * share * fan.projected_area;
    if constexpr (kWant == Want::kMass) {
      const double z = (1.0 / 3) * (apex_[2] + 2 * fan.end[2] - share * fan.step[2]);
      fluxes_.mass[0] += area * (voxel.constants[0] + voxel.density * z);
    } else {
      static constexpr double kWeights[kNodes] = {-27.0 / 48, 25.0 / 48, 25.0 / 48, 25.0 / 48};
      static constexpr double kToApex[kNodes] = {1.0 / 3, 0.6, 0.2, 0.2};
      static constexpr double kToStart[kNodes] = {1.0 / 3, 0.2, 0.6, 0.2};
      const Vec<3> end = fan.end;
      const Vec<3> to_apex = apex_ - end;
      const Vec<3> to_start = -share * fan.step;
      const Primitives at = voxel;
#pragma GCC ivdep
#pragma GCC unroll 1
      for (int node = 0; node < kNodes; ++node) {
        const Vec<3> x = end + kToApex[node] * to_apex + kToStart[node] * to_start;
        const double weight = kWeights[node] * area;
        const double column = at.density * x[2];
        const double mass = weight * (at.constants[0] + column);
        fluxes_.mass[node] += mass;
        fluxes_.first[0][node] += mass * x[0];
        fluxes_.first[1][node] += mass * x[1];
        fluxes_.first[2][node] += weight * (at.constants[1] + 0.5 * column * x[2]);
        fluxes_.second[0][node] += mass * x[0] * x[0];
        fluxes_.second[1][node] += mass * x[1] * x[1];
        fluxes_.second[2][node] += weight * (at.constants[2] + (1.0 / 3) * column * x[2] * x[2]);
      }
    }
  }

  // In lengths, about the corner of the box.
  Moments<3> total_moments() const {
    const Vec<3>& size = grid_.pixel_size;
    Moments<3> total;
    for (int node = 0; node < kNodes; ++node) {
      Moments<3> part{fluxes_.mass[node]};
      for (int k = 0; k < 3; ++k) {
        part.first[k] = size[k] * fluxes_.first[k][node];
        part.second += size[k] * size[k] * fluxes_.second[k][node];
      }
      total.add(size[0] * size[1] * size[2], part);
    }
    return total;
  }

  const PixelGrid<3>& grid_;
  double max_eccentricity_;

  // The current cell.
  VoxelBlock<kWant> block_;
  alignas(32) Fluxes fluxes_;
  std::vector<double> face_masses_;
  double eccentricity_;  // The greatest of any point, as in `VoxelBlock::layer_of`.

  // The current face.
  std::vector<Point> corners_;
  std::vector<Chord> chords_[3];  // By axis and upper layer.
  int crossings_;                 // Of its sides with planes.
  Vec<3> apex_;
  Vec<3> area_form_;  // Turns a vector area in voxel units into an area of the face.
  double face_mass_;
};

}  // namespace geomot
