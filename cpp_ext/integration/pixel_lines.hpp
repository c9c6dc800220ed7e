// Sums along the last axis of an image, and walks of a segment across its pixels.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernel/vec.hpp"

namespace geomot {

// Whether only the mass is integrated, or the first and second moments too.
enum class Want { kMass, kMoments };

// Integrals of the density times 1, t and t² along a line of pixels.
struct LineSums {
  double m0 = 0;
  double m1 = 0;
  double m2 = 0;

  // Adds `part`, whose own t is zero where ours is `at`.
  void add(double sign, const LineSums& part, double at) {
    m0 += sign * part.m0;
    m1 += sign * (part.m1 + at * part.m0);
    m2 += sign * (part.m2 + at * (2 * part.m1 + at * part.m0));
  }

  // A stretch of constant density that starts at t = 0.
  static LineSums constant(double density, double length) {
    const double mass = density * length;
    return {mass, mass * length * 0.5, mass * length * length * (1.0 / 3)};
  }
};

inline std::int64_t floor_to_int(double x) { return static_cast<std::int64_t>(std::floor(x)); }

inline std::int64_t wrapped(std::int64_t index, std::int64_t size) {
  if (index >= 0 && index < size) return index;
  return (index % size + size) % size;
}

// Long runs add up stored sums of short ones. Prefix sums would be a little faster, but their
// differences lose a faint cell that lies behind a bright one, and turn zeros into rounding.
class PixelLines {
 public:
  // `values` must outlive this.
  PixelLines(const double* values, std::int64_t lines, std::int64_t length)
      : values_(values), length_(length), groups_per_line_(length / kGroup) {
    groups_.resize(lines * groups_per_line_);
    for (std::int64_t line = 0; line < lines; ++line) {
      for (std::int64_t pixel = 0; pixel < groups_per_line_ * kGroup; ++pixel) {
        LineSums& group = groups_[line * groups_per_line_ + pixel / kGroup];
        group.add(1, LineSums::constant(value(line, pixel), 1), pixel % kGroup);
      }
    }
  }

  // Pixels repeat beyond the ends of a line.
  double value(std::int64_t line, std::int64_t pixel) const {
    return values_[line * length_ + wrapped(pixel, length_)];
  }

  // Adds the integrals from the start of pixel `from` to the start of pixel `to`, which may come
  // first, with t measured from the start of pixel `origin`.
  template <Want kWant>
  void add_run(std::int64_t line, std::int64_t from, std::int64_t to, std::int64_t origin,
               LineSums& sums) const {
    const double sign = from < to ? 1 : -1;
    const std::int64_t end = from < to ? to : from;
    for (std::int64_t pixel = from < to ? from : to; pixel < end;) {
      const std::int64_t place = wrapped(pixel, length_);
      const bool whole = place % kGroup == 0 && pixel + kGroup <= end && place + kGroup <= length_;
      const LineSums part = whole ? groups_[line * groups_per_line_ + place / kGroup]
                                  : LineSums::constant(values_[line * length_ + place], 1);
      if constexpr (kWant == Want::kMoments) {
        sums.add(sign, part, pixel - origin);
      } else {
        sums.m0 += sign * part.m0;
      }
      pixel += whole ? kGroup : 1;
    }
  }

 private:
  static constexpr std::int64_t kGroup = 16;  // The pixels in a stored sum.

  const double* values_;
  std::int64_t length_;
  std::int64_t groups_per_line_;
  std::vector<LineSums> groups_;
};

// One axis of the grid traversal of Amanatides and Woo (1987): the pixels that a segment passes as
// its parameter runs from 0 to 1. An end that overshoots a pixel's border by rounding does not
// count as entering the next.
struct AxisWalk {
  std::int64_t pixel;
  std::int64_t steps_left;
  int step;              // 1 or -1.
  double next_crossing;  // The parameter at the next border,
  double stride;         // and from one border to the next.

  // A segment that runs along a border is put on the side that `inward` points to.
  AxisWalk(double from, double to, double inward, double rounding) {
    step = to > from ? 1 : -1;
    const bool along = std::fabs(to - from) <= 2 * rounding;
    const double nudge = along ? std::copysign(rounding, inward) : step * rounding;
    pixel = floor_to_int(from + nudge);
    const std::int64_t last = floor_to_int(to - nudge);
    steps_left = along ? 0 : (last - pixel) * step;
    stride = 1 / std::fabs(to - from);
    next_crossing = steps_left > 0 ? std::fabs(pixel + (step > 0) - from) * stride : kInfinity;
  }

  void advance() {
    pixel += step;
    --steps_left;
    next_crossing = steps_left > 0 ? next_crossing + stride : kInfinity;
  }
};

}  // namespace geomot
