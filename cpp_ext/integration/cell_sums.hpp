// What a domain finds in one cell.
#pragma once

#include <algorithm>
#include <vector>

#include "base/team.hpp"
#include "kernel/ball.hpp"
#include "kernel/frame.hpp"

namespace geomot {

// Coordinates are relative to the cell's anchor.
template <int D>
struct CellSums {
  // What is asked for.
  const Frame<D>* frame;
  Vec<D> anchor;
  Ball<D> ball;        // Only the part of the cell in it counts.
  bool wants_moments;  // If not, only the mass in `moments` has to be right.
  int capacity;        // Of the cell.

  // What is found.
  Moments<D> moments;
  double volume;
  double rim_mass;  // On the ball's boundary.
  std::vector<double> face_masses;
  std::vector<double> face_sizes;

  void clear(std::size_t faces) {
    moments = {};
    volume = rim_mass = 0;
    face_masses.assign(faces, 0.0);
    face_sizes.assign(faces, 0.0);
  }

  // Adds a measured piece of the cell, with the cell's faces as its first. It counts `inside` times
  // toward sizes, and `density` times toward masses. Returns its volume.
  double add(const Cell<D>& piece, double piece_volume, double inside, double density) {
    const auto add_face = [&](std::size_t face, double size) {
      if (face >= face_sizes.size()) return;
      face_sizes[face] += inside * size;
      face_masses[face] += density * size;
    };
    BallPart<D> part;
    if (ball.holds(piece.vertices())) {
      if (wants_moments && density != 0) part.moments = uniform_moments(piece);
      part.moments.mass = piece_volume;
      piece.for_each_face(add_face);
    } else {
      part = part_in_ball(piece, ball, add_face);
    }
    volume += inside * part.moments.mass;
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

  // The side of a plane through `point` that `normal` points away from.
  HalfSpace<D> behind(const Vec<D>& normal, const Vec<D>& point) const {
    return {normal, dot(normal, point), frame->tolerance(normal)};
  }
};

// Whether some vertex lies inside a half-space by more than rounding.
template <int D>
bool reaches_into(const Vertices<D>& vertices, const HalfSpace<D>& half) {
  return vertices.any_of(
      [=](const Vec<D>& x) { return dot(half.normal, x) - half.offset < -4 * half.tolerance; });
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
      sums.add(cell, volume, 1, 1);
    }
  };
};

}  // namespace geomot
