// A convex polyhedron as a half-edge structure, clipped by half-spaces.
#pragma once

#include "kernel/moments.hpp"
#include "kernel/vertices.hpp"

namespace geomot {

// Every vertex has three edges; where more planes meet, vertices coincide. Half-edge `4 * v + k`
// leaves vertex `v`, and `k` = 0, 1, 2 turns anticlockwise as seen from outside.
//
// A cut pairs up the ends of the edges that it opens, whatever rounding did to the set of vertices
// outside the plane. So the surface always stays closed, and its signed integrals stay right.
class Polyhedron {
 public:
  static constexpr int kDim = 3;
  static constexpr int kRank = 3;  // Its own dimension.
  static constexpr int kBoxFaces = 6;

  Polyhedron(Arena& arena, int capacity) : vertices_(arena, capacity), capacity_(capacity) {
    twins_ = arena.take<int>(kStride * capacity);
    left_faces_ = arena.take<int>(kStride * capacity);
    edge_list_ = arena.take<int>(kDegree * capacity + 1);
    open_ends_ = arena.take<int>(capacity);
    faces_ = arena.take<Face>(capacity);
  }

  const Vertices<3>& vertices() const { return vertices_; }
  bool empty() const { return vertices_.size() == 0; }
  bool overflowed() const { return overflowed_; }
  int face_count() const { return face_count_; }

  // The three faces at a vertex, anticlockwise as seen from outside.
  const int* faces_at(int vertex) const { return left_faces_ + kStride * vertex; }

  // Faces `2 * k` and `2 * k + 1` are the lower and upper walls across axis `k`.
  void set_box(const Vec<3>& lower, const Vec<3>& upper) {
    vertices_.clear();
    for (int corner = 0; corner < 8; ++corner) {
      vertices_.add(
          Vec<3>::generate([&](int k) { return (corner >> k) & 1 ? upper[k] : lower[k]; }));
    }
    copy_array(kCube.twins, 8 * kStride, twins_);
    copy_array(kCube.left_faces, 8 * kStride, left_faces_);
    face_count_ = kBoxFaces;
    overflowed_ = false;
  }

  // `other` must not have a greater capacity.
  void assign(const Polyhedron& other) {
    vertices_.assign(other.vertices_);
    copy_array(other.twins_, kStride * vertices_.end(), twins_);
    copy_array(other.left_faces_, kStride * vertices_.end(), left_faces_);
    face_count_ = other.face_count_;
    overflowed_ = false;
  }

  // Returns whether anything was cut off. If so, the cut is the last face.
  bool clip(const HalfSpace<3>& half) {
    if (!vertices_.mark_outside(half)) return false;

    int cuts = 0;
    vertices_.for_each_marked([&](int vertex) {
      for (int edge = kStride * vertex; edge < kStride * vertex + kDegree; ++edge) {
        edge_list_[cuts] = edge;
        cuts += !vertices_.is_marked(head(edge));
      }
    });
    if (face_count_ == capacity_ || !vertices_.has_room_for(cuts)) {
      overflowed_ = true;
      vertices_.clear();
      return false;
    }
    for (int c = 0; c < cuts; ++c) edge_list_[c] = cut_edge(edge_list_[c]);
    for (int c = 0; c < cuts; ++c) close_face(edge_list_[c]);
    vertices_.remove_marked();
    ++face_count_;
    return true;
  }

  // Returns the volume, and finds the area of each face.
  double measure() {
    for (int face = 0; face < face_count_; ++face) faces_[face] = {};
    if (empty()) return 0;
    const Vec<3> apex = vertices_[vertices_.first()];
    vertices_.for_each([&](int vertex) {
      const Vec<3> from = vertices_[vertex] - apex;
      for (int edge = kStride * vertex; edge < kStride * vertex + kDegree; ++edge) {
        Face& face = faces_[left_faces_[edge]];
        face.doubled_area += cross(from, vertices_[head(edge)] - apex);
        face.corner = vertex;
        ++face.sides;
      }
    });
    double volume = 0;
    for (int face = 0; face < face_count_; ++face) {
      volume += dot(faces_[face].doubled_area, vertices_[faces_[face].corner] - apex);
    }
    return volume / 6;
  }

  // Valid after `measure`. Zero for a face that was cut away.
  double face_size(int face) const { return 0.5 * norm(faces_[face].doubled_area); }

  bool has_area(int face) const { return squared_norm(faces_[face].doubled_area) > 0; }

  // Valid after `measure`. A face that remains may still have no area, and be long.
  bool has_face(int face) const {
    const int* around = left_faces_ + kStride * faces_[face].corner;
    return vertices_.has(faces_[face].corner) &&
           (around[0] == face || around[1] == face || around[2] == face);
  }

  // These three are for faces that remain, and the first for those with an area.
  Vec<3> face_normal(int face) const { return 0.5 / face_size(face) * faces_[face].doubled_area; }
  Vec<3> face_corner(int face) const { return vertices_[faces_[face].corner]; }

  // Calls `visit(from, to)` on the sides of a face, anticlockwise as seen from outside.
  template <class Visit>
  void for_each_side(int face, Visit visit) const {
    int first = kStride * faces_[face].corner;
    while (left_faces_[first] != face) ++first;
    int sides = 0;
    for_each_in_loop(first, [&](int) { ++sides; });
    if (sides != faces_[face].sides) first = largest_loop(face);
    for_each_in_loop(first, [&](int edge) { visit(vertices_[tail(edge)], vertices_[head(edge)]); });
  }

