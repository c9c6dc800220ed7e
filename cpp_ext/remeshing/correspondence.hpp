// Finds the source face under each face and corner of a mesh, on their own side of every curve.
#pragma once

#include "remeshing/mesh.hpp"

namespace geomot {

class Correspondence {
 public:
  Correspondence(const Mesh& mesh, const Source& source) : mesh_(mesh), source_(source) {
    for (Id side = 0; side < 3 * source.surface.size(); ++side) {
      sides_at_.emplace_back(source.surface.face(side / 3)[side % 3], side);
    }
    std::vector<char> is_wanted(source.surface.points().size());
    for (Id side = 0; side < 3 * source.surface.size(); ++side) {
      is_wanted[sides_at_[side].first] |= source.twins[side] == kNone;
    }
    for (const Vertex& vertex : mesh.vertices) {
      if (vertex.is_corner()) is_wanted[vertex.origin] = true;
    }
    std::erase_if(sides_at_, [&](const auto& entry) { return !is_wanted[entry.first]; });
    std::ranges::sort(sides_at_);
  }

  Id under_corner(Id face, int k) const {
    const Triangle& triangle = mesh_.faces[face];
    const Id v = triangle.corners[k];
    const Vertex& vertex = mesh_.vertices[v];
    if (triangle.is_frozen()) return triangle.home;
    if (vertex.is_free()) return vertex.face;
    const auto [tail, head] = fan_border(v, triangle.corners[(k + 1) % 3]);
    // The source face that lies to the left of the same edge.
    auto entry = std::ranges::lower_bound(sides_at_, std::pair(tail, Id{0}));
    for (; entry != sides_at_.end() && entry->first == tail; ++entry) {
      const Id side = entry->second;
      const bool matches = head == kNone || source_.surface.face(side / 3)[(side + 1) % 3] == head;
      if (matches && source_.patches[side / 3] == triangle.patch) return side / 3;
    }
    return triangle.home;
  }

  // `under_corners` are those of its three corners.
  Id under_centroid(Id face, const Face& under_corners) const {
    const Triangle& triangle = mesh_.faces[face];
    if (triangle.is_frozen()) return triangle.home;
    const Vec<3> centroid = mesh_.facet(triangle.corners).at({1.0 / 3, 1.0 / 3, 1.0 / 3});
    Id best = triangle.home;
    double least = kInfinity;
    for (int k = 0; k < 3; ++k) {
      const auto end = source_.walk({mesh_.point(triangle.corners[k]), under_corners[k]}, centroid);
      const double distance = norm(end.point - centroid);
      if (distance < least) best = end.face;
      least = lesser(least, distance);
      if (!end.is_blocked && distance <= mesh_.limit(triangle.corners)) break;
    }
    return best;
  }

 private:
  // Turns clockwise round `v` from its edge to `toward`, up to the first that is on a curve or
  // frozen. Returns the source's edge there, without a head if the faces close round the vertex.
  std::pair<Id, Id> fan_border(Id v, Id toward) const {
    const Vertex& vertex = mesh_.vertices[v];
    for (std::size_t turn = 0; turn < vertex.ring.size(); ++turn) {
      if (mesh_.is_frozen(v, toward)) return {vertex.origin, mesh_.vertices[toward].origin};
      if (const Id first = mesh_.feature_node(v, toward); first != kNone) {
        const Id second = mesh_.curves.nodes[first].next;
        const bool runs_forward = mesh_.curves.nodes[first].vertex == v;
        return runs_forward ? mesh_.curves.source_edge(first, second)
                            : mesh_.curves.source_edge(second, first);
      }
      toward = std::ranges::find(vertex.ring, toward, &Wedge::to)->from;
    }
    return {vertex.origin, kNone};
  }

  const Mesh& mesh_;
  const Source& source_;
  std::vector<std::pair<Id, Id>> sides_at_;  // A vertex of the source, and a half-edge from it.
};

}  // namespace geomot
