// Short paths through tetrahedra from many seeds at once, by Theta* (Nash, Daniel, Koenig and
// Felner, 2007): Dijkstra's algorithm, in which a node links straight to its neighbour's parent if
// it can see it. Before it settles, a node also searches for a better parent anywhere in sight.
// Every value is the length of a path that stays inside.
#pragma once

#include "geodesics/distances.hpp"
#include "geodesics/tetrahedra.hpp"

namespace geomot {

// Lists of numbers, one for each row.
class Lists {
 public:
  // Each of the `pairs` puts its entry in the other column into the row named in `row_column`.
  Lists(std::span<const std::int32_t> pairs, int row_column, std::size_t rows);

  std::span<const std::int32_t> operator[](std::size_t row) const {
    return {items_.data() + starts_[row], items_.data() + starts_[row + 1]};
  }

 private:
  std::vector<std::int64_t> starts_;
  std::vector<std::int32_t> items_;
};

// The nodes are the vertices, and then Steiner points on the reflex edges, where paths bend.
class SolidGeodesics {
 public:
  // `neighbours` has the cell across each face, or -1. `incidences` pairs each node with each cell
  // that it lies on, and `links` with each node next to it on a reflex edge. `order` is a k-d tree
  // order of the nodes at the places `apart`, where the components of the solid are far from each
  // other.
  SolidGeodesics(std::span<const double> nodes, std::span<const std::int32_t> corners,
                 std::span<const std::int32_t> neighbours, std::span<const std::int32_t> incidences,
                 std::span<const std::int32_t> links, std::span<const double> apart,
                 std::span<const std::int32_t> order);

  std::size_t size() const { return nodes_.size(); }

  Distances transform(std::span<const double> offsets, Team& team) const;

 private:
  class Search;

  bool sees(std::int32_t from, std::int32_t to) const;

  std::vector<Vec<3>> nodes_;
  std::vector<Tetrahedron> cells_;
  std::vector<std::int32_t> corners_;
  std::vector<std::int32_t> neighbours_;
  Lists cells_at_;
  Lists nodes_on_;
  Lists links_;
  std::vector<std::int32_t> order_;
  std::vector<std::int32_t> ranks_;  // The inverse of `order_`.
  std::vector<double> ordered_places_;
};

}  // namespace geomot
