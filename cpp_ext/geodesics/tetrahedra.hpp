// Tetrahedra as intersections of half-spaces, and the questions that this answers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "search/box_tree.hpp"

namespace geomot {

// A point this far outside a tetrahedron is in it. Meshes are scaled to a size of about 1.
inline constexpr double kSlack = 1e-12;

class Tetrahedron {
 public:
  // The part of a segment that is inside, as fractions of its length.
  struct Chord {
    double entry = 0;
    double exit = 1;
    int exit_face = 0;  // Face `k` is opposite corner `k`.
  };

  Tetrahedron(std::span<const double> points, const std::int32_t* corners) {
    const auto corner = [&](int k) { return Vec<3>::load(&points[3 * corners[k % 4]]); };
    for (int k = 0; k < 4; ++k) {
      const Vec<3> origin = corner(k + 1);
      const Vec<3> across = cross(corner(k + 2) - origin, corner(k + 3) - origin);
      const Vec<3> normal = (1 / greater(norm(across), kTiny)) * across;
      const double height = dot(normal, corner(k) - origin);
      normals_[k] = height < 0 ? -normal : normal;
      // A flat one holds nothing. The slack of its neighbours covers it.
      levels_[k] = std::fabs(height) > kSlack ? dot(normals_[k], origin) - kSlack : kInfinity;
    }
  }

  bool contains(const Vec<3>& point) const { return chord(point, Vec<3>::filled(0)).exit == 1; }

  // The entry is after the exit if the segment misses.
  Chord chord(const Vec<3>& start, const Vec<3>& step) const {
    Chord part;
    for (int k = 0; k < 4; ++k) {
      const double depth = dot(normals_[k], start) - levels_[k];
      const double rate = dot(normals_[k], step);
      if (depth < 0) {
        if (depth + rate < 0) return {.entry = 1, .exit = 0};
        part.entry = greater(part.entry, -depth / rate);
      } else if (depth + part.exit * rate < 0) {
        part.exit = -depth / rate;
        part.exit_face = k;
      }
    }
    return part;
  }

 private:
  std::array<Vec<3>, 4> normals_;  // Inward.
  std::array<double, 4> levels_;
};

// For each query, a tetrahedron that holds it, or -1. The tetrahedra are in k-d tree order.
inline std::vector<std::int32_t> locate_in_tetrahedra(std::span<const double> points,
                                                      std::span<const std::int32_t> corners,
                                                      std::span<const double> queries, Team& team) {
  constexpr std::size_t kQueriesPerTask = 256;
  const BoxTree<3> tree(corners.size() / 4, team, [&](Bounds<3>& box, std::size_t cell) {
    for (const auto vertex : corners.subspan(4 * cell, 4))
      box.add(Vec<3>::load(&points[3 * vertex]));
  });
  std::vector<std::int32_t> homes(queries.size() / 3, -1);
  team.for_ranges(homes.size(), kQueriesPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t k = begin; k < end; ++k) {
      const Vec<3> query = Vec<3>::load(&queries[3 * k]);
      tree.scan([&](const Bounds<3>& box) { return box.squared_distance(query) == 0; },
                [&](std::size_t cell) {
                  if (Tetrahedron(points, &corners[4 * cell]).contains(query)) homes[k] = cell;
                },
                [&] { return homes[k] < 0; });
    }
  });
  return homes;
}

}  // namespace geomot
