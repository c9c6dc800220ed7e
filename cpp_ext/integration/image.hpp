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
      const double density =
          sums.wants_moments ? walk<Want::kMoments>(a, b) : walk<Want::kMass>(a, b);
      sums.face_masses[face] += density * norm(to - from);
    };
    const Ball<2>& disc = sums.ball;
    if (disc.contains(cell.vertices())) {
      const Vertices<2>& vertices = cell.vertices();
      vertices.for_each([&](int vertex) {
        add_side(cell.face_after(vertex), vertices[vertex], vertices[cell.next(vertex)]);
      });
    } else {
      const auto add_chord = [&](int face, const Vec<2>& from, const Vec<2>& to) {
        add_side(face, disc.centre + from, disc.centre + to);
      };
      const auto add_arc = [&](const Vec<2>& from, const Vec<2>&, double angle) {
        sums.rim_mass += walk_arc(disc, from, angle);
      };
      trace(cell, disc, add_chord, add_arc);
    }
    window_.close(sums);
    if (disc.squared_radius < kInfinity) sums.add(cell, volume, {.indicator = 1});
  }

 private:
  // Adds the flux through a side, pixel by pixel, and returns the mean density along it.
  template <Want kWant>
  double walk(const Vec<2>& from, const Vec<2>& to) {
    // The primitives are cubic along a piece of a side, so two Gauss points integrate them exactly.
    constexpr double kGauss = 0.28867513459481288;  // 1 / sqrt(12)
    const Vec<2> side = to - from;
    AxisWalk x(from[0], to[0], -side[1], grid_.rounding(0));
    AxisWalk y(from[1], to[1], side[0], grid_.rounding(1));
    double mean = 0;
    for (double start = 0;;) {
      const double end = lesser(lesser(x.next_crossing, y.next_crossing), 1);
      const auto primitive = window_.primitive_in<kWant>({x.pixel, y.pixel});
      const Vec<2> middle = from + 0.5 * (start + end) * side;
      const Vec<2> piece = (end - start) * side;
      if constexpr (kWant == Want::kMoments) {
        window_.add<kWant>(primitive, middle - kGauss * piece, -0.5 * piece[0]);
        window_.add<kWant>(primitive, middle + kGauss * piece, -0.5 * piece[0]);
      } else {
        window_.add<kWant>(primitive, middle, -piece[0]);
      }
      mean += (end - start) * primitive.density;
      if (end == 1) return mean;
      (x.next_crossing < y.next_crossing ? x : y).advance();
      start = end;
    }
  }

  // Adds the flux through an arc, and returns the mass on it. Within a pixel the integrand is a
  // trigonometric polynomial of degree 4, which five Gauss points integrate to rounding over a
  // tenth of a radian.
  double walk_arc(const Ball<2>& disc, const Vec<2>& from, double angle) {
    // The Gauss-Legendre rule on [-1/2, 1/2].
    constexpr int kOrder = 5;
    constexpr double kNodes[kOrder] = {-0.4530899229693320, -0.2692346550528416, 0,
                                       0.2692346550528416, 0.4530899229693320};
    constexpr double kWeights[kOrder] = {0.1184634425280945, 0.2393143352496832, 0.2844444444444444,
                                         0.2393143352496832, 0.1184634425280945};
    // Steps end on the axes, so that both coordinates are monotone within each.
    constexpr double kStep = kPi / 32;
    // In pixel units, the circle is an ellipse.
    const double radius = std::sqrt(disc.squared_radius);
    const Vec<2> centre = window_.place(disc.centre);
    const Vec<2> radii{{radius / grid_.pixel_size[0], radius / grid_.pixel_size[1]}};
    const auto point = [&](double theta) {
      return Vec<2>{
          {centre[0] + radii[0] * std::cos(theta), centre[1] + radii[1] * std::sin(theta)}};
    };
    const double first = std::atan2(from[1], from[0]);
    const double last = first + angle;
    double mass = 0;
    for (double step = std::floor(first / kStep); step * kStep < last; ++step) {
      split_at_pixels(greater(first, step * kStep), lesser(last, (step + 1) * kStep), centre,
                      radii);
      for (std::size_t k = 1; k < angles_.size(); ++k) {
        const double span = angles_[k] - angles_[k - 1];
        const double middle = angles_[k - 1] + span / 2;
        if (span * greater(radii[0], radii[1]) < grid_.rounding(0)) continue;
        const Vec<2> at = point(middle);
        const auto primitive =
            window_.primitive_in<Want::kMoments>({floor_to_int(at[0]), floor_to_int(at[1])});
        for (int g = 0; g < kOrder; ++g) {
          const double theta = middle + kNodes[g] * span;
          const double weight = kWeights[g] * span * radii[0] * std::sin(theta);
          window_.add<Want::kMoments>(primitive, point(theta), weight);
        }
        mass += radius * span * primitive.density;
      }
    }
    return mass;
  }

  // Lists the angles at which an arc within one quadrant ends or crosses the borders of pixels.
  void split_at_pixels(double start, double end, const Vec<2>& centre, const Vec<2>& radii) {
    angles_.assign({start, end});
    for (int axis = 0; axis < 2; ++axis) {
      const double phase = axis * kPi / 2;  // The coordinate is cos(angle - phase).
      const double a = centre[axis] + radii[axis] * std::cos(start - phase);
      const double b = centre[axis] + radii[axis] * std::cos(end - phase);
      const double middle = (start + end) / 2 - phase;
      const double peak = 2 * kPi * std::round(middle / (2 * kPi));
      for (double border = std::ceil(lesser(a, b)); border < greater(a, b); ++border) {
        const double offset = std::acos(clamped((border - centre[axis]) / radii[axis], -1, 1));
        angles_.push_back(clamped(phase + peak + std::copysign(offset, middle - peak), start, end));
      }
    }
    std::ranges::sort(angles_);
  }

  const PixelGrid<2>& grid_;
  PixelWindow<2> window_;
  std::vector<double> angles_;
};

}  // namespace geomot
