// The integrals of a density over one cell and its faces, while they are summed.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/team.hpp"
#include "diagram/cell_builder.hpp"
#include "kernel/ball.hpp"
#include "kernel/frame.hpp"

namespace geomot {

// The two functions that are integrated over each cell, or the jumps in them.
struct Values {
  double indicator = 0;  // 1 inside the domain and 0 outside. It integrates to volumes,
  double density = 0;    // and this to masses.

  // Adds the absolute integrals of constant values over a signed volume.
  void add_magnitudes(Values values, double volume) {
    indicator += std::fabs(values.indicator * volume);
    density += std::fabs(values.density * volume);
  }
};

// An oriented segment or triangle, in the coordinates of a cell.
template <int D>
struct Wall {
  std::array<Vec<D>, D> corners;
  Vec<D> normal;
  Values drop;  // Along the normal.
};

// Coordinates are relative to the cell's anchor.
template <int D>
struct CellSums {
  // What is asked for.
  const Frame<D>* frame;
  const Site<D>* sites;
  const CellBuilder<D>* builder;  // Which holds the cell.
  Vec<D> anchor;
  Ball<D> ball;        // Only the part of the cell in it counts.
  bool wants_moments;  // If not, only the mass in `moments` has to be right.
  int capacity;        // Of the cell.

  // What is found.
  Moments<D> moments;
  double volume;    // Inside the domain, like `face_sizes`.
  double rim_mass;  // On the ball's boundary.
  std::vector<double> face_masses;
  std::vector<double> face_sizes;

  void clear(std::size_t faces) {
    moments = {};
    volume = 0;
    rim_mass = 0;
    face_masses.assign(faces, 0.0);
    face_sizes.assign(faces, 0.0);
  }

  void add_to_face(std::size_t face, double size, Values values) {
    face_sizes[face] += values.indicator * size;
    face_masses[face] += values.density * size;
  }

  // Adds the integrals of constant values over a measured piece of the cell, whose first faces are
  // the cell's. Returns the piece's volume within the ball.
  double add(const Cell<D>& piece, double piece_volume, Values values) {
    const double density = values.density;
    const auto add_face = [&](std::size_t face, double size) {
      if (face < face_sizes.size()) add_to_face(face, size, values);
    };
    BallPart<D> part;
    if (ball.contains(piece.vertices())) {
      if (wants_moments && density != 0) part.moments = uniform_moments(piece);
      part.moments.mass = piece_volume;
      piece.for_each_face(add_face);
    } else {
      part = part_in_ball(piece, ball, add_face);
    }
    volume += values.indicator * part.moments.mass;
    moments.add(density, part.moments);
    rim_mass += density * part.rim;
    return part.moments.mass;
  }

  // A box around the part of the cell that counts, in the domain's coordinates.
  Bounds<D> bounds(const Cell<D>& cell) const {
    const Bounds<D> box = cell.vertices().bounds();
    const auto radius = Vec<D>::filled(std::sqrt(greater(ball.squared_radius, 0)));
    return {anchor + greater(box.lower, ball.centre - radius),
            anchor + lesser(box.upper, ball.centre + radius)};
  }

  HalfSpace<D> plane_of(Link link) const {
    return frame->bisector(builder->owner(), sites[link.site], link.image);
  }

  // The half-space that made a face of a polyhedron.
  HalfSpace<D> plane_of(int face) const {
    if (face >= CellBuilder<D>::kWalls) return plane_of(builder->link_of(face));
    const Bounds<D> box = frame->start_box(builder->owner());
    const double sign = face % 2 == 0 ? -1 : 1;
    const auto normal = Vec<D>::generate([&](int k) { return k == face / 2 ? sign : 0; });
    return behind(normal, sign < 0 ? box.lower : box.upper);
  }

  // The side of a plane through `point` that `normal` points away from.
  HalfSpace<D> behind(const Vec<D>& normal, const Vec<D>& point) const {
    return {normal, dot(normal, point), frame->tolerance(normal)};
  }
};

// Whether some vertex lies inside a half-space by more than rounding.
template <int D>
bool reaches_into(const Vertices<D>& vertices, const HalfSpace<D>& half) {
  constexpr double kRoundings = 4;
  return vertices.any_of([=](const Vec<D>& x) {
    return dot(half.normal, x) - half.offset < -kRoundings * half.tolerance;
  });
}

// The normal of a segment or triangle. It points out of a region that they bound anticlockwise.
inline Vec<2> normal_of(const Vec<2>& a, const Vec<2>& b) { return {{b[1] - a[1], a[0] - b[0]}}; }
inline Vec<3> normal_of(const Vec<3>& a, const Vec<3>& b, const Vec<3>& c) {
  return cross(b - a, c - b);
}

// Density 1 all over the frame, for cells that a ball caps.
template <int D>
struct Uniform {
  static constexpr bool kFillsBox = true;

  struct Integrator {
    explicit Integrator(const Uniform&) {}
    void integrate(const Cell<D>& cell, double volume, CellSums<D>& sums, Team&) {
      sums.add(cell, volume, {.indicator = 1, .density = 1});
    }
  };
};

}  // namespace geomot
