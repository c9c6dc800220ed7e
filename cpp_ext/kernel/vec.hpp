// Vectors and axis-aligned boxes in two or three dimensions.
#pragma once

#include <cmath>
#include <limits>

namespace geomot {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Keeps a denominator from zero, and is far below any length or area that the domains allow.
inline constexpr double kTiny = 1e-300;

// Unlike std::fmin and std::fmax, these compile to one instruction and vectorise.
constexpr double lesser(double a, double b) { return a < b ? a : b; }
constexpr double greater(double a, double b) { return a > b ? a : b; }
constexpr double clamped(double x, double low, double high) {
  return lesser(greater(x, low), high);
}

template <int D>
struct Vec {
  double coordinates[D];

  constexpr double& operator[](int axis) { return coordinates[axis]; }
  constexpr double operator[](int axis) const { return coordinates[axis]; }

  // The vector whose coordinate `k` is `f(k)`.
  template <class F>
  static constexpr Vec generate(F f) {
    if constexpr (D == 2) {
      return {{f(0), f(1)}};
    } else {
      return {{f(0), f(1), f(2)}};
    }
  }
  static constexpr Vec load(const double* values) {
    return generate([&](int k) { return values[k]; });
  }
  static constexpr Vec filled(double value) {
    return generate([&](int) { return value; });
  }
  constexpr void store(double* values) const {
    for (int k = 0; k < D; ++k) values[k] = coordinates[k];
  }

  friend constexpr Vec operator+(const Vec& a, const Vec& b) {
    return generate([&](int k) { return a[k] + b[k]; });
  }
  friend constexpr Vec operator-(const Vec& a, const Vec& b) {
    return generate([&](int k) { return a[k] - b[k]; });
  }
  friend constexpr Vec operator*(double factor, const Vec& a) {
    return generate([&](int k) { return factor * a[k]; });
  }
  friend constexpr Vec operator-(const Vec& a) { return -1.0 * a; }
  friend constexpr bool operator==(const Vec& a, const Vec& b) = default;
  constexpr Vec& operator+=(const Vec& other) { return *this = *this + other; }

  friend constexpr Vec lesser(const Vec& a, const Vec& b) {
    return generate([&](int k) { return lesser(a[k], b[k]); });
  }
  friend constexpr Vec greater(const Vec& a, const Vec& b) {
    return generate([&](int k) { return greater(a[k], b[k]); });
  }
  friend Vec absolute(const Vec& a) {
    return generate([&](int k) { return std::fabs(a[k]); });
  }
  friend constexpr double dot(const Vec& a, const Vec& b) {
    double sum = a[0] * b[0];
    for (int k = 1; k < D; ++k) sum += a[k] * b[k];
    return sum;
  }
  friend constexpr double squared_norm(const Vec& a) { return dot(a, a); }
  friend double norm(const Vec& a) { return std::sqrt(dot(a, a)); }
};

constexpr double cross(const Vec<2>& a, const Vec<2>& b) { return a[0] * b[1] - a[1] * b[0]; }

constexpr Vec<3> cross(const Vec<3>& a, const Vec<3>& b) {
  return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}

// An axis-aligned box, empty until something is added to it.
template <int D>
struct Bounds {
  Vec<D> lower = Vec<D>::filled(kInfinity);
  Vec<D> upper = Vec<D>::filled(-kInfinity);

  constexpr void add(const Vec<D>& point) {
    lower = lesser(lower, point);
    upper = greater(upper, point);
  }
  constexpr Vec<D> nearest_to(const Vec<D>& point) const {
    return lesser(greater(point, lower), upper);
  }
  constexpr double squared_distance(const Vec<D>& point) const {
    return squared_norm(point - nearest_to(point));
  }
  constexpr bool contains(const Bounds& other) const {
    bool inside = true;
    for (int k = 0; k < D; ++k) {
      inside &= (lower[k] <= other.lower[k]) & (other.upper[k] <= upper[k]);
    }
    return inside;
  }
  constexpr bool meets(const Bounds& other) const {
    bool overlap = true;
    for (int k = 0; k < D; ++k) {
      overlap &= (lower[k] <= other.upper[k]) & (other.lower[k] <= upper[k]);
    }
    return overlap;
  }
  constexpr Bounds padded(double margin) const {
    return {lower - Vec<D>::filled(margin), upper + Vec<D>::filled(margin)};
  }
  constexpr int longest_axis() const {
    int axis = 0;
    for (int k = 1; k < D; ++k) {
      if (upper[k] - lower[k] > upper[axis] - lower[axis]) axis = k;
    }
    return axis;
  }
};

}  // namespace geomot
