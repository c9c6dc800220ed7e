// A copy of the voxels that a cell's bounding box overlaps, with the primitives of their density.
#pragma once

#include <algorithm>
#include <vector>

#include "integration/pixel_grid.hpp"

namespace geomot {

// Within a voxel, the primitive of ρ zᵏ along z is `constants[k]` + ρ zᵏ⁺¹ / (k + 1). That is
// linear in these numbers, so they also serve for the jump from one voxel to the next.
template <Want kWant>
struct VoxelPrimitives {
  static constexpr int kOrders = kWant == Want::kMoments ? 3 : 1;

  double density;
  double constants[kOrders];

  friend VoxelPrimitives operator-(VoxelPrimitives a, const VoxelPrimitives& b) {
    a.density -= b.density;
    for (int k = 0; k < kOrders; ++k) a.constants[k] -= b.constants[k];
    return a;
  }
};

// Coordinates are in voxel units, from the lower corner of the box. The primitives are zero there.
template <Want kWant>
class VoxelBlock {
 public:
  using Primitives = VoxelPrimitives<kWant>;

  explicit VoxelBlock(const PixelGrid<3>& grid) : grid_(grid) {}

  // `box` is relative to `anchor`. Returns false if it holds too many voxels to copy.
  bool load(const Vec<3>& anchor, const Bounds<3>& box) {
    constexpr double kMaxVoxels = 1 << 18;
    Pixel<3> first;
    double count = 1;
    for (int k = 0; k < 3; ++k) {
      const double low = ((anchor[k] - grid_.lower[k]) + box.lower[k]) / grid_.pixel_size[k];
      const double high = low + (box.upper[k] - box.lower[k]) / grid_.pixel_size[k];
      // A box that overshoots a voxel by rounding does not count as entering the next.
      first[k] = floor_to_int(low + grid_.rounding(k));
      const std::int64_t last = floor_to_int(high - grid_.rounding(k));
      if (last < first[k]) return false;
      count *= last - first[k] + 1;
      if (count > kMaxVoxels) return false;
      size_[k] = static_cast<int>(last - first[k] + 1);
      offset_[k] = low - first[k];
      last_middle_[k] = size_[k] - 0.5;
    }
    strides_ = {size_[1] * size_[2], size_[2], 1};
    if (voxels_.size() < count) voxels_.resize(static_cast<std::size_t>(count));
    copy_columns(first);
    return true;
  }

  double least_density() const { return least_; }
  double greatest_density() const { return greatest_; }

  int size(int axis) const { return size_[axis]; }
  int stride(int axis) const { return strides_[axis]; }
  const Primitives& operator[](int index) const { return voxels_[index]; }

  // Where a layer of voxels begins along an axis.
  double start_of(int layer, int axis) const { return layer - offset_[axis]; }

  // The layer that holds a coordinate. It raises `eccentricity` to the distance from the layer's
  // middle, which is near 1/2 if the point is near another layer.
  int layer_of(double x, int axis, double& eccentricity) const {
    const double place = clamped(x + offset_[axis], 0.5, last_middle_[axis]);
    const int layer = static_cast<int>(place);
    eccentricity = greater(eccentricity, std::fabs(place - 0.5 - layer));
    return layer;
  }

 private:
  void copy_columns(const Pixel<3>& first) {
    double least = kInfinity;
    double greatest = 0;
    Primitives* voxel = voxels_.data();
    for (int x = 0; x < size_[0]; ++x) {
      const std::int64_t row = wrapped(first[0] + x, grid_.shape[0]) * grid_.shape[1];
      for (int y = 0; y < size_[1]; ++y) {
        const std::int64_t line = row + wrapped(first[1] + y, grid_.shape[1]);
        Primitives column{grid_.columns.value(line, first[2]), {}};
        for (int z = 0; z < size_[2]; ++z) {
          const double density = grid_.columns.value(line, first[2] + z);
          least = lesser(least, density);
          greatest = greater(greatest, density);
          // The primitives are continuous where the density drops.
          const double height = start_of(z, 2);
          double term = column.density - density;
          for (int k = 0; k < Primitives::kOrders; ++k) {
            term *= height;
            column.constants[k] += term * (1.0 / (k + 1));
          }
          column.density = density;
          *voxel++ = column;
        }
      }
    }
    least_ = least;
    greatest_ = greatest;
  }

  const PixelGrid<3>& grid_;
  std::array<int, 3> size_;
  std::array<int, 3> strides_;
  Vec<3> offset_;  // Of the box's corner within the first voxel.
  Vec<3> last_middle_;
  std::vector<Primitives> voxels_;
  double least_;
  double greatest_;
};

}  // namespace geomot
