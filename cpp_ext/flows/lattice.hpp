// The centres of open pixels and the reflex corners of a mask, and the segments between them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/team.hpp"
#include "kernel/vec.hpp"

namespace geomot {

// A grid of three axes, of which the last ones may have a single pixel.
//
// Points and offsets count half pixels, so that centres have odd coordinates. The nodes are the
// pixels in C order and then the reflex corners: the midpoints of the voxels' edges that touch
// exactly one masked voxel. On a plane those are corners of pixels, and geodesics bend only there.
class Lattice {
 public:
  using Triple = std::array<std::int32_t, 3>;
  static constexpr std::int32_t kNone = -1;

  Lattice(Triple shape, Vec<3> steps, std::array<bool, 3> periodic, std::span<const bool> open,
          Team& team)
      : shape_(shape),
        half_steps_(0.5 * steps),
        periodic_(periodic),
        open_(open.begin(), open.end()) {
    if (std::ranges::find(open, false) != open.end()) find_corners(team);
  }

  std::int32_t pixels_along(int axis) const { return shape_[axis]; }
  bool is_plane() const { return shape_[2] == 1; }
  std::int32_t pixel_count() const { return static_cast<std::int32_t>(open_.size()); }
  std::int32_t node_count() const { return pixel_count() + std::ssize(corners_); }
  bool is_masked(std::int32_t node) const { return node < pixel_count() && !open_[node]; }

  double squared_length(const Triple& offset) const {
    return squared_norm(Vec<3>::generate([&](int k) { return offset[k] * half_steps_[k]; }));
  }

  static Triple moved(const Triple& point, const Triple& offset) {
    return {point[0] + offset[0], point[1] + offset[1], point[2] + offset[2]};
  }

  static Triple reversed(const Triple& offset) { return {-offset[0], -offset[1], -offset[2]}; }

  Triple position(std::int32_t node) const {
    if (node >= pixel_count()) return corners_[node - pixel_count()];
    const Triple pixel = pixel_of(node);
    return {2 * pixel[0] + 1, 2 * pixel[1] + 1, 2 * pixel[2] + 1};
  }

  // The number of an open pixel, or none if it is masked or beyond a wall.
  std::int32_t open_pixel(const Triple& pixel) const {
    const std::int32_t number = number_of(pixel);
    return number != kNone && open_[number] ? number : kNone;
  }

  std::int32_t node_at(const Triple& point) const {
    const Triple pixel = pixel_at(point);
    if (point[0] & point[1] & point[2] & 1) return open_pixel(pixel);
    const Triple is_odd = {point[0] & 1, point[1] & 1, point[2] & 1};
    if (corners_.empty() || is_odd[0] + is_odd[1] + is_odd[2] != 1) return kNone;
    const std::int32_t number = number_of(pixel);
    return number == kNone ? kNone : lowest_edges_[number][is_odd[1] + 2 * is_odd[2]];
  }

  template <int Bits>
  static bool is_on_side(std::int32_t coordinate) {
    return coordinate % (1 << Bits) == 0;
  }

  // Whether the segment between two nodes stays in open pixels. With more `Bits`, coordinates count
  // finer parts of a pixel, and the ends may be anywhere in open pixels or along reflex edges.
  template <int Bits = 1>
  bool sees(const Triple& from, const Triple& offset) const {
    return open_lane<Bits>(from, offset).has_value();
  }

  // Calls `cross(pixel, axis, sign)` for each side that mass on such a segment leaves a pixel by.
  template <class Cross>
  bool trace(const Triple& from, const Triple& offset, Cross cross) const {
    const std::optional<Triple> start = open_lane(from, offset);
    if (!start) return false;
    const Triple last = first_pixel(moved(*start, offset), reversed(offset));
    return step(home(from), first_pixel(*start, offset), cross) && walk(*start, offset, cross) &&
           step(last, home(moved(from, offset)), cross);
  }

 private:
  static constexpr std::size_t kPixelsPerPoll = 4096;

  template <int Bits = 1>
  static Triple pixel_at(const Triple& point) {
    return {point[0] >> Bits, point[1] >> Bits, point[2] >> Bits};
  }

  template <int Bits = 1>
  static Triple first_pixel(const Triple& from, const Triple& offset) {
    return pixel_at<Bits>(moved(from, {-(offset[0] < 0), -(offset[1] < 0), -(offset[2] < 0)}));
  }

  Triple pixel_of(std::int32_t number) const {
    return {number / (shape_[1] * shape_[2]), number / shape_[2] % shape_[1], number % shape_[2]};
  }

