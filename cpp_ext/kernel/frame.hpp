// The box or torus in which sites compete, and the bisector of two sites.
#pragma once

#include <cstdint>

#include "kernel/vertices.hpp"

namespace geomot {

// A site `p` has an *anchor* `a`, the nearest point of the box, and its cell is built relative to
// that. Its `level` is its weight less |p - a|², or minus its power at the anchor. Inside the box
// the two are the same. Far outside, the level stays small while the weight is the square of the
// distance, and would round away the differences that place the cell.
template <int D>
struct Site {
  Vec<D> point;
  double level;  // Minus infinity takes the site out of the diagram.

  bool absent() const { return level == -kInfinity; }
};

// A periodic copy of a site. Shifts by `s[k]` periods are packed as the sum of `s[k] * 16^k`, so
// that images add and negate as integers.
struct Link {
  std::int32_t site;
  std::int32_t image;

  friend bool operator==(const Link&, const Link&) = default;
};

inline constexpr int image_unit(int axis) { return 1 << 4 * axis; }
inline constexpr int image_steps(int image, int axis) {
  return ((image + 0x888) >> 4 * axis & 15) - 8;
}

// A site as the origin of a cell.
template <int D>
struct Centre : Site<D> {
  Vec<D> anchor;
};

template <int D>
struct Frame {
  Bounds<D> walls;     // Infinite along periodic axes.
  Vec<D> periods[D];   // Zero where there are walls.
  Vec<D> duals[D];     // `dot(duals[k], x)` counts the periods along axis `k` in `x`.
  int reach[D];        // No cell meets an image more periods away than this.
  Vec<D> half_widths;  // Along periodic axes, more than any cell extends from its site.
  Vec<D> rounding;     // The error to expect in each coordinate of a vertex.
  double volume;

  bool is_periodic(int axis) const { return reach[axis] > 0; }

  bool is_periodic() const { return reach[0] + reach[1] + reach[D - 1] > 0; }

  bool reaches(int image) const {
    bool near = true;
    for (int k = 0; k < D; ++k) {
      near &= image_steps(image, k) * image_steps(image, k) <= reach[k] * reach[k];
    }
    return near;
  }

  template <class Visit>
  void for_each_image(Visit visit) const {
    const int depth = D == 3 ? reach[D - 1] : 0;
    for (int z = -depth; z <= depth; ++z) {
      for (int y = -reach[1]; y <= reach[1]; ++y) {
        for (int x = -reach[0]; x <= reach[0]; ++x)
          visit(x + y * image_unit(1) + z * image_unit(2));
      }
    }
  }

  Vec<D> shift(int image) const {
    auto sum = Vec<D>::filled(0);
    for (int k = 0; k < D; ++k) sum += image_steps(image, k) * periods[k];
    return sum;
  }

  Centre<D> centre(const Site<D>& site) const { return {site, walls.nearest_to(site.point)}; }

  // A box that holds the cell, relative to its anchor.
  Bounds<D> start_box(const Centre<D>& centre) const {
    return {greater(walls.lower - centre.anchor, -half_widths),
            lesser(walls.upper - centre.anchor, half_widths)};
  }

  // Where `centre` has no more power than an image of `other`, relative to the centre's anchor.
  // The normal is the vector between the two sites. `step` is the vector between their anchors.
  HalfSpace<D> bisector(const Centre<D>& centre, const Site<D>& other, int image,
                        Vec<D>& step) const {
    const Vec<D> anchor = walls.nearest_to(other.point);
    Vec<D> normal = other.point - centre.point;
    step = anchor - centre.anchor;
    if (image != 0) {
      const Vec<D> moved = shift(image);
      normal += moved;
      step += moved;
    }
    const double distances = dot(step, step + 2.0 * (other.point - anchor));
    return {normal, 0.5 * (distances + (centre.level - other.level)), tolerance(normal)};
  }

  HalfSpace<D> bisector(const Centre<D>& centre, const Site<D>& other, int image) const {
    Vec<D> step;
    return bisector(centre, other, image, step);
  }

  // The power of a site at `origin + offset`. Differences of powers are better had from `bisector`.
  double power(const Site<D>& site, const Vec<D>& origin, const Vec<D>& offset) const {
    const Vec<D> anchor = walls.nearest_to(site.point);
    const Vec<D> x = (origin - anchor) + offset;
    return dot(x, x - 2.0 * (site.point - anchor)) - site.level;
  }

  double tolerance(const Vec<D>& normal) const { return dot(absolute(normal), rounding); }
};

}  // namespace geomot
