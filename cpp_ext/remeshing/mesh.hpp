// A triangle mesh that can be edited only in ways that keep its topology and its feature curves.
#pragma once

#include <vector>

#include "remeshing/curves.hpp"

namespace geomot {

// Each vertex lists its faces, so edges may have any number of them. Those with other than two are
// features. A split or a flip is a homeomorphism, and a collapse is one under the link condition of
// Dey, Edelsbrunner, Guha and Nekhayev (1999), here with the curves as a lower stratum.
class Mesh {
 public:
  using Id = std::int32_t;
  static constexpr Id kFree = -1;    // In `Vertex::node`: it is inside a patch,
  static constexpr Id kCorner = -2;  // or it never moves.

  // A face as one of its vertices sees it: the other two, anticlockwise.
  struct Wedge {
    Id face;
    Id from;
    Id to;
    bool has(Id vertex) const { return from == vertex || to == vertex; }
    Id other(Id vertex) const { return from == vertex ? to : from; }
  };

  struct Vertex : SurfacePoint {
    double length = 0;      // That its edges should have.
    double refinement = 1;  // A factor on its size that moves with it.
    Id node = kFree;
    std::vector<Wedge> ring = {};  // Empty once it is gone.
    std::vector<Id> ends = {};     // The nodes of a corner.
  };

  std::vector<Vertex> vertices;
  std::vector<Id> patches;  // By face.
  Curves curves;
  std::size_t count = 0;  // Of vertices that are not gone.

  const Vec<3>& point(Id v) const { return vertices[v].point; }

  void add_face(const Face& corners, Id patch) {
    patches.push_back(patch);
    attach(static_cast<Id>(patches.size()) - 1, corners);
  }

  // Calls `visit(face, corners)` once for each face.
  template <class Visit>
  void for_each_face(Visit visit) const {
    for (Id v = 0; v < static_cast<Id>(vertices.size()); ++v) {
      for (const Wedge& w : vertices[v].ring) {
        if (v < w.from && v < w.to) visit(w.face, Face{v, w.from, w.to});
      }
    }
  }

  bool are_joined(Id a, Id b) const {
    return std::ranges::any_of(vertices[a].ring, [=](const Wedge& w) { return w.has(b); });
  }

  // If an edge is on a curve, the node that it starts from, or else -1.
  Id feature_node(Id a, Id b) const {
    if (vertices[a].node == kFree || vertices[b].node == kFree) return -1;
    const auto look = [&](Id node) {
      const auto [vertex, previous, next, arc] = curves.nodes[node];
      if (next >= 0 && curves.nodes[next].vertex == b) return node;
      return previous >= 0 && curves.nodes[previous].vertex == b ? previous : -1;
    };
    if (vertices[a].node >= 0) return look(vertices[a].node);
    for (const Id node : vertices[a].ends) {
      if (look(node) >= 0) return look(node);
    }
    return -1;
  }

  Id split(Id a, Id b, const SurfacePoint& location) {
    const auto middle = static_cast<Id>(vertices.size());
    const Id node = feature_node(a, b);
    vertices.push_back({location, 0.5 * (vertices[a].length + vertices[b].length),
                        0.5 * (vertices[a].refinement + vertices[b].refinement)});
    vertices.back().ring.reserve(8);
    if (node >= 0) vertices.back().node = curves.insert_after(node, middle);
    ++count;
    scratch_.clear();
    std::ranges::copy_if(vertices[a].ring, std::back_inserter(scratch_),
                         [=](const Wedge& w) { return w.has(b); });
    for (const Wedge& w : scratch_) {
      detach(w.face, {a, w.from, w.to});
      attach(w.face, {middle, w.from, w.to});
      add_face({a, w.from == b ? middle : w.from, w.to == b ? middle : w.to}, patches[w.face]);
    }
    return middle;
  }

