// Exact integrals of an image over a polygon or its part in a disc, at a cost that follows the
// perimeter.
#pragma once

#include <algorithm>

#include "integration/pixel_grid.hpp"

namespace geomot {

template <>
class PixelIntegrator<2> {
 public:
  explicit PixelIntegrator(const PixelGrid<2>& grid) : grid_(grid), window_(grid) {}

  void integrate(const Polygon<2>& cell, double volume, CellSums<2>& sums, Team&) {
    window_.open(cell, sums);
    const auto add_side = [&](int face, const Vec<2>& from, const Vec<2>& to) {
      const Vec<2> a = window_.place(from);
      const Vec<2> b = window_.place(to);
      const double density = sums.wants_moments ? walk<true>(a, b) : walk<false>(a, b);
      sums.face_masses[face] += density * norm(to - from);
    };
    const Ball<2>& disc = sums.ball;
    if (disc.holds(cell.vertices())) {
      cell.vertices().for_each([&](int vertex) {
        add_side(cell.face_after(vertex), cell.vertices()[vertex],
                 cell.vertices()[cell.next(vertex)]);
      });
    } else {
      trace(
          cell, disc,
          [&](int face, const Vec<2>& a, const Vec<2>& b) {
            add_side(face, disc.centre + a, disc.centre + b);
          },
          [&](const Vec<2>& from, const Vec<2>&, double angle) {
            sums.rim_mass += walk_arc(disc, from, angle);
          });
    }
    window_.close(sums);
    if (disc.squared_radius < kInfinity) sums.add(cell, volume, 1, 0);
  }

 private:
  // Returns the mean density along the side.
  template <bool kMoments>
  double walk(const Vec<2>& from, const Vec<2>& to) {
    // The primitives are cubic along a piece of a side, so two Gauss points integrate them exactly.
    constexpr double kGauss = 0.28867513459481288;  // 1 / sqrt(12)
    const Vec<2> side = to - from;
    AxisWalk x(from[0], to[0], -side[1], grid_.rounding(0));
    AxisWalk y(from[1], to[1], side[0], grid_.rounding(1));
    double mean = 0;
    for (double start = 0;;) {
      const double end = lesser(lesser(x.next_crossing, y.next_crossing), 1);
      const auto stop = window_.visit<kMoments>({x.pixel, y.pixel});
      const Vec<2> middle = from + 0.5 * (start + end) * side;
      const Vec<2> piece = (end - start) * side;
      if constexpr (kMoments) {
        window_.add<true>(stop, middle - kGauss * piece, -0.5 * piece[0]);
        window_.add<true>(stop, middle + kGauss * piece, -0.5 * piece[0]);
      } else {
        window_.add<false>(stop, middle, -piece[0]);
      }
      mean += (end - start) * stop.density;
      if (end == 1) return mean;
      (x.next_crossing < y.next_crossing ? x : y).advance();
      start = end;
    }
  }

  // Returns the mass on the arc. Within a pixel the integrand is a trigonometric polynomial of
  // degree 4, which five Gauss points integrate to rounding over a tenth of a radian.
  double walk_arc(const Ball<2>& disc, const Vec<2>& from, double angle) {
    constexpr double kNodes[] = {-0.4530899229693320, -0.2692346550528416, 0, 0.2692346550528416,
                                 0.4530899229693320};
    constexpr double kWeights[] = {0.1184634425280945, 0.2393143352496832, 0.2844444444444444,
                                   0.2393143352496832, 0.1184634425280945};
    const double radius = std::sqrt(disc.squared_radius);
    const Vec<2> centre = window_.place(disc.centre);
    const Vec<2> radii{{radius / grid_.pixel_size[0], radius / grid_.pixel_size[1]}};
    const auto point = [&](double turn) {
      return Vec<2>{{centre[0] + radii[0] * std::cos(turn), centre[1] + radii[1] * std::sin(turn)}};
    };
    const double first = std::atan2(from[1], from[0]);
    double mass = 0;
    // Steps end on the axes, so that both coordinates are monotone within each.
    constexpr double kStep = kPi / 32;
    for (double step = std::floor(first / kStep); step * kStep < first + angle; ++step) {
      split(greater(first, step * kStep), lesser(first + angle, (step + 1) * kStep), centre, radii);
      for (std::size_t k = 1; k < turns_.size(); ++k) {
        const double span = turns_[k] - turns_[k - 1];
        const double middle = turns_[k - 1] + span / 2;
        if (span * greater(radii[0], radii[1]) < grid_.rounding(0)) continue;
        const Vec<2> at = point(middle);
        const auto stop = window_.visit<true>({static_cast<std::int64_t>(std::floor(at[0])),
                                               static_cast<std::int64_t>(std::floor(at[1]))});
        for (int g = 0; g < 5; ++g) {
          const double turn = middle + kNodes[g] * span;
          window_.add<true>(stop, point(turn), kWeights[g] * span * radii[0] * std::sin(turn));
        }
        mass += radius * span * stop.density;
      }
    }
    return mass;
  }

  // Lists the ends of an arc within one quadrant, and where it crosses the borders of pixels.
  void split(double start, double end, const Vec<2>& centre, const Vec<2>& radii) {
    turns_.assign({start, end});
    for (int axis = 0; axis < 2; ++axis) {
      const double phase = axis * kPi / 2;  // The coordinate is a cosine of the turn less this.
      const double a = centre[axis] + radii[axis] * std::cos(start - phase);
      const double b = centre[axis] + radii[axis] * std::cos(end - phase);
      const double middle = (start + end) / 2 - phase;
      const double peak = 2 * kPi * std::round(middle / (2 * kPi));
      for (double border = std::ceil(lesser(a, b)); border < greater(a, b); ++border) {
        const double offset = std::acos(clamped((border - centre[axis]) / radii[axis], -1, 1));
        turns_.push_back(clamped(phase + peak + std::copysign(offset, middle - peak), start, end));
      }
    }
    std::ranges::sort(turns_);
  }

  const PixelGrid<2>& grid_;
  PixelWindow<2> window_;
  std::vector<double> turns_;
};

}  // namespace geomot
