// Parallel slabs that hold all that an enclosure has of a box. They are thin if the walls are flat.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "integration/enclosure.hpp"
#include "walls/clipped_wall.hpp"

namespace geomot {

// The points with a height from `low` to `high`. Without walls, all that are in the box are inside.
struct Slab {
  double low;
  double high;
  bool has_walls;
};

template <int D>
struct Strata {
  Bounds<D> box;
  int axis;       // A slab lies over the box along this axis, and may stick out of it.
  Vec<D> normal;  // It is 1 along the axis.
  std::vector<Slab> slabs;

  double height(const Vec<D>& x) const { return dot(normal, x - box.lower); }

  double volume(const Slab& slab) const {
    double product = slab.high - slab.low;
    for (int k = 0; k < D; ++k) product *= k == axis ? 1 : box.upper[k] - box.lower[k];
    return product;
  }

  double volume(bool has_walls) const {
    double sum = 0;
    for (const Slab& slab : slabs) sum += slab.has_walls == has_walls ? volume(slab) : 0;
    return sum;
  }

  // One slab that is the box.
  void cover(const Bounds<D>& whole, bool has_walls) {
    box = whole;
    axis = 0;
    normal = {{1}};
    slabs.assign({{0, box.upper[0] - box.lower[0], has_walls}});
  }

  // Slabs round the walls of a box, which are all that come within `margin` of it.
  void cover_walls(const Enclosure<D>& enclosure, const Bounds<D>& whole,
                   std::span<const std::int32_t> walls, const Vec<D>& margin) {
    cover(whole, true);
    Vec<D> sum = Vec<D>::filled(0);
    for (const std::int32_t number : walls) {
      const Vec<D> own = Enclosure<D>::normal(enclosure.walls[number].corners);
      sum += dot(own, sum) < 0 ? -own : own;
    }
    if (sum == Vec<D>::filled(0)) return;
    axis = Bounds<D>{Vec<D>::filled(0), absolute(sum)}.longest_axis();
    normal = Vec<D>::generate([&](int k) { return sum[k] / sum[axis]; });

    slabs.clear();
    const double rounding = dot(absolute(normal), margin);
    for (const std::int32_t number : walls) {
      const ClippedWall<D> part(enclosure.walls[number].corners, widened(box, margin));
      Slab slab{kInfinity, -kInfinity, true};
      for (const Vec<D>& corner : part.corners()) {
        slab.low = lesser(slab.low, height(corner) - rounding);
        slab.high = greater(slab.high, height(corner) + rounding);
      }
      if (!part.corners().empty()) slabs.push_back(slab);
    }
    merge_overlaps();
  }

  // Adds the gaps between the slabs that are inside. In the box each is convex and has no wall, so
  // one point tells. The diagonal from the lowest corner to the highest passes through them all.
  template <class IsInside>
  void fill_gaps(IsInside is_inside) {
    const Vec<D> bottom =
        Vec<D>::generate([&](int k) { return (normal[k] > 0 ? box.lower : box.upper)[k]; });
    const Vec<D> top =
        Vec<D>::generate([&](int k) { return (normal[k] > 0 ? box.upper : box.lower)[k]; });
    const std::size_t count = slabs.size();
    for (std::size_t k = 0; k <= count; ++k) {
      const double low = greater(k > 0 ? slabs[k - 1].high : -kInfinity, height(bottom));
      const double high = lesser(k < count ? slabs[k].low : kInfinity, height(top));
      const double along = (0.5 * (low + high) - height(bottom)) / (height(top) - height(bottom));
      if (low < high && is_inside(bottom + along * (top - bottom)))
        slabs.push_back({low, high, false});
    }
  }

 private:
  void merge_overlaps() {
    std::ranges::sort(slabs, {}, &Slab::low);
    std::size_t count = 0;
    for (const Slab slab : slabs) {
      if (count > 0 && slab.low <= slabs[count - 1].high) {
        slabs[count - 1].high = greater(slabs[count - 1].high, slab.high);
      } else {
        slabs[count++] = slab;
      }
    }
    slabs.resize(count);
  }
};

}  // namespace geomot
