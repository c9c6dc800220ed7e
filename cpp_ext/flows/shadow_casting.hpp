// Finds the nodes that a node sees on a plane, by shadow casting.
#pragma once

#include <vector>

#include "base/team.hpp"
#include "flows/lattice.hpp"

namespace geomot {

// Sweeps each quarter of the plane away from the eye, half a pixel at a time, and keeps the closed
// intervals of slopes that are still lit. Equal fractions round alike, so slopes compare exactly.
//
// An interval that shrinks to one ray is dropped. That ray either passes between two pixels that
// touch only at a corner, or has met a reflex corner, whose own sweep carries it on.
class ShadowCaster {
 public:
  using Triple = Lattice::Triple;

  ShadowCaster(const Lattice& lattice, Team& team) : lattice_(lattice), team_(team) {}

  // Calls `visit(node, offset)`. An open pixel casts a shadow too if `is_opaque(pixel, offset)`.
  template <class Opaque, class Visit>
  void sweep(const Triple& eye, Opaque is_opaque, Visit visit) {
    // A shortest path enters no pixel twice, however often it winds round a periodic axis.
    const std::int64_t deepest = 2 * std::int64_t{lattice_.pixel_count()};
    eye_ = eye;
    for (const int axis : {0, 1}) {
      for (const int sign : {-1, 1}) {
        axis_ = axis;
        sign_ = sign;
        lit_.assign(1, {-1.0, 1.0});
        for (depth_ = 1; !lit_.empty() && depth_ <= deepest; ++depth_) {
          team_.poll_every(kColumnsPerPoll, ++columns_);
          advance(is_opaque, visit);
        }
      }
    }
  }

 private:
  static constexpr std::size_t kColumnsPerPoll = 4096;

  struct Slopes {
    double low, high;
  };

  Triple offset_to(int depth, int across) const {
    return axis_ == 0 ? Triple{sign_ * depth, across, 0} : Triple{across, sign_ * depth, 0};
  }

  // The greatest whole number up to `across` at which a coordinate has this parity.
  int at_most(double across, int parity) const {
    const int whole = static_cast<int>(std::floor(across));
    return whole - ((eye_[1 - axis_] + whole + parity) & 1);
  }

  // Whether all these rays have gone right round a periodic axis within one row of pixels.
  bool has_lapped(const Slopes& slopes) const {
    const double lap = 2.0 * (lattice_.pixels_along(axis_) + 2);
    return depth_ > 2 * lap && lap * greater(-slopes.low, slopes.high) <= 1;
  }

  template <class Opaque, class Visit>
  void advance(Opaque& is_opaque, Visit& visit) {
    const bool at_centres = (eye_[axis_] + depth_) & 1;
    remaining_.clear();
    for (const Slopes& slopes : lit_) shade(slopes, at_centres ? depth_ : depth_ - 1, is_opaque);
    lit_.clear();
    for (const Slopes& slopes : remaining_) {
      const bool is_wide = slopes.low < slopes.high;
      if (is_wide && !has_lapped(slopes)) lit_.push_back(slopes);
      // The corner that narrows an interval to one ray is itself in sight.
      if (is_wide || !at_centres) visit_column(slopes, at_centres, visit);
    }
  }

  // Takes from an interval the shadows of the half column of pixels that ends at this depth.
  template <class Opaque>
  void shade(Slopes slopes, int centre_depth, Opaque& is_opaque) {
    const double near = greater(depth_ - 1, kEpsilon);
    const double far = depth_;
    const double last = greater(slopes.high * near, slopes.high * far) + 1;
    const int first = at_most(lesser(slopes.low * near, slopes.low * far) + 0.5, 1);
    for (int across = first; across <= last && slopes.low <= slopes.high; across += 2) {
      const Triple offset = offset_to(centre_depth, across);
      const std::int32_t pixel = lattice_.node_at(Lattice::moved(eye_, offset));
      if (pixel != Lattice::kNone && !is_opaque(pixel, offset)) continue;
      const double from = (across - 1) / (across - 1 < 0 ? near : far);
      const double to = (across + 1) / (across + 1 > 0 ? near : far);
      if (from >= slopes.low) remaining_.push_back({slopes.low, lesser(from, slopes.high)});
      slopes.low = from < slopes.high ? greater(slopes.low, to) : kInfinity;
    }
    if (slopes.low <= slopes.high) remaining_.push_back(slopes);
  }

  template <class Visit>
  void visit_column(const Slopes& slopes, int parity, Visit& visit) const {
    const double depth = depth_;
    int first = at_most(slopes.low * depth, parity);
    if (first / depth < slopes.low) first += 2;
    int last = at_most(slopes.high * depth + 0.5, parity);
    if (last / depth > slopes.high) last -= 2;
    for (int across = first; across <= last; across += 2) {
      const Triple offset = offset_to(depth_, across);
      const std::int32_t node = lattice_.node_at(Lattice::moved(eye_, offset));
      if (node != Lattice::kNone) visit(node, offset);
    }
  }

  const Lattice& lattice_;
  Team& team_;
  Triple eye_ = {};
  int axis_ = 0;
  int sign_ = 1;
  int depth_ = 0;
  std::size_t columns_ = 0;
  std::vector<Slopes> lit_, remaining_;
};

}  // namespace geomot
