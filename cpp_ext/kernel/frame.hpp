// Weighted sites, the box or flat torus that their cells tile, and the bisector of two sites.
//
// The power of a site `p` of weight `w` at `x` is |x - p|² - w. Its Laguerre cell is where no other
// site has less, and the cells form the power diagram (Aurenhammer, 1987).
#pragma once

#include <cstdint>

#include "kernel/vertices.hpp"

namespace geomot {

// A site `p` has an *anchor* `a`, the nearest point of the frame, and its cell is built relative to
// that. Its `potential` is its weight less |p - a|², or minus its power at the anchor. Inside the
// frame, potential and weight are the same. Far outside, the potential stays small, while the
// weight is the square of the distance and would round away the differences that place the cell.
template <int D>
struct Site {
  Vec<D> point;
  double potential;  // Minus infinity takes the site out of the diagram.

  bool absent() const { return potential == -kInfinity; }
};

// A reference to one periodic image of a site, such as a cell has to each of its neighbours. Shifts
// by `s[k]` periods are packed as the sum of `s[k] * 16^k`, so that images add and negate as
// integers, and image 0 is the site itself.
struct Link {
  std::int32_t site;
  std::int32_t image;

  friend bool operator==(const Link&, const Link&) = default;
};

// The image that is one period along an axis.
inline constexpr int image_unit(int axis) { return 1 << (4 * axis); }

// The periods along an axis in an image, from -8 to 7. Adding 8 to each digit undoes the borrows.
inline constexpr int image_steps(int image, int axis) {
  return (((image + 0x888) >> (4 * axis)) & 0xF) - 8;
}

// A site with its anchor, which is the origin of its cell's coordinates.
template <int D>
struct AnchoredSite : Site<D> {
  Vec<D> anchor;
};

template <int D>
struct Frame {
  static constexpr int kMaxReach = 3;  // Enough for a reduced lattice basis in three dimensions.

  Bounds<D> walls;     // Infinite along periodic axes.
  Vec<D> periods[D];   // Zero where there are walls.
  Vec<D> duals[D];     // `dot(duals[k], x)` counts the periods along axis `k` in `x`.
  int reach[D];        // No cell meets an image more periods away than this.
  Vec<D> half_widths;  // Along periodic axes, more than any cell extends from its site.
  Vec<D> rounding;     // The error to expect in each coordinate of a vertex.
  double volume;

  bool is_periodic(int axis) const { return reach[axis] > 0; }

  bool is_periodic() const { return reach[0] + reach[1] + reach[D - 1] > 0; }

  // Whether an image is within `reach` along every axis.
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
        for (int x = -reach[0]; x <= reach[0]; ++x) {
          visit(x + y * image_unit(1) + z * image_unit(2));
        }
      }
    }
  }

  Vec<D> shift(int image) const {
    auto sum = Vec<D>::filled(0);
    for (int k = 0; k < D; ++k) sum += image_steps(image, k) * periods[k];
    return sum;
  }

  AnchoredSite<D> anchored(const Site<D>& site) const {
    return {site, walls.nearest_to(site.point)};
  }

  // A box that holds the cell, relative to its anchor.
  Bounds<D> start_box(const AnchoredSite<D>& owner) const {
    return {greater(walls.lower - owner.anchor, -half_widths),
            lesser(walls.upper - owner.anchor, half_widths)};
  }

  // The half-space where `owner` has no more power than an image of `other`, relative to the
  // owner's anchor. The normal is the vector between the two sites. `step` receives that between
  // their anchors.
  HalfSpace<D> bisector(const AnchoredSite<D>& owner, const Site<D>& other, int image,
                        Vec<D>& step) const {
    const Vec<D> anchor = walls.nearest_to(other.point);
    Vec<D> normal = other.point - owner.point;
    step = anchor - owner.anchor;
    if (image != 0) {
      const Vec<D> moved = shift(image);
      normal += moved;
      step += moved;
    }
    // The power of `other` at the owner's anchor is this, less its potential.
    const double squared_distance_gain = dot(step, step + 2.0 * (other.point - anchor));
    const double offset = 0.5 * (squared_distance_gain + (owner.potential - other.potential));
    return {normal, offset, tolerance(normal)};
  }

  HalfSpace<D> bisector(const AnchoredSite<D>& owner, const Site<D>& other, int image) const {
    Vec<D> step;
    return bisector(owner, other, image, step);
  }

  // The power of a site at `origin + offset`. Differences of powers are better had from `bisector`.
  double power(const Site<D>& site, const Vec<D>& origin, const Vec<D>& offset) const {
    const Vec<D> anchor = walls.nearest_to(site.point);
    const Vec<D> x = (origin - anchor) + offset;
    return dot(x, x - 2.0 * (site.point - anchor)) - site.potential;
  }

  // The rounding error of `dot(normal, vertex)`.
  double tolerance(const Vec<D>& normal) const { return dot(absolute(normal), rounding); }
};

}  // namespace geomot
