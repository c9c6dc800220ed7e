// Borders and creases: the input's polylines, and the vertices that now lie along them.
#pragma once

#include <algorithm>
#include <vector>

#include "remeshing/source.hpp"

namespace geomot {

// A curve runs from one corner to another, or to the same. The vertices on it form a linked list
// of nodes, and a corner has a node for each curve end that it is.
class Curves {
 public:
  struct Node {
    std::int32_t vertex;
    std::int32_t previous;  // -1 at the ends.
    std::int32_t next;
    double arc;  // Along all curves, one after the other.
  };

  std::vector<Node> nodes;

  // Adds the next point of the input's curves, whose face holds the segment that follows it.
  void append(std::int32_t vertex, const SurfacePoint& location, bool starts_curve) {
    const auto number = static_cast<std::int32_t>(nodes.size());
    const double step = number == 0 ? 0 : norm(location.point - points_.back().point);
    arcs_.push_back(number == 0 ? 0 : arcs_.back() + step);
    points_.push_back(location);
    nodes.push_back({vertex, starts_curve ? -1 : number - 1, -1, arcs_.back()});
    if (!starts_curve) nodes[number - 1].next = number;
  }

  bool is_end(std::int32_t node) const { return nodes[node].previous < 0 || nodes[node].next < 0; }

  SurfacePoint at(double arc) const {
    const std::size_t after =
        std::upper_bound(arcs_.begin() + 1, arcs_.end() - 1, arc) - arcs_.begin();
    const SurfacePoint& a = points_[after - 1];
    const SurfacePoint& b = points_[after];
    const double t =
        clamped((arc - arcs_[after - 1]) / greater(arcs_[after] - arcs_[after - 1], 1e-300), 0, 1);
    return {a.point + t * (b.point - a.point), a.face, a.size + t * (b.size - a.size)};
  }

  double middle_after(std::int32_t node) const {
    return 0.5 * (nodes[node].arc + nodes[nodes[node].next].arc);
  }

  std::int32_t insert_after(std::int32_t node, std::int32_t vertex) {
    const auto number = static_cast<std::int32_t>(nodes.size());
    nodes.push_back({vertex, node, nodes[node].next, middle_after(node)});
    nodes[nodes[node].next].previous = number;
    nodes[node].next = number;
    return number;
  }

  void remove(std::int32_t node) {
    nodes[nodes[node].previous].next = nodes[node].next;
    nodes[nodes[node].next].previous = nodes[node].previous;
    nodes[node].vertex = -1;
  }

 private:
  std::vector<SurfacePoint> points_;
  std::vector<double> arcs_;
};

}  // namespace geomot
