// Finds the segments of a lattice along which a potential falls by about their length, or more.
#pragma once

#include <span>
#include <vector>

#include "flows/shadow_casting.hpp"

namespace geomot {

// With a stencil, a path between nodes of a plane can be replaced by arcs whose directions stay in
// one cone of the stencil: step along a ray of the cone, or by the corner that is in its way. So a
// slope of at most 1 on the arcs bounds the slope along all paths by the stencil's stretch.
class LatticePricing {
 public:
  using Triple = Lattice::Triple;

  struct Segment {
    std::int32_t tail, head;
    Triple offset;
  };

  struct Found {
    std::vector<Segment> segments;
    double steepest = 1;  // No arc of the graph has a greater slope.
  };

  // Centres look along the offsets of `stencil`, or everywhere if it is empty. Corners look
  // everywhere on a plane, and only nearby among voxels.
  // Arcs of the stencil are wanted once their slope passes `least_slope`, which it did not under
  // the `previous` potential, so that the simplex has them before they are violated.
  // A centre's offsets are multiplied by its stride, and a node whose stride is 0 has no arcs.
  LatticePricing(const Lattice& lattice, std::span<const Triple> stencil,
                 std::span<const std::int32_t> strides, std::span<const double> potential,
                 std::span<const double> previous, double least_slope)
      : lattice_(lattice),
        stencil_(stencil),
        strides_(strides),
        potential_(potential),
        previous_(previous),
        least_slope_(least_slope),
        margin_(kMarginInDiagonals * std::sqrt(lattice.squared_length({2, 2, 0}))) {
    for (const Triple& offset : stencil) {
      lengths_.push_back(std::sqrt(lattice.squared_length(offset)));
    }
  }

  void price(std::int32_t node, ShadowCaster& caster, Found& found) const {
    if (lattice_.is_masked(node) || strides_[node] == 0) return;
    if (node < lattice_.pixel_count() && !stencil_.empty()) {
      look_along_stencil(node, found);
    } else if (lattice_.is_plane()) {
      for (const int sign : {kDownhill, -kDownhill}) look_around(node, sign, caster, found);
    } else {
      look_nearby(node, found);
    }
  }

 private:
  static constexpr int kDownhill = 1;
  static constexpr double kTightSlope = 1 + 1e-11;  // Rounding gives basic arcs up to this one.
  // A detour by a pixel's centre adds at most its diagonal, or a little more along a stencil.
  static constexpr double kMarginInDiagonals = 1.1;
  static constexpr int kNearby = 5;  // Half voxels.

  void consider(const Segment& arc, double length, Found& found) const {
    const double drop = potential_[arc.tail] - potential_[arc.head];
    const double least_drop = least_slope_ * length;
    if (drop <= least_drop) return;
    const bool is_new = previous_[arc.tail] - previous_[arc.head] <= least_drop;
    if (!is_new && drop <= length) return;
    if (!lattice_.sees(lattice_.position(arc.tail), arc.offset)) return;
    found.steepest = greater(found.steepest, drop / length);
    if (is_new || drop > kTightSlope * length) found.segments.push_back(arc);
  }

  void look_along_stencil(std::int32_t node, Found& found) const {
    const Triple from = lattice_.position(node);
    const std::int32_t stride = strides_[node];
    for (std::size_t k = 0; k < stencil_.size(); ++k) {
      const Triple offset = {stride * stencil_[k][0], stride * stencil_[k][1],
                             stride * stencil_[k][2]};
      const std::int32_t other = lattice_.node_at(Lattice::moved(from, offset));
      if (other == Lattice::kNone || strides_[other] == 0) continue;
      consider({node, other, offset}, stride * lengths_[k], found);
    }
  }

  void look_nearby(std::int32_t corner, Found& found) const {
    constexpr int kSide = 2 * kNearby + 1;
    const Triple from = lattice_.position(corner);
    for (int k = 0; k < kSide * kSide * kSide; ++k) {
      const Triple offset = {k / kSide / kSide - kNearby, k / kSide % kSide - kNearby,
                             k % kSide - kNearby};
      const std::int32_t other = lattice_.node_at(Lattice::moved(from, offset));
      if (other == Lattice::kNone || other >= corner) continue;  // Each pair is met once.
      const double length = std::sqrt(lattice_.squared_length(offset));
      consider({corner, other, offset}, length, found);
      consider({other, corner, Lattice::reversed(offset)}, length, found);
    }
  }

  // A pixel whose arc has more slack than a detour by its centre costs shields all behind it: an
  // arc to there is less steep than the shorter one from that centre. So only a beam stays lit.
  //
  // A centre gives each arc that is its most violated so far. A corner, where many paths meet,
  // gives all that are violated.
  void look_around(std::int32_t node, int sign, ShadowCaster& caster, Found& found) const {
    const auto drop_to = [&](std::int32_t other) {
      return greater(sign * (potential_[node] - potential_[other]), 0);
    };
    const auto shields = [&](std::int32_t pixel, const Triple& offset) {
      const double reach = drop_to(pixel) + margin_;
      return reach * reach < lattice_.squared_length(offset);
    };
    const bool wants_all = node >= lattice_.pixel_count();
    double best_gain = 0;
    caster.sweep(lattice_.position(node), shields, [&](std::int32_t other, const Triple& offset) {
      if (strides_[other] == 0) return;
      const double drop = drop_to(other);
      if (drop * drop <= lattice_.squared_length(offset)) return;
      const double length = std::sqrt(lattice_.squared_length(offset));
      found.steepest = greater(found.steepest, drop / length);
      if (!wants_all) {
        if (drop - length <= best_gain) return;
        best_gain = drop - length;
      }
      found.segments.push_back(sign == kDownhill ? Segment{node, other, offset}
                                                 : Segment{other, node, Lattice::reversed(offset)});
    });
  }

  const Lattice& lattice_;
  std::span<const Triple> stencil_;
  std::span<const std::int32_t> strides_;
  std::span<const double> potential_, previous_;
  double least_slope_;
  double margin_;
  std::vector<double> lengths_;
};

}  // namespace geomot