  // Whether `a` may be merged into its neighbour `b`.
  bool can_collapse(Id a, Id b) const {
    const Vertex& gone = vertices[a];
    if (gone.node == kCorner) return false;
    if (gone.node >= 0) {
      if (feature_node(a, b) < 0) return false;
      const Curves::Node& node = curves.nodes[gone.node];
      if (feature_node(curves.nodes[node.previous].vertex, curves.nodes[node.next].vertex) >= 0)
        return false;
    }
    const auto is_apex = [&](Id c) {
      return std::ranges::any_of(gone.ring, [=](const Wedge& w) { return w.has(b) && w.has(c); });
    };
    for (const Wedge& w : gone.ring) {
      if (w.has(b)) continue;
      const bool from_shared = are_joined(b, w.from);
      const bool to_shared = are_joined(b, w.to);
      if ((from_shared && !is_apex(w.from)) || (to_shared && !is_apex(w.to))) return false;
      const auto is_twin = [&](const Wedge& x) { return x.has(w.from) && x.has(w.to); };
      if (from_shared && to_shared && std::ranges::any_of(vertices[b].ring, is_twin)) return false;
    }
    return true;
  }

  void collapse(Id a, Id b) {
    if (vertices[a].node >= 0) curves.remove(vertices[a].node);
    --count;
    vertices[b].refinement = lesser(vertices[a].refinement, vertices[b].refinement);
    for (const Wedge& w : std::exchange(vertices[a].ring, {})) {
      detach(w.face, {a, w.from, w.to});
      if (!w.has(b)) attach(w.face, {b, w.from, w.to});
    }
  }

  // `left` is the face (a, b, c) and `right` the face (a, d, b), as `a` sees them.
  bool can_flip(Id a, const Wedge& left, const Wedge& right) const {
    return feature_node(a, left.from) < 0 && left.to != right.from &&
           !are_joined(left.to, right.from);
  }

  void flip(Id a, const Wedge left, const Wedge right) {
    detach(left.face, {a, left.from, left.to});
    detach(right.face, {a, right.from, right.to});
    attach(left.face, {a, right.from, left.to});
    attach(right.face, {left.from, left.to, right.from});
  }

  // Drops the vertices that are gone, and puts the rest in k-d tree order.
  void compact(Team& team) {
    std::vector<Id> alive;
    std::vector<double> points;
    for (Id v = 0; v < static_cast<Id>(vertices.size()); ++v) {
      if (vertices[v].ring.empty()) continue;
      alive.push_back(v);
      points.insert(points.end(), point(v).coordinates, point(v).coordinates + 3);
    }
    std::vector<Id> order(alive.size());
    kd_order<3>(points.data(), order, team);
    std::vector<Id> numbers(vertices.size(), -1);
    std::vector<Vertex> kept;
    kept.reserve(alive.size());
    for (const Id k : order) {
      numbers[alive[k]] = static_cast<Id>(kept.size());
      kept.push_back(vertices[alive[k]]);
    }
    vertices = std::move(kept);
    for (Vertex& vertex : vertices) {
      for (Wedge& w : vertex.ring) w = {w.face, numbers[w.from], numbers[w.to]};
    }
    for (Curves::Node& node : curves.nodes)
      node.vertex = node.vertex < 0 ? -1 : numbers[node.vertex];
  }

 private:
  void attach(Id face, const Face& c) {
    for (int k = 0; k < 3; ++k)
      vertices[c[k]].ring.push_back({face, c[(k + 1) % 3], c[(k + 2) % 3]});
  }

  void detach(Id face, const Face& corners) {
    for (const Id v : corners) {
      std::vector<Wedge>& ring = vertices[v].ring;
      const auto found = std::ranges::find(ring, face, &Wedge::face);
      if (found == ring.end()) continue;
      *found = ring.back();
      ring.pop_back();
    }
  }

  std::vector<Wedge> scratch_;
};

}  // namespace geomot
