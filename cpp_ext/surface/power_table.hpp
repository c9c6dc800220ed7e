// The powers of a few sites, in a form that finds the least at a point in one vectorised loop.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "kernel/frame.hpp"

namespace geomot {

// Each power is kept as half of what it exceeds the first site's by, which is linear in the point.
class Rivals {
 public:
  struct Rival {
    int number;  // In the list.
    double power;
  };

  // Points will be given relative to `origin`.
  void load(const Frame<3>& frame, std::span<const Site<3>> all,
            std::span<const std::int32_t> sites, const Vec<3>& origin) {
    count_ = (sites.size() + 7) / 8 * 8;
    for (std::vector<double>& values : terms_) {
      if (values.size() < count_) values.resize(count_);
    }
    const Centre<3> first = frame.centre(all[sites[0]]);
    tolerance = 0;
    for (std::size_t k = 0; k < count_; ++k) {
      HalfSpace<3> half{{}, kOut, 0};
      if (k < sites.size()) half = frame.bisector(first, all[sites[k]], 0);
      for (int axis = 0; axis < 3; ++axis) terms_[axis][k] = half.normal[axis];
      terms_[3][k] = half.offset - dot(half.normal, origin - first.anchor);
      tolerance = greater(tolerance, 4 * half.tolerance);
    }
  }

  double tolerance = 0;  // Powers this close may be equal.

  bool has(int k) const { return terms_[3][k] != kOut; }
  void drop(int k) { terms_[3][k] = kOut; }

  double power(std::size_t k, const Vec<3>& x) const {
    return terms_[3][k] - (terms_[0][k] * x[0] + terms_[1][k] * x[1] + terms_[2][k] * x[2]);
  }

  // The site of least power at `x`, other than `own`, with its power less that of `own`. If all
  // lose to `own` by more than the tolerance, it is any of them.
  Rival strongest(int own, const Vec<3>& x) {
    const double base = power(own, x);
    const double saved = std::exchange(terms_[3][own], kOut);
    // Positive doubles order as their bits do, and the last bits are free for the site's number.
    const std::int64_t mask = static_cast<std::int64_t>(std::bit_ceil(count_)) - 1;
    const double bar = base + 2 * tolerance;
    std::int64_t most = INT64_MIN;
    for (std::int64_t k = 0; k < static_cast<std::int64_t>(count_ / 8 * 8); ++k) {
      most = std::max(most, (std::bit_cast<std::int64_t>(bar - power(k, x)) & ~mask) | k);
    }
    const int number = static_cast<int>(most & mask);
    const Rival rival{number, power(number, x) - base};
    terms_[3][own] = saved;
    return rival;
  }

  // Calls `visit(k)` on the other sites whose power is so close to that of `own`, at all three
  // corners, that rounding here would move their border.
  template <class Visit>
  void for_each_twin(int own, const std::array<Vec<3>, 3>& corners, Visit visit) const {
    const double base[3] = {power(own, corners[0]), power(own, corners[1]), power(own, corners[2])};
    const auto is_twin = [&](std::size_t k) {
      double gap = 0;
      for (int c = 0; c < 3; ++c) gap = greater(gap, std::fabs(power(k, corners[c]) - base[c]));
      return gap <= 1e8 * tolerance;
    };
    std::int64_t twins = -1;
    for (std::size_t k = 0; k < count_ / 8 * 8; ++k) twins += is_twin(k);
    for (int k = 0; twins > 0 && k < static_cast<int>(count_); ++k) {
      if (k != own && is_twin(k)) visit(k);
    }
  }

 private:
  static constexpr double kOut = 1e300;  // A power that loses everywhere.

  std::vector<double> terms_[4];
  std::size_t count_ = 0;
};

}  // namespace geomot
