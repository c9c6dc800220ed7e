// A density that is constant on each pixel or voxel: what the integrals in 2D and 3D share.
//
// By the divergence theorem, the integral of f over a cell is the flux through its boundary of a
// primitive (antiderivative) of f along the last axis. Each column of pixels starts its primitive
// at the first pixel where the boundary meets it, so no sum takes in a pixel that the cell does not
// touch.
#pragma once

#include <array>
#include <vector>

#include "integration/cell_sums.hpp"
#include "integration/pixel_lines.hpp"

namespace geomot {

template <int D>
using Pixel = std::array<std::int64_t, D>;

template <int D>
class PixelIntegrator;  // In image.hpp and voxels.hpp.

template <int D>
struct PixelGrid {
  static constexpr bool kFillsBox = true;
  using Integrator = PixelIntegrator<D>;

  Vec<D> lower;
  Vec<D> pixel_size;
  Pixel<D> shape;
  PixelLines columns;

  // The values are in C order, and must outlive this.
  PixelGrid(const double* values, const Pixel<D>& size, const Bounds<D>& box)
      : lower(box.lower),
        pixel_size(Vec<D>::generate([&](int k) { return (box.upper[k] - lower[k]) / size[k]; })),
        shape(size),
        columns(values, D == 2 ? size[0] : size[0] * size[1], size[D - 1]) {}

  // How far a vertex may be off along an axis, in pixels.
  double rounding(int axis) const { return 16 * kEpsilon * shape[axis]; }
};

// The pixels around one cell. It works in pixel units, from a corner below the cell.
template <int D>
class PixelWindow {
 public:
  explicit PixelWindow(const PixelGrid<D>& grid) : grid_(grid) {}

  void open(const Cell<D>& cell, const CellSums<D>& sums) {
    const Bounds<D> box = cell.vertices().bounds();
    const Vec<D> offset = in_pixels(sums.anchor - grid_.lower);
    const Vec<D> low = offset + in_pixels(box.lower);
    const Vec<D> extent = in_pixels(box.upper - box.lower);
    for (int k = 0; k < D; ++k) {
      // The extent may overlap a part of a pixel at each end, and rounding may reach one more.
      origin_[k] = floor_to_int(low[k]) - 1;
      anchor_[k] = offset[k] - origin_[k];
      size_[k] = static_cast<std::int64_t>(extent[k]) + 4;
    }
    columns_.assign(D == 2 ? size_[0] : size_[0] * size_[1], {});
    mass_ = 0;
    first_ = Vec<D>::filled(0);
    second_ = Vec<D>::filled(0);
  }

  // From the cell's coordinates to the window's.
  Vec<D> place(const Vec<D>& from_anchor) const { return in_pixels(from_anchor) + anchor_; }

  // The primitive within one pixel.
  struct Primitive {
    double density;
    double floor;    // The pixel's lower end along the last axis,
    LineSums below;  // and the primitive's value there.
  };

  // Carries the primitive of the pixel's column up or down to it.
  template <Want kWant>
  Primitive primitive_in(Pixel<D> pixel) {
    std::int64_t line = 0;
    std::int64_t index = 0;
    for (int k = 0; k < D - 1; ++k) {
      line = line * grid_.shape[k] + wrapped(origin_[k] + pixel[k], grid_.shape[k]);
      index = index * size_[k] + std::clamp<std::int64_t>(pixel[k], 0, size_[k] - 1);
    }
    Column& column = columns_[index];
    const std::int64_t base = origin_[D - 1];
    const std::int64_t top = base + pixel[D - 1];
    if (column.is_started) {
      grid_.columns.template add_run<kWant>(line, column.top, top, base, column.below);
    }
    column.is_started = true;
    column.top = top;
    return {grid_.columns.value(line, top), static_cast<double>(pixel[D - 1]), column.below};
  }

  // Adds one quadrature point of the boundary. `weight` is its share of the area projected along
  // the last axis, negative on the underside.
  template <Want kWant>
  void add(const Primitive& primitive, const Vec<D>& at, double weight) {
    const double height = at[D - 1] - primitive.floor;
    LineSums value = primitive.below;
    value.add(1, LineSums::constant(primitive.density, height), primitive.floor);
    mass_ += weight * value.m0;
    if constexpr (kWant == Want::kMoments) {
      for (int k = 0; k < D - 1; ++k) {
        first_[k] += weight * value.m0 * at[k];
        second_[k] += weight * value.m0 * at[k] * at[k];
      }
      first_[D - 1] += weight * value.m1;
      second_[D - 1] += weight * value.m2;
    }
  }

  // Adds the moments that were summed since `open`, in the cell's coordinates.
  void close(CellSums<D>& sums) const {
    Moments<D> moments{mass_, in_lengths(first_), dot(in_lengths(second_), grid_.pixel_size)};
    double volume = 1;
    for (int k = 0; k < D; ++k) volume *= grid_.pixel_size[k];
    sums.moments.add(volume, moments.translated(-in_lengths(anchor_)));
  }

  Vec<D> in_lengths(const Vec<D>& x) const {
    return Vec<D>::generate([&](int k) { return x[k] * grid_.pixel_size[k]; });
  }

 private:
  struct Column {
    bool is_started = false;
    std::int64_t top = 0;  // `below` reaches up to the start of this pixel.
    LineSums below;
  };

  Vec<D> in_pixels(const Vec<D>& x) const {
    return Vec<D>::generate([&](int k) { return x[k] / grid_.pixel_size[k]; });
  }

  const PixelGrid<D>& grid_;
  Pixel<D> origin_;
  Pixel<D> size_;
  Vec<D> anchor_;
  std::vector<Column> columns_;
  double mass_;
  Vec<D> first_;
  Vec<D> second_;  // By axis.
};

}  // namespace geomot
