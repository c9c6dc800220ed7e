// A triangle mesh that can be edited only in ways that keep its topology and its feature curves.
#pragma once

#include <vector>

#include "remeshing/curves.hpp"
#include "remeshing/shape.hpp"
#include "remeshing/source.hpp"

namespace geomot {

// A place on the source for a vertex. On a feature curve it has an arc too.
struct Place : SurfacePoint {
  double arc = 0;
};

// A face as one of its vertices sees it: the other two, anticlockwise.
struct Wedge {
  Id face;
  Id from;
  Id to;
  bool has(Id vertex) const { return from == vertex || to == vertex; }
  Id other(Id vertex) const { return from == vertex ? to : from; }
};

struct Vertex : SurfacePoint {
  static constexpr Id kFree = -1;    // In `node`: it is inside a patch,
  static constexpr Id kCorner = -2;  // or it never moves.

  // In `pending`: the passes that have not seen it since something changed round it.
  enum Pass : std::uint8_t { kRelax = 1, kFlip = 2, kEvenValences = 4, kPolish = 8, kAll = 15 };

  Id node = kFree;
  double length = 0;             // That its edges should have.
  std::vector<Wedge> ring = {};  // Empty once it is gone.
  std::uint8_t pending = kAll;
  bool is_held = false;       // It keeps two faces apart, so the usual passes leave it.
  Id origin = kNone;          // For a corner, its number in the source.
  double limit = 0;           // On the distance from the source to its faces.
  double offset = 0;          // From its cell's centroid when it last moved, over its length.
  double curvature = 0;       // The measured distance, over the square of the edges' length.
  double crowding = 0;        // Its edges are at most the common length over this.
  double strictness = 1;      // Its error and limit are the common ones over this.
  std::vector<Id> ends = {};  // The nodes of a corner.

  // Whether a pass has yet to see it, which it is now taken to do.
  bool is_due(Pass pass) { return std::exchange(pending, pending & ~pass) & pass && !is_held; }
  bool is_free() const { return node == kFree; }
  bool is_corner() const { return node == kCorner; }
  bool is_on_curve() const { return node >= 0; }
};

struct Triangle {
  Face corners;  // The first is `kNone` once it is gone.
  Id patch;
  Id home;                  // A face of the source near it, in the same patch.
  Id first_sample = kNone;  // Of the list of those that it stands for.
  double error = 0;         // No sample of that list is further from it.

  bool is_gone() const { return corners[0] == kNone; }
  bool is_frozen() const { return patch == Source::kFrozen; }
};

// A point of the source, from which the distance to the mesh is watched.
struct Sample {
  Vec<3> point;
  Id face;  // Of the source.
  Id next;
};

// Each vertex lists its faces, so edges may have any number of them. Those with other than two are
// features. A split or a flip is a homeomorphism, and a collapse is one under the link condition of
// Dey, Edelsbrunner, Guha and Nekhayev (1999), here with the curves as a lower stratum.
class Mesh {
 public:
  std::vector<Vertex> vertices;
  std::vector<Triangle> faces;
  std::vector<Sample> samples;
  Curves curves;
  std::size_t count = 0;   // Of vertices that are not gone.
  double polished_to = 0;  // The angle that `Vertex::kPolish` refers to.

  Id vertex_slots() const { return static_cast<Id>(vertices.size()); }
  Id face_slots() const { return static_cast<Id>(faces.size()); }
  const Vec<3>& point(Id v) const { return vertices[v].point; }

  Shape shape(const Vec<3>& apex, const Wedge& w) const {
    return {apex, point(w.from), point(w.to)};
  }
  Shape shape(const Face& c) const { return {point(c[0]), point(c[1]), point(c[2])}; }
  Facet facet(const Face& c) const { return {point(c[0]), point(c[1]), point(c[2])}; }

  // The least `sin2_min_angle` of two faces, or of those of a vertex if it were at `place`.
  double least_sin2(const Face& first, const Face& second) const {
    return lesser(shape(first).sin2_min_angle(), shape(second).sin2_min_angle());
  }
  double least_sin2(Id v, const Vec<3>& place) const {
    double least = 1;
    for (const Wedge& w : vertices[v].ring) least = lesser(least, shape(place, w).sin2_min_angle());
    return least;
  }

