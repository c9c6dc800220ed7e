// A lower bound on the power of a group of sites.
//
// Take one site of the group as its pivot. Any other, at `q` from the pivot, has a bisector with
// it of some offset. Those offsets are bounded below by the paraboloid
//     base + dot(slope, q) + curvature * |q|² / 2,
// fitted by least squares and then lowered. Equal weights fit exactly, and the weights of a
// transport problem fit closely however far the cells lie from their sites.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/frame.hpp"

namespace geomot {

// Least squares in N unknowns, by the normal equations. A feature that the earlier ones explain
// gets a coefficient of zero.
template <int N>
class LeastSquares {
 public:
  void add(const double (&features)[N], double value) {
    for (int row = 0; row < N; ++row) {
      for (int column = 0; column < N; ++column) {
        matrix_[row][column] += features[row] * features[column];
      }
      matrix_[row][N] += features[row] * value;
    }
  }

  // The last coefficient is kept from going negative.
  void solve(double (&coefficients)[N]) {
    constexpr double kRankTolerance = 1e-9;  // Of a pivot, relative to its diagonal entry.
    constexpr double kMinPivot = 1e-290;     // Keeps the inverse finite.
    double thresholds[N];
    for (int k = 0; k < N; ++k) thresholds[k] = greater(kRankTolerance * matrix_[k][k], kMinPivot);
    double inverse[N];
    for (int k = 0; k < N; ++k) {
      inverse[k] = matrix_[k][k] > thresholds[k] ? 1 / matrix_[k][k] : 0;
      for (int row = k + 1; row < N; ++row) {
        const double factor = matrix_[k][row] * inverse[k];
        for (int column = row; column <= N; ++column) {
          matrix_[row][column] -= factor * matrix_[k][column];
        }
      }
    }
    for (int k = N - 1; k >= 0; --k) {
      double value = matrix_[k][N];
      for (int column = k + 1; column < N; ++column) {
        value -= matrix_[k][column] * coefficients[column];
      }
      coefficients[k] = (k == N - 1 ? greater(value, 0) : value) * inverse[k];
    }
  }

 private:
  double matrix_[N][N + 1] = {};  // The last column is the right-hand side.
};

template <int D>
struct PowerBound {
  Site<D> pivot = {{}, -kInfinity};  // Absent if all the sites are.
  Bounds<D> box;                     // Relative to the pivot.
  Vec<D> slope;
  double base;
  double curvature;
  double radius;  // 1 / curvature, kept finite.

  void fit(const Frame<D>& frame, std::span<const Site<D>> sites) {
    pivot = sites[sites.size() / 2];
    for (std::size_t j = 0; j < sites.size() && pivot.absent(); ++j) pivot = sites[j];
    if (pivot.absent()) return;
    const AnchoredSite<D> owner = frame.anchored(pivot);
    fit_shape(frame, owner, sites);

    box = {};
    base = 0;
    double largest = 0;
    for (const Site<D>& site : sites) {
      if (site.absent()) continue;
      const HalfSpace<D> half = frame.bisector(owner, site, 0);
      const Vec<D>& q = half.normal;
      box.add(q);
      base = lesser(base, half.offset - dot(q, slope + 0.5 * curvature * q));
      largest = greater(largest, std::fabs(half.offset));
    }
    // The bound must survive the rounding of its own terms.
    const Vec<D> size = box.upper - box.lower;
    const double terms = largest + dot(size, absolute(slope) + curvature * size);
    base -= 4 * kEpsilon * terms + frame.tolerance(size);
  }

  // The bound in the coordinates of one cell.
  struct View {
    Vec<D> normal;  // From the cell's site to the pivot.
    double offset;  // Of their bisector, plus `base`.
    Vec<D> focus;   // The point at which the bound is least for `q` = 0.
    Bounds<D> box;
    double curvature;
    double radius;

    // At most half of what the group's power exceeds the cell's own by, at the point `x`. It is the
    // minimum of a separable quadratic in `q` over the box.
    double clearance(const Vec<D>& x) const {
      const Vec<D> from_focus = x - focus;
      const Vec<D> q = box.nearest_to(radius * from_focus);
      return offset - dot(normal, x) + dot(q, 0.5 * curvature * q - from_focus);
    }
  };

  View view(const Frame<D>& frame, const AnchoredSite<D>& owner, int image) const {
    Vec<D> step;
    const HalfSpace<D> half = frame.bisector(owner, pivot, image, step);
    const double offset = half.offset + base - half.tolerance;
    return {half.normal, offset, step + slope, box, curvature, radius};
  }

 private:
  void fit_shape(const Frame<D>& frame, const AnchoredSite<D>& owner,
                 std::span<const Site<D>> sites) {
    constexpr std::size_t kSamples = 24;  // Any fit gives a valid bound, once it is lowered.
    constexpr double kHuge = 1e100;       // Keeps products of the coefficients finite.
    LeastSquares<D + 2> squares;
    for (std::size_t j = 0; j < sites.size(); j += sites.size() / kSamples + 1) {
      if (sites[j].absent()) continue;
      const HalfSpace<D> half = frame.bisector(owner, sites[j], 0);
      double features[D + 2] = {1};
      half.normal.store(features + 1);
      features[D + 1] = 0.5 * squared_norm(half.normal);
      squares.add(features, half.offset);
    }
    double coefficients[D + 2];
    squares.solve(coefficients);
    slope = Vec<D>::load(coefficients + 1);
    curvature = coefficients[D + 1];
    if (!(norm(slope) + curvature < kHuge)) {
      slope = Vec<D>::filled(0);
      curvature = 0;
    }
    radius = 1 / greater(curvature, 1 / kHuge);
  }
};

}  // namespace geomot
