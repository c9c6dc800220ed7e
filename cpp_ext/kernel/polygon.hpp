// A convex polygon in the plane or in space, clipped by half-spaces as by Sutherland and Hodgman.
#pragma once

#include "kernel/moments.hpp"
#include "kernel/vertices.hpp"

namespace geomot {

// The vertices form a doubly linked ring, anticlockwise. The sides are called faces, as in
// `Polyhedron`, and are numbered in the order they were made.
template <int D>
class Polygon {
 public:
  static constexpr int kDim = D;
  static constexpr int kRank = 2;  // Its own dimension.
  static constexpr int kBoxFaces = 4;
  static constexpr int kMaxKnownSides = 32;  // For `set_sides`, whose mask has so many bits.

  Polygon(Arena& arena, int capacity) : vertices_(arena, capacity), capacity_(capacity) {
    sides_ = arena.take<Side>(capacity);
    cuts_ = arena.take<Cut>(capacity);
    sizes_ = arena.take<double>(capacity);
  }

  const Vertices<D>& vertices() const { return vertices_; }
  bool empty() const { return vertices_.size() == 0; }
  bool overflowed() const { return overflowed_; }
  int face_count() const { return faces_; }
  int next(int vertex) const { return sides_[vertex].next; }
  int face_after(int vertex) const { return sides_[vertex].face; }

  // Face `k` runs from corner `k` to the next.
  void set_corners(const Vec<D>* corners, int count) {
    vertices_.clear();
    for (int k = 0; k < count; ++k) {
      const int next = k + 1 < count ? k + 1 : 0;
      const int previous = k > 0 ? k - 1 : count - 1;
      sides_[vertices_.add(corners[k])] = {next, previous, k};
    }
    faces_ = count;
    overflowed_ = false;
  }

  void set_box(const Vec<2>& lower, const Vec<2>& upper) {
    const Vec<2> corners[4] = {lower, {{upper[0], lower[1]}}, upper, {{lower[0], upper[1]}}};
    set_corners(corners, 4);
  }

  // Starts from sides that are expected to follow each other anticlockwise, which is much cheaper
  // than cutting them out of a box. They become the faces after the box's. Returns false, and
  // leaves no valid cell, unless they all bound a polygon that lies inside the box. `redundant`
  // then has a bit for each side that its two neighbours cut away.
  bool set_sides(const HalfSpace<2>* sides, int count, const Bounds<2>& box,
                 std::uint32_t& redundant) {
    vertices_.clear();
    Bounds<2> extent;
    bool turns_left = true;
    int winding_number = 0;  // Of the normals.
    for (int k = 0, previous = count - 1; k < count; previous = k++) {
      const HalfSpace<2>& in = sides[previous];
      const HalfSpace<2>& out = sides[k];
      const double turn = cross(in.normal, out.normal);
      const Vec<2> foot = in.offset / squared_norm(in.normal) * in.normal;
      const double along = (out.offset - dot(out.normal, foot)) / turn;
      const Vec<2> corner = foot + along * Vec<2>{{-in.normal[1], in.normal[0]}};
      turns_left &= turn > 0;
      winding_number += (in.normal[1] < 0) & (out.normal[1] >= 0);
      extent.add(corner);
      sides_[vertices_.add(corner)] = {k + 1 < count ? k + 1 : 0, previous, kBoxFaces + k};
    }
    redundant = 0;
    if (!turns_left || winding_number != 1) return false;
    for (int k = 0; k < count; ++k) {
      const bool runs_forward = cross(sides[k].normal, vertices_[next(k)] - vertices_[k]) > 0;
      redundant |= std::uint32_t{!runs_forward} << k;
    }
    faces_ = kBoxFaces + count;
    overflowed_ = false;
    return redundant == 0 && box.contains(extent);
  }

  // `other` must not have a greater capacity.
  void assign(const Polygon& other) {
    vertices_.assign(other.vertices_);
    copy_array(other.sides_, vertices_.end(), sides_);
    faces_ = other.faces_;
    overflowed_ = false;
  }

