// Exact integrals over the part of a convex cell that lies in a disc or ball. Those are the cells
// of partial transport (Lévy, 2022). The *rim* of such a part is its boundary on the sphere.
#pragma once

#include "kernel/cell.hpp"

namespace geomot {

inline constexpr double kPi = 3.14159265358979323846;

template <int D>
struct Ball {
  Vec<D> centre;
  double squared_radius = kInfinity;

  bool contains(const Vertices<D>& vertices) const {
    const auto outside = [*this](const Vec<D>& x) {
      return squared_norm(x - centre) > squared_radius;
    };
    return squared_radius == kInfinity || !vertices.any_of(outside);
  }
};

// A segment, cut by a circle about the origin into the parts before, inside and after it.
struct Chord {
  Vec<2> entry;
  Vec<2> exit;
  bool exists;
  double angle_before;  // As seen from the origin, anticlockwise.
  double angle_after;

  Chord(const Vec<2>& from, const Vec<2>& to, double squared_radius) {
    const Vec<2> side = to - from;
    const double scale = 1 / greater(squared_norm(side), kTiny);
    // Places along the segment run from 0 to 1. `middle` is the nearest to the origin.
    const double middle = -dot(from, side) * scale;
    const double squared_half_chord = squared_radius - squared_norm(from + middle * side);
    const double half = std::sqrt(greater(squared_half_chord, 0) * scale);
    const double first = clamped(middle - half, 0, 1);
    const double last = clamped(middle + half, 0, 1);
    exists = first < last;
    const bool starts_inside = exists && first == 0;
    const bool leaves = exists && last < 1;
    entry = exists ? from + first * side : to;
    exit = leaves ? from + last * side : to;
    angle_before = starts_inside ? 0 : std::atan2(cross(from, entry), dot(from, entry));
    angle_after = leaves ? std::atan2(cross(exit, to), dot(exit, to)) : 0;
  }
};

// Walks the boundary of a polygon's part in a disc, relative to the disc's centre. Calls
// `on_chord(face, from, to)` for the straight parts, and `on_arc(from, to, angle)` for the others.
template <class OnChord, class OnArc>
void trace(const Polygon<2>& polygon, const Ball<2>& disc, OnChord on_chord, OnArc on_arc) {
  if (!(disc.squared_radius > 0)) return;
  const Vertices<2>& vertices = polygon.vertices();
  bool started = false;
  Vec<2> first_entry{};
  Vec<2> last_exit{};
  double first_angle = 0;
  double angle = 0;  // Swept outside the disc since the last chord.
  polygon.for_each_in_order([&](int vertex) {
    const int next = polygon.next(vertex);
    const Chord chord(vertices[vertex] - disc.centre, vertices[next] - disc.centre,
                      disc.squared_radius);
    angle += chord.angle_before;
    if (chord.exists) {
      if (!started) {
        first_entry = chord.entry;
        first_angle = angle;
      } else if (angle > 0) {
        on_arc(last_exit, chord.entry, angle);
      }
      on_chord(polygon.face_after(vertex), chord.entry, chord.exit);
      started = true;
      last_exit = chord.exit;
      angle = chord.angle_after;
    }
  });
  if (started && angle + first_angle > 0) on_arc(last_exit, first_entry, angle + first_angle);
  if (!started && angle > kPi) {  // The polygon winds round the whole disc.
    const Vec<2> east{{std::sqrt(disc.squared_radius), 0}};
    on_arc(east, east, 2 * kPi);
  }
}

// The part of a cell in a ball, at unit density.
template <int D>
struct BallPart {
  Moments<D> moments;
  double rim = 0;  // The size of its curved boundary.
};

// Sums triangles over the chords and sectors over the arcs. Calls `on_face(face, size)` with the
// parts of the faces that lie in the disc.
template <class OnFace>
BallPart<2> part_in_ball(const Polygon<2>& polygon, const Ball<2>& disc, OnFace on_face) {
  BallPart<2> part;
  const double r2 = disc.squared_radius;
  const auto on_chord = [&](int face, const Vec<2>& from, const Vec<2>& to) {
    const Vec<2> side[2] = {from, to};
    part.moments.add_simplex(0.5 * cross(from, to - from), side);
    on_face(face, norm(to - from));
  };
  const auto on_arc = [&](const Vec<2>& from, const Vec<2>& to, double angle) {
    const Vec<2> outward{{to[1] - from[1], from[0] - to[0]}};
    part.moments.add(r2, {angle / 2, (1.0 / 3) * outward, r2 * angle / 4});
    part.rim += std::sqrt(r2) * angle;
  };
  trace(polygon, disc, on_chord, on_arc);
  part.moments = part.moments.translated(disc.centre);
  return part;
}

// What one face of a polyhedron contributes to its part in a ball about the origin. The face meets
// the ball in a disc about the foot of the perpendicular, and is summed as a fan about that foot.
class FaceInBall {
 public:
  FaceInBall(const Vec<3>& normal, const Vec<3>& corner, double squared_radius)
      : height_(dot(normal, corner)),
        squared_disc_(greater(squared_radius - height_ * height_, 0)),
        cone_cosine_(std::fabs(height_) / greater(std::sqrt(squared_radius), std::fabs(height_))) {
    const Vec<3> not_parallel = std::fabs(normal[0]) < 0.5 ? Vec<3>{{1, 0, 0}} : Vec<3>{{0, 1, 0}};
    x_axis_ = cross(normal, not_parallel);
    x_axis_ = 1 / norm(x_axis_) * x_axis_;
    y_axis_ = cross(normal, x_axis_);
  }

