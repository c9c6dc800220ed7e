// Borders, creases and seams: the input's polylines, and the vertices that now lie along them.
#pragma once

#include <algorithm>
#include <vector>

#include "surface/indexed_surface.hpp"

namespace geomot {

// A curve runs from one corner to another, or to the same. The vertices on it form a linked list
// of nodes, and a corner has a node for each curve end that it is.
class Curves {
 public:
  struct Node {
    Id vertex;
    Id previous;  // `kNone` at the ends.
    Id next;
    double arc;  // Along all curves, one after the other.
  };

  std::vector<Node> nodes;

  // Adds the next point of the input's curves, whose face holds the segment that follows it.
  void append(Id vertex, const SurfacePoint& place, bool starts_curve) {
    constexpr double kBetweenCurves = 1e-3;  // Any gap keeps the arcs of their ends apart.
    const auto number = static_cast<Id>(nodes.size());
    const double step = starts_curve ? kBetweenCurves : norm(place.point - points_.back().point);
    arcs_.push_back(number == 0 ? 0 : arcs_.back() + step);
    points_.push_back(place);
    source_vertices_.push_back(vertex);
    nodes.push_back({vertex, starts_curve ? kNone : number - 1, kNone, arcs_.back()});
    if (!starts_curve) nodes[number - 1].next = number;
  }

  bool is_end(Id node) const { return nodes[node].previous == kNone || nodes[node].next == kNone; }

  SurfacePoint at(double arc) const {
    const std::size_t k = segment_at(arc);
    const double share = clamped((arc - arcs_[k]) / greater(arcs_[k + 1] - arcs_[k], kTiny), 0, 1);
    return {points_[k].point + share * (points_[k + 1].point - points_[k].point), points_[k].face};
  }

  // The input's edge that leads from a node toward its neighbour, as two vertices.
  std::pair<Id, Id> source_edge(Id node, Id toward) const {
    std::size_t k = segment_at(nodes[node].arc);
    if (nodes[node].next == toward) return {source_vertices_[k], source_vertices_[k + 1]};
    if (k > 0 && arcs_[k] == nodes[node].arc) --k;
    return {source_vertices_[k + 1], source_vertices_[k]};
  }

  // The largest distance from the input's curve between two arcs to their chord, whose ends are
  // given. No point of the chord is further than that from the curve either.
  double sag(double from, const Vec<3>& start, double to, const Vec<3>& end) const {
    double most = 0;
    for (std::size_t k = segment_at(from) + 1; k < arcs_.size() && arcs_[k] < to; ++k) {
      const Vec<3> offset = points_[k].point - start;
      most = greater(most, squared_norm(offset - nearest_on_segment(end - start, offset)));
    }
    return std::sqrt(most);
  }

  double middle_after(Id node) const {
    return 0.5 * (nodes[node].arc + nodes[nodes[node].next].arc);
  }

  Id insert_after(Id node, Id vertex, double arc) {
    const auto number = static_cast<Id>(nodes.size());
    nodes.push_back({vertex, node, nodes[node].next, arc});
    nodes[nodes[node].next].previous = number;
    nodes[node].next = number;
    return number;
  }

  void remove(Id node) {
    nodes[nodes[node].previous].next = nodes[node].next;
    nodes[nodes[node].next].previous = nodes[node].previous;
    nodes[node].vertex = kNone;
  }

 private:
  std::size_t segment_at(double arc) const {
    return std::upper_bound(arcs_.begin() + 1, arcs_.end() - 1, arc) - arcs_.begin() - 1;
  }

  std::vector<SurfacePoint> points_;
  std::vector<Id> source_vertices_;
  std::vector<double> arcs_;
};

}  // namespace geomot