  // Returns whether anything was cut off. If so, the cut is the last face.
  bool clip(const HalfSpace<D>& half) {
    if (!vertices_.mark_outside(half)) return false;

    // Rounding can mark several runs of vertices. Each is replaced by a side of its own.
    int cuts = 0;
    int ends = 0;
    constexpr int kGroup = 3;  // A cut seldom removes more vertices.
    vertices_.template for_each_marked_padded<kGroup>([&](int vertex, bool is_real) {
      cuts_[cuts].first = vertex;
      cuts_[ends].last = vertex;
      cuts += is_real & !vertices_.is_marked(sides_[vertex].previous);
      ends += is_real & !vertices_.is_marked(sides_[vertex].next);
    });
    if (faces_ == capacity_ || !vertices_.has_room_for(2 * cuts)) {
      overflowed_ = true;
      vertices_.clear();
      return false;
    }
    if (cuts > 1) {  // The starts and ends were found in the order of their slots, so pair them up.
      for (int c = 0; c < cuts; ++c) cuts_[c].last = end_of_run(cuts_[c].first);
    }
    for (int c = 0; c < cuts; ++c) replace_run(cuts_[c].first, cuts_[c].last);
    vertices_.remove_marked();
    ++faces_;
    return true;
  }

  // Returns the area, and finds the length of each face.
  double measure() {
    for (int face = 0; face < faces_; ++face) sizes_[face] = 0;
    double area = 0;
    for_each_simplex([&](int face, double size, const Vec<D>&, const Vec<D>(&side)[2]) {
      area += size;
      sizes_[face] += norm(side[1] - side[0]);
    });
    return area;
  }

  // Valid after `measure`. Zero for a face that was cut away.
  double face_size(int face) const { return sizes_[face]; }

  // Calls `visit(vertex)` on the vertices, anticlockwise.
  template <class Visit>
  void for_each_in_order(Visit visit) const {
    if (empty()) return;
    int vertex = vertices_.first();
    for (int k = 0; k < vertices_.size(); ++k) {
      visit(vertex);
      vertex = next(vertex);
    }
  }

  // After `measure`, calls `visit(face, length)` on the faces that remain, anticlockwise.
  template <class Visit>
  void for_each_face(Visit visit) const {
    for_each_in_order([&](int vertex) { visit(face_after(vertex), sizes_[face_after(vertex)]); });
  }

  // After `measure`, calls `visit(normal, point)` for the sides whose direction is well
  // conditioned.
  template <class Visit>
  void for_each_plane(Visit visit) const {
    constexpr double kMinShare = 1e-2;  // Of the perimeter.
    double total = 0;
    for_each_face([&](int, double size) { total += size; });
    vertices_.for_each([&](int vertex) {
      const Vec<2> side = vertices_[next(vertex)] - vertices_[vertex];
      if (norm(side) > kMinShare * total) visit(Vec<2>{{side[1], -side[0]}}, vertices_[vertex]);
    });
  }

  // Calls `visit(face, area, apex, side)` on triangles that fill the polygon and share an apex.
  // The ends of `side` are relative to the apex.
  template <class Visit>
  void for_each_simplex(Visit visit) const {
    if (empty()) return;
    const Vec<D> apex = vertices_[vertices_.first()];
    vertices_.for_each([&](int vertex) {
      const Vec<D> side[2] = {vertices_[vertex] - apex, vertices_[next(vertex)] - apex};
      if constexpr (D == 2) {
        visit(face_after(vertex), 0.5 * cross(side[0], side[1]), apex, side);
      } else {
        visit(face_after(vertex), 0.5 * norm(cross(side[0], side[1])), apex, side);
      }
    });
  }

 private:
  struct Side {  // The side that leaves a vertex, anticlockwise.
    int next;
    int previous;
    int face;
  };
  struct Cut {  // A run of marked vertices.
    int first;
    int last;
  };

  int end_of_run(int vertex) const {
    while (vertices_.is_marked(next(vertex))) vertex = next(vertex);
    return vertex;
  }

  void replace_run(int first, int last) {
    const int before = sides_[first].previous;
    const int after = sides_[last].next;
    const int entry = vertices_.add_crossing(before, first);
    const int exit = vertices_.add_crossing(after, last);
    sides_[before].next = entry;
    sides_[entry] = {exit, before, faces_};
    sides_[exit] = {after, entry, sides_[last].face};
    sides_[after].previous = exit;
  }

  Vertices<D> vertices_;
  Side* sides_;
  Cut* cuts_;
  double* sizes_;
  int capacity_;
  int faces_ = 0;
  bool overflowed_ = false;
};

}  // namespace geomot