  std::int32_t number_of(const Triple& pixel) const {
    std::int32_t number = 0;
    for (int k = 0; k < 3; ++k) {
      std::int32_t index = pixel[k];
      if (index < 0 || index >= shape_[k]) [[unlikely]] {
        if (!periodic_[k]) return kNone;
        index = (index % shape_[k] + shape_[k]) % shape_[k];
      }
      number = number * shape_[k] + index;
    }
    return number;
  }

  // From the midpoint of an edge along this axis to the four centres round it.
  static std::array<Triple, 4> spokes(int axis) {
    std::array<Triple, 4> offsets = {};
    for (int k = 0; k < 4; ++k) {
      offsets[k][(axis + 1) % 3] = k & 1 ? 1 : -1;
      offsets[k][(axis + 2) % 3] = k & 2 ? 1 : -1;
    }
    return offsets;
  }

  bool is_closed_at(const Triple& centre) const { return open_pixel(pixel_at(centre)) == kNone; }

  // The pixel that holds the mass at a node. A corner's is opposite the masked pixel.
  Triple home(const Triple& point) const {
    if (point[0] & point[1] & point[2] & 1) return pixel_at(point);
    const auto offsets = spokes((point[1] & 1) + 2 * (point[2] & 1));
    const auto is_closed = [&](const Triple& spoke) { return is_closed_at(moved(point, spoke)); };
    return pixel_at(moved(point, reversed(*std::ranges::find_if(offsets, is_closed))));
  }

  void find_corners(Team& team) {
    lowest_edges_.assign(open_.size(), {kNone, kNone, kNone});
    for (std::int32_t pixel = 0; pixel < pixel_count(); ++pixel) {
      team.poll_every(kPixelsPerPoll, pixel);
      for (int axis = 0; axis < 3; ++axis) {
        const auto offsets = spokes(axis);
        const Triple point = moved(position(pixel), offsets[0]);
        int closed = 0;
        for (const Triple& spoke : offsets) closed += is_closed_at(moved(point, spoke));
        if (closed != 1) continue;
        lowest_edges_[pixel][axis] = node_count();
        corners_.push_back(point);
      }
    }
  }

  // The start of a parallel segment that is open, and runs through pixels where this one runs
  // between them.
  template <int Bits = 1>
  std::optional<Triple> open_lane(Triple from, const Triple& offset, int axis = 0) const {
    while (axis < 3 && (offset[axis] != 0 || !is_on_side<Bits>(from[axis]))) ++axis;
    if (axis == 3) {
      return walk<Bits>(from, offset, [](const Triple&, int, int) {}) ? std::optional(from)
                                                                      : std::nullopt;
    }
    ++from[axis];
    if (const auto start = open_lane<Bits>(from, offset, axis + 1)) return start;
    from[axis] -= 2;
    return open_lane<Bits>(from, offset, axis + 1);
  }

  // Goes to a pixel that touches this one, by sides between open pixels, if there is such a way.
  template <class Cross>
  bool step(const Triple& from, const Triple& to, Cross& cross) const {
    if (from == to) return true;
    if (open_pixel(to) == kNone) return false;
    for (int axis = 0; axis < 3; ++axis) {
      Triple before = to;
      before[axis] = from[axis];
      if (before != to && step(from, before, cross)) {
        cross(before, axis, to[axis] - from[axis]);
        return true;
      }
    }
    return false;
  }

  // Amanatides and Woo's traversal. Equal fractions round alike, so ties are exact.
  template <int Bits = 1, class Cross>
  bool walk(const Triple& from, const Triple& offset, Cross cross) const {
    constexpr int kSide = 1 << Bits;
    Triple pixel = first_pixel<Bits>(from, offset);
    if (open_pixel(pixel) == kNone) return false;
    Vec<3> to_side = Vec<3>::generate(
        [&](int k) { return 1.0 * std::abs(kSide * (pixel[k] + (offset[k] > 0)) - from[k]); });
    const auto time_of = [&](int k) {
      return offset[k] ? to_side[k] / std::abs(offset[k]) : kInfinity;
    };
    Vec<3> times = Vec<3>::generate(time_of);
    while (true) {
      const double now = lesser(times[0], lesser(times[1], times[2]));
      if (now >= 1) return true;
      Triple next = pixel;
      for (int k = 0; k < 3; ++k) {
        if (times[k] != now) continue;
        next[k] += offset[k] > 0 ? 1 : -1;
        to_side[k] += kSide;
        times[k] = time_of(k);
      }
      if (!step(pixel, next, cross)) return false;
      pixel = next;
    }
  }

  Triple shape_;
  Vec<3> half_steps_;
  std::array<bool, 3> periodic_;
  std::vector<std::uint8_t> open_;
  std::vector<Triple> corners_;
  std::vector<Triple> lowest_edges_;  // By pixel and axis, the corner on its lowest edge, if any.
};

}  // namespace geomot