  // The faces to the left and right of the edge from `a` to `b`, as `a` sees them, or null.
  std::pair<const Wedge*, const Wedge*> wedges_on(Id a, Id b) const {
    std::pair<const Wedge*, const Wedge*> found;
    for (const Wedge& w : vertices[a].ring) {
      if (w.from == b) found.first = &w;
      if (w.to == b) found.second = &w;
    }
    return found;
  }

  // An edge's length over the one that it should have.
  double stretch(Id a, Id b) const {
    return 2 * norm(point(a) - point(b)) / (vertices[a].length + vertices[b].length);
  }

  double limit(const Face& c) const {
    return lesser(lesser(vertices[c[0]].limit, vertices[c[1]].limit), vertices[c[2]].limit);
  }

  // Calls `visit(face)` for each face that may be edited.
  template <class Visit>
  void for_each_face(Visit visit) const {
    for (Id f = 0; f < face_slots(); ++f) {
      if (!faces[f].is_gone() && !faces[f].is_frozen()) visit(f);
    }
  }

  // Calls `visit(a, b)` for each edge, once or, on a curve, once for each of its faces.
  template <class Visit>
  void for_each_edge(Visit visit) const {
    for (Id a = 0; a < vertex_slots(); ++a) {
      for (const Wedge& w : vertices[a].ring) {
        if (a < w.from || feature_node(a, w.from) != kNone) visit(a, w.from);
      }
    }
  }

  // Calls `visit(node, a, b)` for each edge on a curve, with the node that it starts from.
  template <class Visit>
  void for_each_curve_edge(Visit visit) const {
    for (Id node = 0, end = static_cast<Id>(curves.nodes.size()); node < end; ++node) {
      const Curves::Node start = curves.nodes[node];
      if (start.vertex == kNone || start.next == kNone) continue;
      visit(node, start.vertex, curves.nodes[start.next].vertex);
    }
  }

  bool are_joined(Id a, Id b) const {
    if (vertices[a].ring.size() > vertices[b].ring.size()) std::swap(a, b);
    return std::ranges::any_of(vertices[a].ring, [=](const Wedge& w) { return w.has(b); });
  }

  bool is_frozen(Id a, Id b) const {
    const auto freezes = [&](const Wedge& w) { return w.has(b) && faces[w.face].is_frozen(); };
    return vertices[a].is_corner() && std::ranges::any_of(vertices[a].ring, freezes);
  }

  // If an edge is on a curve, the node that it starts from, or else `kNone`.
  Id feature_node(Id a, Id b) const {
    if (vertices[a].is_free() || vertices[b].is_free()) return kNone;
    if (vertices[a].is_on_curve()) return link_from(vertices[a].node, b);
    for (const Id node : vertices[a].ends) {
      if (const Id link = link_from(node, b); link != kNone) return link;
    }
    return kNone;
  }

  // The largest distance between a curve and its edge that starts from a node.
  double sag_after(Id node) const {
    const Curves::Node& start = curves.nodes[node];
    const Curves::Node& end = curves.nodes[start.next];
    return curves.sag(start.arc, point(start.vertex), end.arc, point(end.vertex));
  }

  void add_face(const Face& corners, Id patch, Id home);
  void add_sample(const SurfacePoint& place, Id face);
  void move(Id v, const Place& place);

  // The faces on the edge keep their half at `b`, and those at `a` are new, in the order of its
  // ring. Returns the new vertex.
  Id split(Id a, Id b, const Place& place);

  // Whether `a` may be merged into its neighbour `b`.
  bool can_collapse(Id a, Id b) const;
  void collapse(Id a, Id b);

  // `left` is the face (a, b, c) and `right` the face (a, d, b), as `a` sees them. They become
  // (a, d, c) and (b, c, d).
  bool can_flip(Id a, const Wedge& left, const Wedge& right) const;
  void flip(Id a, Wedge left, Wedge right);

  // Drops what is gone, and puts the rest in k-d tree order.
  void compact(Team& team);

 private:
  Id link_from(Id node, Id vertex) const {
    const Curves::Node& own = curves.nodes[node];
    if (own.next != kNone && curves.nodes[own.next].vertex == vertex) return node;
    const bool leads_back = own.previous != kNone && curves.nodes[own.previous].vertex == vertex;
    return leads_back ? own.previous : kNone;
  }

  void attach(Id face, const Face& corners);
  void detach(Id face);

  std::vector<Wedge> scratch_;
};

}  // namespace geomot