  // After `measure`, calls `visit(normal, point)` for the faces whose normal is well conditioned.
  template <class Visit>
  void for_each_plane(Visit visit) const {
    constexpr double kMinShare = 1e-3;  // Of the surface area.
    double total = 0;
    for_each_face([&](int, double size) { total += size; });
    for_each_face([&](int face, double size) {
      if (size > kMinShare * total) visit(face_normal(face), face_corner(face));
    });
  }

  // After `measure`, calls `visit(face, area)` on every face.
  template <class Visit>
  void for_each_face(Visit visit) const {
    for (int face = 0; face < face_count_; ++face) visit(face, face_size(face));
  }

  // After `measure`, calls `visit(face, volume, apex, base)` on tetrahedra that fill the
  // polyhedron and share an apex. The triangle `base` lies in `face`, relative to the apex.
  template <class Visit>
  void for_each_simplex(Visit visit) const {
    if (empty()) return;
    const Vec<3> apex = vertices_[vertices_.first()];
    // Each face is a fan about its corner. The two edges at that corner span no triangle.
    int count = 0;
    vertices_.for_each([&](int vertex) {
      for (int edge = kStride * vertex; edge < kStride * vertex + kDegree; ++edge) {
        const int corner = faces_[left_faces_[edge]].corner;
        edge_list_[count] = edge;
        count += (corner != vertex) & (corner != head(edge));
      }
    });
    for (int k = 0; k < count; ++k) {
      const int edge = edge_list_[k];
      const int face = left_faces_[edge];
      const Vec<3> base[3] = {vertices_[faces_[face].corner] - apex, vertices_[tail(edge)] - apex,
                              vertices_[head(edge)] - apex};
      visit(face, dot(base[0], cross(base[1], base[2])) * (1.0 / 6), apex, base);
    }
  }

 private:
  static constexpr int kDegree = 3;
  static constexpr int kStride = 4;  // Entries for each vertex: its half-edges and a spare one.

  struct Face {
    Vec<3> doubled_area;
    int corner;  // Any vertex of the face.
    int sides;
  };

  struct Cube {
    int twins[8 * kStride];
    int left_faces[8 * kStride];
  };

  // Bit `k` of a corner's number says whether it is at the upper end of axis `k`. Its edges run
  // along x, y, z if it has an odd number of such bits, and along x, z, y otherwise.
  static constexpr Cube kCube = [] {
    Cube cube{};
    for (int corner = 0; corner < 8; ++corner) {
      const bool odd = (corner ^ (corner >> 1) ^ (corner >> 2)) & 1;
      for (int k = 0; k < 3; ++k) {
        const int axis = odd ? k : (3 - k) % 3;
        const int across = odd ? (axis + 2) % 3 : (axis + 1) % 3;
        const int neighbour = corner ^ (1 << axis);
        cube.twins[kStride * corner + k] = kStride * neighbour + (3 - k) % 3;
        cube.left_faces[kStride * corner + k] = 2 * across + ((corner >> across) & 1);
      }
    }
    return cube;
  }();

  static int tail(int edge) { return edge >> 2; }  // Divides by `kStride`.
  int head(int edge) const { return tail(twins_[edge]); }

  // The half-edge that follows `edge` around its left face: one step clockwise from its twin.
  int next(int edge) const {
    const bool twin_is_first = (twins_[edge] & (kStride - 1)) == 0;
    return twin_is_first ? twins_[edge] + 2 : twins_[edge] - 1;
  }

  template <class Visit>
  void for_each_in_loop(int first, Visit visit) const {
    int edge = first;
    do {
      visit(edge);
      edge = next(edge);
    } while (edge != first);
  }

  // Where many planes meet in a point, rounding can split loops without area off a face.
  int largest_loop(int face) const {
    int best = 0;
    double largest = -1;
    vertices_.for_each([&](int vertex) {
      const Vec<3> apex = vertices_[vertex];
      for (int first = kStride * vertex; first < kStride * vertex + kDegree; ++first) {
        if (left_faces_[first] != face) continue;
        auto area = Vec<3>::filled(0);
        for_each_in_loop(first, [&](int edge) {
          area += cross(vertices_[tail(edge)] - apex, vertices_[head(edge)] - apex);
        });
        if (squared_norm(area) <= largest) continue;
        largest = squared_norm(area);
        best = first;
      }
    });
    return best;
  }

  // Puts a vertex on an edge that leads from a marked vertex to a kept one, and returns its first
  // half-edge. The other two run along the new face. The last waits on a stack, one for each old
  // face, that is linked through the spare fourth entry.
  int cut_edge(int edge) {
    const int back = twins_[edge];
    const int made = kStride * vertices_.add_crossing(tail(back), tail(edge));
    const int right_face = left_faces_[back];
    twins_[made] = back;
    twins_[back] = made;
    left_faces_[made] = left_faces_[edge];
    left_faces_[made + 1] = face_count_;
    left_faces_[made + 2] = right_face;
    twins_[made + 3] = open_ends_[right_face];
    open_ends_[right_face] = made;
    return made;
  }

  // Joins a new vertex to the one that waits on its left face, by an edge of the new face.
  void close_face(int made) {
    int& top = open_ends_[left_faces_[made]];
    const int other = top;
    top = twins_[other + 3];
    twins_[made + 1] = other + 2;
    twins_[other + 2] = made + 1;
  }

  Vertices<3> vertices_;
  int* twins_;
  int* left_faces_;
  int* edge_list_;  // Scratch space.
  int* open_ends_;  // For each face, the top of the stack of `cut_edge`.
  Face* faces_;
  int capacity_;
  int face_count_ = 0;
  bool overflowed_ = false;
};

}  // namespace geomot
