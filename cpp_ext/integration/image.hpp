// Exact integrals of a 2D image over a polygon, at a cost that follows its perimeter.
//
// By Green's theorem, the integral of f over the polygon is that of -F dx around its boundary,
// where F is a primitive of f along y. Each column of pixels starts its primitive at the first
// pixel where the boundary meets it, so no sum takes in a pixel that the polygon does not touch.
#pragma once

#include <vector>

#include "base/team.hpp"
#include "cells/polygon.hpp"
#include "integration/cell_sums.hpp"
#include "integration/pixel_lines.hpp"

namespace geomot {

struct Image {
  static constexpr bool kFillsBox = true;
  class Integrator;

  Vec<2> lower;
  Vec<2> pixel_size;
  std::int64_t shape[2];
  PixelLines columns;

  // `values[ix, iy]` in C order. They must outlive this.
  Image(const double* values, const std::int64_t* size, const Bounds<2>& box)
      : lower(box.lower),
        pixel_size(Vec<2>::generate([&](int k) { return (box.upper[k] - lower[k]) / size[k]; })),
        shape{size[0], size[1]},
        columns(values, size[0], size[1]) {}
};

class Image::Integrator {
 public:
  explicit Integrator(const Image& image) : image_(image) {}

  void integrate(const Polygon<2>& cell, const Vec<2>& anchor, CellSums<2>& sums, Team&) {
    if (cell.empty()) return;
    const Vec<2>& size = image_.pixel_size;
    const auto in_pixels = [&](const Vec<2>& x) {
      return Vec<2>{{x[0] / size[0], x[1] / size[1]}};
    };

    // Work in pixel units, from the corner of a pixel at the cell's lower left.
    const Bounds<2> box = cell.vertices().bounds();
    const Vec<2> offset = in_pixels(anchor - image_.lower);
    const Vec<2> corner =
        Vec<2>::generate([&](int k) { return std::floor(offset[k] + box.lower[k] / size[k]) - 1; });
    const Vec<2> anchor_at = offset - corner;
    for (int k = 0; k < 2; ++k) origin_[k] = static_cast<std::int64_t>(corner[k]);
    columns_.assign(static_cast<std::size_t>((box.upper[0] - box.lower[0]) / size[0]) + 4, {});
    totals_ = {};

    cell.vertices().for_each([&](int vertex) {
      const Vec<2> from = cell.vertices()[vertex];
      const Vec<2> to = cell.vertices()[cell.next(vertex)];
      const Vec<2> a = in_pixels(from) + anchor_at;
      const Vec<2> b = in_pixels(to) + anchor_at;
      const double density = sums.wants_moments ? walk<true>(a, b) : walk<false>(a, b);
      sums.face_masses[cell.face_after(vertex)] += density * norm(to - from);
    });

    const Vec<2> first = {{size[0] * totals_.first[0], size[1] * totals_.first[1]}};
    const double second = dot(totals_.second, {{size[0] * size[0], size[1] * size[1]}});
    const Vec<2> shift = {{-size[0] * anchor_at[0], -size[1] * anchor_at[1]}};
    sums.moments.add(size[0] * size[1], Moments<2>{totals_.mass, first, second}.translated(shift));
  }

 private:
  struct Column {
    bool met = false;
    std::int64_t pixel = 0;  // `below` reaches up to the start of this one.
    LineSums below;
  };
  struct Totals {
    double mass = 0;
    Vec<2> first = {{0, 0}};
    Vec<2> second = {{0, 0}};
  };

  // Adds one side's share to the totals, and returns the mean density along it.
  template <bool kMoments>
  double walk(const Vec<2>& from, const Vec<2>& to) {
    const Vec<2> side = to - from;
    AxisWalk x(from[0], to[0], -side[1], 16 * kEpsilon * image_.shape[0]);
    AxisWalk y(from[1], to[1], side[0], 16 * kEpsilon * image_.shape[1]);
    double mean = 0;
    double start = 0;
    while (true) {
      const double stop = lesser(lesser(x.next_crossing, y.next_crossing), 1);
      const std::int64_t line = wrapped(origin_[0] + x.pixel, image_.shape[0]);
      const double density = image_.columns.value(line, origin_[1] + y.pixel);
      const LineSums& below = reach<kMoments>(columns_[x.pixel], line, y.pixel);
      const Vec<2> middle = from + 0.5 * (start + stop) * side;
      add_piece<kMoments>(middle, (stop - start) * side, y.pixel, density, below);
      mean += (stop - start) * density;
      if (stop == 1) return mean;
      (x.next_crossing < y.next_crossing ? x : y).advance();
      start = stop;
    }
  }

  template <bool kMoments>
  const LineSums& reach(Column& column, std::int64_t line, std::int64_t pixel) const {
    const std::int64_t base = origin_[1];
    if (column.met) {
      image_.columns.add_run<kMoments>(line, base + column.pixel, base + pixel, base, column.below);
    }
    column.met = true;
    column.pixel = pixel;
    return column.below;
  }

  // The primitives are cubic along a piece of a side, so two Gauss points integrate them exactly.
  template <bool kMoments>
  void add_piece(const Vec<2>& middle, const Vec<2>& piece, double floor, double density,
                 const LineSums& below) {
    if constexpr (!kMoments) {
      totals_.mass -= piece[0] * (below.m0 + density * (middle[1] - floor));
      return;
    }
    constexpr double kGauss = 0.28867513459481288;  // 1 / sqrt(12)
    for (const double offset : {-kGauss, kGauss}) {
      const Vec<2> at = middle + offset * piece;
      LineSums primitive = below;
      primitive.add(1, LineSums::constant(density, at[1] - floor), floor);
      const double weight = -0.5 * piece[0];
      totals_.mass += weight * primitive.m0;
      totals_.first += weight * Vec<2>{{at[0] * primitive.m0, primitive.m1}};
      totals_.second += weight * Vec<2>{{at[0] * at[0] * primitive.m0, primitive.m2}};
    }
  }

  const Image& image_;
  std::int64_t origin_[2];
  std::vector<Column> columns_;
  Totals totals_;
};

}  // namespace geomot
