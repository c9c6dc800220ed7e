// A polyhedron whose planes have moved a little, and whose faces still meet at the same corners.
//
// Each vertex is then found from its three planes, independently of the others. That vectorises,
// and takes a fraction of the time of cutting the cell out of a box again.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/polyhedron.hpp"

namespace geomot {

// The numbers of three faces, anticlockwise as seen from outside, in five bits each. The walls of
// the box come first, as in `Polyhedron`, and then the other faces that have an area.
using Corner = std::uint16_t;
inline constexpr int kCornerBits = 5;
inline constexpr int kMaxCornerFaces = 1 << kCornerBits;
inline constexpr Corner kNoCorner = 0;  // Pads a list.

// For a measured cell. The list is all padding if the corners do not fit, or if one of them has a
// face without area.
inline void list_corners(const Polyhedron& cell, std::span<Corner> corners) {
  constexpr int kMaxFacesEverCut = 128;
  constexpr unsigned kInvalid = 1 << (3 * kCornerBits);
  for (Corner& corner : corners) corner = kNoCorner;
  const std::size_t count = cell.vertices().size();
  if (count > corners.size() || cell.face_count() > kMaxFacesEverCut) return;

  unsigned numbers[kMaxFacesEverCut];
  unsigned next = 0;
  for (int face = 0; face < cell.face_count(); ++face) {
    const bool is_listed = (face < Polyhedron::kBoxFaces) | cell.has_area(face);
    numbers[face] = is_listed ? next : kInvalid;
    next += is_listed;
  }
  if (next > kMaxCornerFaces) return;
  unsigned all = 0;
  Corner* end = corners.data();
  cell.vertices().for_each([&](int vertex) {
    const int* const faces = cell.faces_at(vertex);
    const unsigned corner = numbers[faces[0]] | numbers[faces[1]] << kCornerBits |
                            numbers[faces[2]] << (2 * kCornerBits);
    *end++ = static_cast<Corner>(corner);
    all |= corner;
  });
  if (all >= kInvalid) corners[0] = kNoCorner;
}

class Skeleton {
 public:
  void set_box(const Bounds<3>& box) {
    box_ = box;
    face_count_ = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto up = Vec<3>::generate([=](int k) { return 1.0 * (k == axis); });
      planes_[face_count_++] = {-up, -box.lower[axis]};
      planes_[face_count_++] = {up, box.upper[axis]};
    }
  }

  void add_face(const HalfSpace<3>& half) { planes_[face_count_++] = {half.normal, half.offset}; }

  // Finds the vertices, and measures the polyhedron. Returns false unless it is the intersection of
  // the half-spaces and the box, is thicker than `rounding`, and has well conditioned vertices.
  bool place(std::span<const Corner> corners, double rounding) {
    centre_planes(corners[0]);
    gather_planes(corners);
    if (!intersect_planes()) return false;
    gather_heads();
    if (!measure_edges()) return false;
    return measure_faces(rounding) && is_in_box();
  }

  // These are valid after `place`.
  double volume() const { return volume_; }
  const double* face_sizes() const { return sizes_; }

  // From signed tetrahedra between the origin, the foot of its perpendicular on a face, and a side.
  Moments<3> moments() const {
    alignas(64) double sums[4][kLanes] = {};
    for (int k = 0; k < kDegree; ++k) {
      for (int first = 0; first < padded_count_; first += kLanes) {
#pragma GCC unroll 1
        for (int lane = 0; lane < kLanes; ++lane) {
          const int v = first + lane;
          const Plane& plane = planes_at_[k][v];
          const Vec<3> base[3] = {plane.offset * plane.normal, vertex(v), heads_[k][v].point};
          Moments<3> part;
          part.add_simplex(v < count_ ? triangles_[k][v] * plane.offset * (1.0 / 3) : 0, base);
          for (int axis = 0; axis < 3; ++axis) sums[axis][lane] += part.first[axis];
          sums[3][lane] += part.second;
        }
      }
    }
    Moments<3> total{.mass = volume_};
    for (int lane = 0; lane < kLanes; ++lane) {
      total.first += Vec<3>::generate([&](int axis) { return sums[axis][lane]; });
      total.second += sums[3][lane];
    }
    return total.translated(origin_);
  }

 private:
  static constexpr int kDegree = 3;
  static constexpr int kLanes = 8;  // The doubles in an AVX-512 register.
  static constexpr int kCapacity = 2 * kMaxCornerFaces;
  // Of three unit normals. Cramer's rule loses the digits that this has zeros.
  static constexpr double kMinDeterminant = 1e-3;

  // Whole rows of 32 bytes are gathered in one move each, and transposed in registers.
  struct alignas(32) Plane {
    Vec<3> normal;
    double offset;
  };
  struct alignas(32) PaddedPoint {
    Vec<3> point;
    double padding;
  };

  static int face_of(Corner corner, int k) {
    return (corner >> (kCornerBits * k)) & (kMaxCornerFaces - 1);
  }

  Vec<3> vertex(int v) const { return vertices_[v].point; }

  // Cramer's rule. Edge `k` has face `k` on its left, and leaves against `cofactors[k + 1]`.
  struct Meeting {
    Vec<3> cofactors[kDegree];
    double determinant;
    Vec<3> point;

    Meeting(const Plane& a, const Plane& b, const Plane& c)
        : cofactors{cross(b.normal, c.normal), cross(c.normal, a.normal),
                    cross(a.normal, b.normal)},
          determinant(dot(a.normal, cofactors[0])),
          point(1 / determinant *
                (a.offset * cofactors[0] + b.offset * cofactors[1] + c.offset * cofactors[2])) {}
  };

