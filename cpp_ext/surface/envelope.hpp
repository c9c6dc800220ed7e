// The Laguerre cells in one triangle, as the lower envelope of their sites' powers.
//
// The borders form a planar graph, each component of which reaches the triangle's sides. So a walk
// round the sides finds where they enter, and a ray along each finds the vertex where it ends. That
// is right in general position, which is checked at every vertex: no site but those that meet there
// may come within a margin of the least power.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "kernel/vec.hpp"

namespace geomot {

// Points are in barycentric coordinates, and sites are numbered in the order that they were added.
class Envelope {
 public:
  static constexpr int kMaxSites = 64;
  static constexpr int kMaxSegments = 3 * kMaxSites;  // By Euler's formula.
  static constexpr Vec<2> kCorners[3] = {{{0, 0}}, {{1, 0}}, {{0, 1}}};

  // A side of a piece, which lies to its left.
  struct Segment {
    Vec<2> from;
    Vec<2> to;
    int left;
    int right;  // Only on a border.
    bool is_closed;
  };

  void clear() { sites_ = 0; }

  void add_site(double power_at_origin, const Vec<2>& gradient) {
    powers_[sites_] = power_at_origin;
    slopes_[0][sites_] = gradient[0];
    slopes_[1][sites_] = gradient[1];
    ++sites_;
  }

  // `owners` have the least power at the corners, each by over `margin`. Returns false if the sites
  // are not in general position.
  bool trace(const std::array<int, 3>& owners, double margin) {
    margin_ = margin;
    // A vector load has to wait for the stores of `add_site`, so few sites are faster one by one.
    constexpr int kFewSites = 3;
    padded_size_ = sites_ <= kFewSites ? sites_ : (sites_ + kLanes - 1) / kLanes * kLanes;
    for (int k = 0; k < kLanes; ++k) powers_[sites_ + k] = kNeverLeast;
    border_count_ = 0;
    rim_count_ = 0;
    for (int side = 0; side < 3; ++side) {
      const int next = (side + 1) % 3;
      if (!walk_side(kCorners[side], kCorners[next], owners[side], owners[next])) return false;
    }
    for (int k = 0; k < border_count_; ++k) {
      if (!borders_[k].is_closed && !follow(borders_[k])) return false;
    }
    return true;
  }

  // These two are valid after a `trace` that succeeded.
  std::span<const Segment> borders() const { return std::span(borders_).first(border_count_); }
  // The parts of the triangle's sides.
  std::span<const Segment> rim() const { return std::span(rim_).first(rim_count_); }

 private:
  static constexpr int kLanes = 8;  // The doubles in an AVX-512 register.
  static constexpr double kNeverLeast = 1e300;

  struct Hit {
    int site;
    Vec<2> point;
  };

  double rise(int k, const Vec<2>& step) const {
    return slopes_[0][k] * step[0] + slopes_[1][k] * step[1];
  }
  double power(int k, const Vec<2>& x) const { return powers_[k] + rise(k, x); }

  // Whether exactly `count` sites, `own` among them, come within the margin of its power.
  bool is_vertex_of(int count, int own, const Vec<2>& x) const {
    if (count == sites_) return true;  // The caller has made those tie.
    const double limit = power(own, x) + margin_;
    std::int64_t near = 0;
#pragma GCC unroll 1
    for (int k = 0; k < padded_size_; ++k) near += power(k, x) <= limit;
    return near == count;
  }

  // The first site to overtake `own` along a ray, of those that do not tie with it at the start.
  bool shoot(int own, const Vec<2>& start, const Vec<2>& direction, Hit& hit) const {
    const double own_power = power(own, start);
    const double own_rise = rise(own, direction);
    // Positive doubles order as their bits do, and the last bits are free for the site's index.
    constexpr std::int64_t kIndexMask = kMaxSites - 1;
    std::int64_t best_key = 0;
#pragma GCC unroll 1
    for (std::int64_t k = 0; k < padded_size_; ++k) {
      const double gap = power(k, start) - own_power;
      const double gain = own_rise - rise(k, direction);
      const auto closeness = std::bit_cast<std::int64_t>(gain / gap);
      const std::int64_t counts = -static_cast<std::int64_t>(gap > margin_);
      best_key = std::max(best_key, ((closeness & ~kIndexMask) | k) & counts);
    }
    hit.site = static_cast<int>(best_key & kIndexMask);
    if (best_key <= kIndexMask || hit.site >= sites_) return false;
    hit.point = overtaking(own, hit.site, start, direction);
    return true;
  }

  Vec<2> overtaking(int own, int other, const Vec<2>& start, const Vec<2>& direction) const {
    const double gap = power(other, start) - power(own, start);
    return start + gap / (rise(own, direction) - rise(other, direction)) * direction;
  }

  bool walk_side(Vec<2> from, const Vec<2>& end, int own, int last) {
    const Vec<2> direction = end - from;
    while (own != last) {
      // Most sides cross one border at most.
      Hit hit{last, overtaking(own, last, from, direction)};
      if (!is_vertex_of(2, own, hit.point)) {
        if (!shoot(own, from, direction, hit) || !is_vertex_of(2, own, hit.point)) return false;
      }
      const bool is_on_side = dot(hit.point - from, end - hit.point) > 0;
      if (!is_on_side || !start_border(own, hit.site, hit.point)) return false;
      if (rim_count_ == kMaxSegments) return false;
      rim_[rim_count_++] = {from, hit.point, own};
      from = hit.point;
      own = hit.site;
    }
    rim_[rim_count_++] = {from, end, own};
    return rim_count_ < kMaxSegments;
  }

  // Finds the vertex where a border ends, and starts the other two that meet there.
  bool follow(Segment& border) {
    const int left = border.left;
    const int right = border.right;
    const Vec<2> direction{
        {slopes_[1][right] - slopes_[1][left], slopes_[0][left] - slopes_[0][right]}};
    Hit hit;
    if (!shoot(left, border.from, direction, hit)) return false;
    const Vec<2>& x = hit.point;
    const bool is_inside = x[0] > 0 && x[1] > 0 && x[0] + x[1] < 1;
    border.to = x;
    border.is_closed = true;
    return is_inside && is_vertex_of(3, left, x) && start_border(left, hit.site, x) &&
           start_border(hit.site, right, x);
  }

  // If the border was started from its other end, it ends here. So all pieces that meet in a vertex
  // have the same point for it.
  bool start_border(int left, int right, const Vec<2>& point) {
    const int place = places_[right][left];
    Segment& opposite = borders_[place];
    if (place < border_count_ && opposite.left == right && opposite.right == left) {
      opposite.to = point;
      return !std::exchange(opposite.is_closed, true);
    }
    if (border_count_ == kMaxSegments) return false;
    places_[left][right] = static_cast<std::uint8_t>(border_count_);
    borders_[border_count_++] = {point, point, left, right, false};
    return true;
  }

  alignas(64) double powers_[kMaxSites + kLanes] = {};
  alignas(64) double slopes_[2][kMaxSites + kLanes] = {};
  int sites_ = 0;
  int padded_size_ = 0;
  double margin_ = 0;

  std::array<Segment, kMaxSegments> borders_{};
  std::array<Segment, kMaxSegments + 1> rim_{};
  int border_count_ = 0;
  int rim_count_ = 0;
  std::uint8_t places_[kMaxSites][kMaxSites] = {};  // In `borders_`, by their left and right sites.
};

}  // namespace geomot
