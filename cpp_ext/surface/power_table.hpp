// The powers of a patch's sites, in a form that finds the least at a point in one vectorised loop.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "base/buffer.hpp"
#include "surface/bisectors.hpp"

namespace geomot {

// Each power is kept as half of what it exceeds a reference site's by, which is affine in the
// point. Sites are named by their index in the list that was loaded.
class PowerTable {
 public:
  struct Competitor {
    int index;
    double power_gap;  // Negative where it beats the site that it was compared with.
  };

  // Points will be given relative to `origin`.
  void load(const Frame<3>& frame, std::span<const Site<3>> all,
            std::span<const std::int32_t> sites, std::int32_t reference, const Vec<3>& origin) {
    resize(sites.size());
    // A gap between two powers has the rounding of two bisectors, which is doubled for safety.
    constexpr double kRoundings = 4;
    const AnchoredSite<3> owner = frame.anchored(all[reference]);
    double tolerance = 0;
    double squared_spread = 0;
    for (std::size_t k = 0; k < sites.size(); ++k) {
      const HalfSpace<3> half = bisector_about(origin, frame, owner, all[sites[k]]);
      set(k, half.normal, half.offset);
      tolerance = greater(tolerance, half.tolerance);
      squared_spread = greater(squared_spread, squared_norm(half.normal));
    }
    tolerance_ = kRoundings * tolerance;
    spread_ = std::sqrt(squared_spread);
  }

  // Takes some of the sites of another table, with its reference and origin.
  void select(const PowerTable& other, std::span<const std::int32_t> indices) {
    resize(indices.size());
    for (std::size_t k = 0; k < indices.size(); ++k) {
      set(k, other.normal(indices[k]), other.offsets_[indices[k]]);
    }
    tolerance_ = other.tolerance_;
    spread_ = other.spread_;
  }

  bool empty() const { return groups_ == 0; }

  // Powers this close may be equal.
  double tolerance() const { return tolerance_; }

  // No site is farther from the reference.
  double spread() const { return spread_; }

  // The sites are followed by some that lose everywhere, to fill the lanes.
  std::size_t padded_size() const { return kLanes * groups_; }

  double power(std::size_t k, const Vec<3>& x) const {
    return offsets_[k] - (normals_[0][k] * x[0] + normals_[1][k] * x[1] + normals_[2][k] * x[2]);
  }

  // Minus the gradient of a power.
  Vec<3> normal(std::size_t k) const {
    return Vec<3>::generate([&](int axis) { return normals_[axis][k]; });
  }

  bool has(int k) const { return offsets_[k] != kRemoved; }
  void remove(int k) { offsets_[k] = kRemoved; }

  // The site of least power at `x`, or one that nearly ties with it.
  int least_at(const Vec<3>& x) const {
    const std::int64_t index_mask = static_cast<std::int64_t>(std::bit_ceil(padded_size())) - 1;
    std::int64_t best_key = INT64_MAX;
    for (std::int64_t k = 0; k < static_cast<std::int64_t>(padded_size()); ++k) {
      // Doubles order as their bits do, once those of the negative ones are flipped.
      const auto bits = std::bit_cast<std::int64_t>(power(k, x));
      best_key = std::min(best_key, ((bits < 0 ? bits ^ INT64_MAX : bits) & ~index_mask) | k);
    }
    return static_cast<int>(best_key & index_mask);
  }

  // The site of least power at `x`, other than `own`. If all lose to `own` by more than the
  // tolerance, it is any of them.
  Competitor best_other_than(int own, const Vec<3>& x) {
    const double own_power = power(own, x);
    const double own_offset = std::exchange(offsets_[own], kRemoved);
    const int index = least_below(own_power + 2 * tolerance_, x);
    const Competitor best{index, power(index, x) - own_power};
    offsets_[own] = own_offset;
    return best;
  }

  // Calls `visit(k)` on the *near ties* of `own`: the sites whose power at all three corners is so
  // close to its own that rounding in this table would move their border by 1e-8 of the patch.
  template <class Visit>
  void for_each_near_tie(int own, const std::array<Vec<3>, 3>& corners, Visit visit) const {
    constexpr double kRoundings = 1e8;
    const double own_powers[3] = {power(own, corners[0]), power(own, corners[1]),
                                  power(own, corners[2])};
    const auto is_near = [&](std::size_t k) {
      double gap = 0;
      for (int c = 0; c < 3; ++c) {
        gap = greater(gap, std::fabs(power(k, corners[c]) - own_powers[c]));
      }
      return gap <= kRoundings * tolerance_;
    };
    // There is seldom any but `own` itself, and counting them vectorises.
    std::int64_t count = 0;
    for (std::size_t k = 0; k < padded_size(); ++k) count += is_near(k);
    if (count <= 1) return;
    for (int k = 0; k < static_cast<int>(padded_size()); ++k) {
      if (k != own && is_near(k)) visit(k);
    }
  }

 private:
  static constexpr std::size_t kLanes = 8;   // The doubles in an AVX-512 register.
  static constexpr double kRemoved = 1e300;  // A power that loses everywhere.

  void resize(std::size_t size) {
    groups_ = (size + kLanes - 1) / kLanes;
    if (offsets_.size() < size + kLanes) {
      offsets_.resize(size + kLanes);
      for (Buffer<double>& values : normals_) values.resize(size + kLanes);
    }
    for (Buffer<double>& values : normals_) std::fill_n(&values[size], kLanes, 0.0);
    std::fill_n(&offsets_[size], kLanes, kRemoved);
  }

  void set(std::size_t k, const Vec<3>& normal, double offset) {
    for (int axis = 0; axis < 3; ++axis) normals_[axis][k] = normal[axis];
    offsets_[k] = offset;
  }

  // The site of least power at `x`, if that is not above `threshold`.
  int least_below(double threshold, const Vec<3>& x) const {
    // Positive doubles order as their bits do, and the last bits are free for the site's index.
    const std::int64_t index_mask = static_cast<std::int64_t>(std::bit_ceil(padded_size())) - 1;
    std::int64_t best_key = INT64_MIN;
    for (std::int64_t k = 0; k < static_cast<std::int64_t>(padded_size()); ++k) {
      const auto margin = std::bit_cast<std::int64_t>(threshold - power(k, x));
      best_key = std::max(best_key, (margin & ~index_mask) | k);
    }
    return static_cast<int>(best_key & index_mask);
  }

  Buffer<double> normals_[3];
  Buffer<double> offsets_;
  std::size_t groups_ = 0;
  double tolerance_ = 0;
  double spread_ = 0;
};

}  // namespace geomot