  // Gives them unit normals, and offsets from a vertex, so that errors follow the cell's size.
  void centre_planes(Corner corner) {
    origin_ = Meeting(planes_[face_of(corner, 0)], planes_[face_of(corner, 1)],
                      planes_[face_of(corner, 2)])
                  .point;
    const Vec<3> origin = origin_;
    const int padded = (face_count_ + kLanes - 1) / kLanes * kLanes;
    for (int face = 0; face < padded; ++face) {
      const Plane plane = planes_[face];
      const double scale = 1 / norm(plane.normal);
      centred_[face] = {scale * plane.normal, scale * (plane.offset - dot(plane.normal, origin))};
    }
  }

  // The last lanes repeat the first corner.
  void gather_planes(std::span<const Corner> corners) {
    count_ = static_cast<int>(corners.size());
    while (corners[count_ - 1] == kNoCorner) --count_;
    padded_count_ = (count_ + kLanes - 1) / kLanes * kLanes;
    for (int v = padded_count_ - 1; v >= 0; --v) {
      const Corner corner = corners_[v] = corners[v < count_ ? v : 0];
#pragma GCC unroll 3
      for (int k = 0; k < kDegree; ++k) {
        planes_at_[k][v] = centred_[face_of(corner, k)];
        tails_[face_of(corner, k)][face_of(corner, (k + 2) % kDegree)] =
            static_cast<std::uint8_t>(v);
      }
    }
  }

  // The normal cones of the vertices must all be positive, and cover some direction only once.
  bool intersect_planes() {
    constexpr Vec<3> kDirection = {{0.5377, 0.3188, 0.7806}};  // Any that no lattice has.
    std::int64_t failures = 0;
    std::int64_t covers = 0;
    for (std::int64_t v = 0; v < padded_count_; ++v) {
      const Meeting meeting(planes_at_[0][v], planes_at_[1][v], planes_at_[2][v]);
      vertices_[v] = {meeting.point, 0};
      const auto faces = [&](int k) { return dot(meeting.cofactors[k], kDirection) > 0; };
      failures += !(meeting.determinant > kMinDeterminant);
      covers += faces(0) & faces(1) & faces(2) & (v < count_);
    }
    return failures == 0 && covers == 1;
  }

  void gather_heads() {
    for (int v = 0; v < padded_count_; ++v) {
      const Corner corner = corners_[v];
#pragma GCC unroll 3
      for (int k = 0; k < kDegree; ++k) {
        heads_[k][v] = vertices_[tails_[face_of(corner, (k + 2) % kDegree)][face_of(corner, k)]];
      }
    }
  }

  // Every edge must still run the same way, which is away from the third face at its tail.
  bool measure_edges() {
    std::int64_t failures = 0;
    for (int k = 0; k < kDegree; ++k) {
      const Plane* const left = planes_at_[k];
      const Plane* const behind = planes_at_[(k + 1) % kDegree];
      for (int v = 0; v < padded_count_; ++v) {
        const Vec<3> head = heads_[k][v].point;
        failures += !(dot(head - vertex(v), behind[v].normal) < 0);
        triangles_[k][v] = 0.5 * dot(left[v].normal, cross(vertex(v), head));
      }
    }
    return failures == 0;
  }

  bool measure_faces(double rounding) {
    for (double& size : sizes_) size = 0;
    for (int v = 0; v < count_; ++v) {
#pragma GCC unroll 3
      for (int k = 0; k < kDegree; ++k) sizes_[face_of(corners_[v], k)] += triangles_[k][v];
    }
    double boundary = 0;
    double volume = 0;
    bool has_all_facets = true;
    for (int face = 0; face < face_count_; ++face) {
      boundary += sizes_[face];
      volume += sizes_[face] * centred_[face].offset;
      has_all_facets &= (sizes_[face] > 0) | (face < Polyhedron::kBoxFaces);
    }
    volume_ = volume / 3;
    return has_all_facets && volume_ > boundary * rounding;
  }

  // Convexity has settled it for the walls that are faces.
  bool is_in_box() const {
    Bounds<3> extent;
    for (int v = 0; v < count_; ++v) extent.add(vertex(v));
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      inside &= (sizes_[2 * axis] > 0) | (origin_[axis] + extent.lower[axis] >= box_.lower[axis]);
      inside &=
          (sizes_[2 * axis + 1] > 0) | (origin_[axis] + extent.upper[axis] <= box_.upper[axis]);
    }
    return inside;
  }

  Bounds<3> box_;
  Vec<3> origin_;
  int face_count_ = 0;
  int count_ = 0;
  int padded_count_ = 0;
  double volume_ = 0;

  // By face.
  alignas(64) Plane planes_[kMaxCornerFaces] = {};
  alignas(64) Plane centred_[kMaxCornerFaces];
  alignas(64) double sizes_[kMaxCornerFaces];
  std::uint8_t tails_[kMaxCornerFaces][kMaxCornerFaces] = {};  // By an edge's left and right faces.

  // By vertex, and by edge from it.
  Corner corners_[kCapacity];
  alignas(64) PaddedPoint vertices_[kCapacity];
  alignas(64) Plane planes_at_[kDegree][kCapacity];
  alignas(64) PaddedPoint heads_[kDegree][kCapacity];
  alignas(64) double triangles_[kDegree][kCapacity];  // Between the edge and the foot on its left.
};

}  // namespace geomot
