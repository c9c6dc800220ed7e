// Integrals of voxels over any polyhedron, by slicing its faces. The cost follows its surface.
#pragma once

#include "diagram/cell_storage.hpp"
#include "integration/pixel_grid.hpp"

namespace geomot {

class VoxelSlicer {
 public:
  explicit VoxelSlicer(const PixelGrid<3>& grid) : grid_(grid), window_(grid) {}

  void integrate(const Polyhedron& cell, CellSums<3>& sums, Team& team) {
    window_.open(cell, sums);
    wants_moments_ = sums.wants_moments;
    cell.for_each_face([&](int face, double size) {
      if (!(size > 0)) return;
      corners_.clear();
      cell.for_each_side(face, [&](const Vec<3>& from, const Vec<3>&) {
        corners_.push_back(window_.place(from));
      });
      constexpr int kManyCorners = 64;
      const int count = static_cast<int>(corners_.size());
      if (count > kManyCorners) team.poll();
      // Twice the corners and a spare word of slots, so that the six cuts cannot overflow.
      for (CellStorage<Polygon<3>>& part : parts_) part.reserve((count / 32 + 2) * 64);
      parts_[0]->set_corners(corners_.data(), count);

      const Vec<3> normal = window_.in_lengths(cell.face_normal(face));
      normal_ = 1 / norm(normal) * normal;
      area_ = 0;
      mass_ = 0;
      slice<0>({});
      if (area_ > 0) sums.face_masses[face] += size * mass_ / area_;
    });
    window_.close(sums);
  }

 private:
  // Cuts `parts_[kAxis]` into slabs one voxel thick, and those along the next axes.
  template <int kAxis>
  void slice(Pixel<3> voxel) {
    const Polygon<3>& whole = *parts_[kAxis];
    if (whole.empty()) return;
    if constexpr (kAxis == 3) {
      if (wants_moments_) {
        add_fragment<Want::kMoments>(whole, voxel);
      } else {
        add_fragment<Want::kMass>(whole, voxel);
      }
    } else {
      const Bounds<3> box = whole.vertices().bounds();
      const AxisWalk walk(box.lower[kAxis], box.upper[kAxis], -normal_[kAxis],
                          grid_.rounding(kAxis));
      const std::int64_t last = walk.pixel + std::max<std::int64_t>(walk.steps_left, 0);
      const auto axis = Vec<3>::generate([](int k) { return k == kAxis ? 1.0 : 0.0; });
      Polygon<3>& slab = *parts_[kAxis + 1];
      for (voxel[kAxis] = walk.pixel; voxel[kAxis] <= last; ++voxel[kAxis]) {
        const auto low = static_cast<double>(voxel[kAxis]);
        slab.assign(whole);
        if (voxel[kAxis] > walk.pixel) slab.clip({-axis, -low, 0});
        if (voxel[kAxis] < last) slab.clip({axis, low + 1, 0});
        slice<kAxis + 1>(voxel);
      }
    }
  }

  // Adds the flux through the part of a face in one voxel. The primitive of the mass is linear
  // there, so the centroid rule is exact. Those of the moments are cubic, and take the four-point
  // rule of Strang and Fix (1973).
  template <Want kWant>
  void add_fragment(const Polygon<3>& fragment, const Pixel<3>& voxel) {
    const auto primitive = window_.primitive_in<kWant>(voxel);
    fragment.for_each_simplex([&](int, double area, const Vec<3>& apex, const Vec<3>(&side)[2]) {
      if (area == 0) return;
      const Vec<3> sum = side[0] + side[1];
      const double weight = area * normal_[2];
      const Vec<3> centroid = apex + (1.0 / 3) * sum;
      if constexpr (kWant == Want::kMoments) {
        window_.add<kWant>(primitive, centroid, -27.0 / 48 * weight);
        for (const Vec<3>& corner : {Vec<3>::filled(0), side[0], side[1]}) {
          window_.add<kWant>(primitive, apex + 0.2 * sum + 0.4 * corner, 25.0 / 48 * weight);
        }
      } else {
        window_.add<kWant>(primitive, centroid, weight);
      }
      area_ += area;
      mass_ += area * primitive.density;
    });
  }

  const PixelGrid<3>& grid_;
  PixelWindow<3> window_;
  std::vector<Vec<3>> corners_;
  CellStorage<Polygon<3>> parts_[4];  // The face, and its part in a slab, a column and a voxel.
  bool wants_moments_ = false;
  Vec<3> normal_;  // Of the current face, in voxel units.
  double area_ = 0;
  double mass_ = 0;
};

}  // namespace geomot
