// The shapes of cells in space that are capped by balls: a polyhedral ball, cut by a few planes.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "diagram/diagram.hpp"

namespace geomot {

// Polygons that share their vertices. As a convex body, it is quick to cut by a few planes however
// many faces it has, where `Polyhedron` is quick for many planes and few faces.
struct PolygonMesh {
  std::vector<Vec<3>> vertices;
  std::vector<std::int32_t> corners;  // The vertices of one polygon after the other.
  std::vector<std::int32_t> sizes;
};

// Each vertex is either kept or cut off, so the surface stays closed whatever the rounding.
class MeshClipper {
 public:
  // Vertices that are cut off stay in the list, but no polygon has them.
  void clip(PolygonMesh& body, const HalfSpace<3>& half) {
    heights_.clear();
    for (const Vec<3>& x : body.vertices) heights_.push_back(dot(half.normal, x) - half.offset);
    tolerance_ = half.tolerance;
    const auto is_cut = [&](std::int32_t vertex) { return is_out(vertex); };
    const auto is_deep = [&](std::int32_t vertex) { return heights_[vertex] < -tolerance_; };
    if (std::ranges::none_of(body.corners, is_cut)) return;
    corners_.clear();
    sizes_.clear();
    crossings_.clear();
    if (std::ranges::any_of(body.corners, is_deep)) {
      const std::int32_t* first = body.corners.data();
      for (const std::int32_t size : body.sizes) {
        clip_polygon({first, first + size}, body.vertices);
        first += size;
      }
      close_holes(static_cast<std::int32_t>(heights_.size()));
    }
    body.corners.swap(corners_);
    body.sizes.swap(sizes_);
  }

 private:
  static constexpr std::int32_t kNone = -1;

  // An edge that the plane cuts, and the next such edge round the hole.
  struct Crossing {
    std::int32_t inside;
    std::int32_t outside;
    std::int32_t next = kNone;
  };

  bool is_out(std::int32_t vertex) const { return heights_[vertex] > tolerance_; }

  void clip_polygon(std::span<const std::int32_t> polygon, std::vector<Vec<3>>& vertices) {
    const std::size_t before = corners_.size();
    const auto first_new = static_cast<std::int32_t>(heights_.size());
    std::int32_t exit = kNone;
    std::int32_t early_entry = kNone;  // One that comes before the first exit.
    std::int32_t from = polygon.back();
    for (const std::int32_t to : polygon) {
      if (!is_out(from) && is_out(to)) {
        exit = crossing(from, to, vertices);
        corners_.push_back(first_new + exit);
      } else if (is_out(from) && !is_out(to)) {
        const std::int32_t entry = crossing(to, from, vertices);
        corners_.push_back(first_new + entry);
        crossings_[entry].next = exit;
        if (exit == kNone) early_entry = entry;
      }
      if (!is_out(to)) corners_.push_back(to);
      from = to;
    }
    if (early_entry != kNone) crossings_[early_entry].next = exit;
    end_polygon(before);
  }

  // The number of an edge's crossing. The first of its two polygons to ask adds the vertex.
  std::int32_t crossing(std::int32_t inside, std::int32_t outside, std::vector<Vec<3>>& vertices) {
    for (auto k = static_cast<std::int32_t>(crossings_.size()); k-- > 0;) {
      if (crossings_[k].inside == inside && crossings_[k].outside == outside) return k;
    }
    const double along = greater(heights_[inside] / (heights_[inside] - heights_[outside]), 0);
    vertices.push_back(vertices[inside] + along * (vertices[outside] - vertices[inside]));
    crossings_.push_back({inside, outside});
    return static_cast<std::int32_t>(crossings_.size()) - 1;
  }

  void close_holes(std::int32_t first_new) {
    for (std::int32_t start = 0; start < std::ssize(crossings_); ++start) {
      const std::size_t before = corners_.size();
      for (std::int32_t k = start; crossings_[k].next != kNone;) {
        corners_.push_back(first_new + k);
        k = std::exchange(crossings_[k].next, kNone);
      }
      end_polygon(before);
    }
  }

  void end_polygon(std::size_t start) {
    if (corners_.size() > start)
      sizes_.push_back(static_cast<std::int32_t>(corners_.size() - start));
  }

  double tolerance_ = 0;
  std::vector<double> heights_;
  std::vector<Crossing> crossings_;
  std::vector<std::int32_t> corners_;
  std::vector<std::int32_t> sizes_;
};

struct CappedOutlines {
  std::vector<double> vertices;  // By rows, relative to the origin that was asked for.
  std::vector<std::int32_t> corners;
  std::vector<std::int32_t> sizes;
  std::vector<std::int32_t> cells;

  void add(std::size_t cell, const PolygonMesh& body, const Vec<3>& shift) {
    std::vector<std::int32_t> numbers(body.vertices.size(), -1);
    for (const std::int32_t vertex : body.corners) {
      if (numbers[vertex] < 0) {
        numbers[vertex] = static_cast<std::int32_t>(vertices.size() / 3);
        const Vec<3> x = body.vertices[vertex] + shift;
        vertices.insert(vertices.end(), x.coordinates, x.coordinates + 3);
      }
      corners.push_back(numbers[vertex]);
    }
    sizes.insert(sizes.end(), body.sizes.begin(), body.sizes.end());
    cells.resize(sizes.size(), static_cast<std::int32_t>(cell));
  }
};

// As `outline_copies`, for the part of each that lies in `ball`, scaled by its radius about its
// site. The walls must include those of the frame.
inline CappedOutlines outline_capped(const Diagram<3>& diagram, std::span<const std::int32_t> cells,
                                     const double* shifts, const double* radii,
                                     const PolygonMesh& ball, std::span<const HalfSpace<3>> walls,
                                     const Vec<3>& origin, Team& team) {
  constexpr double kRoundings = 16;  // Of a vertex that a few cuts in a row have made.
  const Frame<3>& frame = diagram.frame;
  CappedOutlines outlines;
  MeshClipper clipper;
  PolygonMesh body;
  for (std::size_t k = 0; k < cells.size(); ++k) {
    team.poll();
    const AnchoredSite<3> owner = frame.anchored(diagram.sites[cells[k]]);
    const Vec<3> centre = owner.point - owner.anchor;
    const Vec<3> shift = owner.anchor - origin + Vec<3>::load(shifts + 3 * k);
    body = ball;
    for (Vec<3>& x : body.vertices) x = centre + radii[k] * x;
    const auto clip = [&](HalfSpace<3> half) {
      const double reach = radii[k] * norm(half.normal);
      if (dot(half.normal, centre) + reach <= half.offset) return;
      half.tolerance += kRoundings * kEpsilon * reach;
      clipper.clip(body, half);
    };
    for (const auto& [normal, offset, tolerance] : walls) {
      clip({normal, offset - dot(normal, shift), tolerance});
    }
    for (const Link link : diagram.facets.links(cells[k])) {
      clip(frame.bisector(owner, diagram.sites[link.site], link.image));
    }
    outlines.add(k, body, shift);
  }
  return outlines;
}

}  // namespace geomot