  void add_edge(const Vec<3>& start, const Vec<3>& end) {
    const Vec<2> from{{dot(x_axis_, start), dot(y_axis_, start)}};
    const Vec<2> to{{dot(x_axis_, end), dot(y_axis_, end)}};
    const Chord chord(from, to, squared_disc_);
    const Vec<2> side[2] = {chord.entry, chord.exit};
    triangles_.add_simplex(0.5 * cross(chord.entry, chord.exit), side);
    sectors_ += chord.angle_before + chord.angle_after;
    wedges_ += solid_angle(from, chord.entry) + solid_angle(chord.exit, to);
    crossed_ |= chord.exists;
  }

  double height() const { return height_; }
  double area() const { return triangles_.mass + squared_disc_ * sector_angle() / 2; }

  // The integral of |x|² over the face's part in the ball.
  double second() const {
    const double in_plane = triangles_.second + squared_disc_ * squared_disc_ * sector_angle() / 4;
    return in_plane + height_ * height_ * area();
  }

  // The signed solid angle of the face's part outside the ball.
  double solid_angle_outside() const {
    return std::copysign(1.0, height_) * (wedges_ - sectors_ * (1 - cone_cosine_));
  }

 private:
  // A disc that no edge crosses is wholly inside the face or wholly outside.
  double sector_angle() const {
    if (crossed_) return sectors_;
    return sectors_ > kPi ? 2 * kPi : 0;
  }

  // Of the triangle of the foot, `a` and `b`, by Van Oosterom and Strackee (1983).
  double solid_angle(const Vec<2>& a, const Vec<2>& b) const {
    const double h = std::fabs(height_);
    const double lift =
        (std::sqrt(h * h + squared_norm(a)) + h) * (std::sqrt(h * h + squared_norm(b)) + h);
    return 2 * std::atan2(cross(a, b), lift + dot(a, b));
  }

  double height_;
  double squared_disc_;  // The squared radius of the disc.
  double cone_cosine_;   // Of the half-angle that the disc subtends at the origin.
  Vec<3> x_axis_;
  Vec<3> y_axis_;
  Moments<2> triangles_;  // Over the chords.
  double sectors_ = 0;    // The plane angle of the parts of edges outside the disc,
  double wedges_ = 0;     // and the solid angle of the triangles that join them to the foot.
  bool crossed_ = false;
};

// By the divergence theorem, for the fields x, (|x|² - r²) and |x|² x. The polyhedron is measured.
template <class OnFace>
BallPart<3> part_in_ball(const Polyhedron& polyhedron, const Ball<3>& ball, OnFace on_face) {
  BallPart<3> part;
  const double r2 = ball.squared_radius;
  if (!(r2 > 0)) return part;
  double solid_angle = 0;
  bool cut = false;
  polyhedron.for_each_face([&](int face, double size) {
    if (!(size > 0)) return;
    const Vec<3> normal = polyhedron.face_normal(face);
    FaceInBall sums(normal, polyhedron.face_corner(face) - ball.centre, r2);
    polyhedron.for_each_side(face, [&](const Vec<3>& from, const Vec<3>& to) {
      sums.add_edge(from - ball.centre, to - ball.centre);
    });
    const double area = sums.area();
    const Vec<3> first = 0.5 * (sums.second() - r2 * area) * normal;
    const double volume = sums.height() * area / 3;
    const double second = sums.height() * sums.second() / 5;
    part.moments.add(1, {volume, first, second});
    solid_angle += sums.solid_angle_outside();
    cut |= area != 0;
    on_face(face, area);
  });
  // A ball that no face cuts is wholly inside the polyhedron or wholly outside.
  if (!cut) solid_angle = solid_angle > 2 * kPi ? 4 * kPi : 0;
  part.rim = r2 * solid_angle;
  part.moments.add(std::sqrt(r2) * part.rim, {1.0 / 3, Vec<3>::filled(0), r2 / 5});
  part.moments = part.moments.translated(ball.centre);
  return part;
}

}  // namespace geomot
