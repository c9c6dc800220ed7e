// Segments, triangles or tetrahedra with a few numbers on each, in a bounding volume hierarchy.
#pragma once

#include <array>
#include <span>

#include "search/box_tree.hpp"

namespace geomot {

// Each simplex has `N` corners in `D` dimensions, and `V` values.
template <int D, int N, int V>
class SimplexSet {
 public:
  struct Simplex {
    std::array<Vec<D>, N> corners;
    std::array<double, V> values;
    std::int32_t number;  // Its row in the input.

    Bounds<D> bounds() const {
      Bounds<D> box;
      for (const Vec<D>& corner : corners) box.add(corner);
      return box;
    }
    std::array<Vec<D>, N> corners_from(const Vec<D>& origin) const {
      std::array<Vec<D>, N> moved;
      for (int c = 0; c < N; ++c) moved[c] = corners[c] - origin;
      return moved;
    }
  };

  SimplexSet(std::span<const double> corners, const double* values, Team& team)
      : simplices_(in_tree_order(corners, values, team)),
        tree_(simplices_.size(), team, [&](Bounds<D>& box, std::size_t k) {
          for (const Vec<D>& corner : simplices_[k].corners) box.add(corner);
        }) {}

  std::size_t size() const { return simplices_.size(); }
  const Simplex& operator[](std::size_t k) const { return simplices_[k]; }
  const BoxTree<D>& tree() const { return tree_; }

  // Calls `visit(simplex)` on those whose bounding boxes meet `query`.
  template <class Visit>
  void near(const Bounds<D>& query, Visit visit) const {
    tree_.scan(query, [&](std::size_t k) {
      if (simplices_[k].bounds().meets(query)) visit(simplices_[k]);
    });
  }

 private:
  static Buffer<Simplex> in_tree_order(std::span<const double> corners, const double* values,
                                       Team& team) {
    const std::size_t count = corners.size() / (N * D);
    std::vector<double> corner_sums(D * count);  // They sort as the centroids do.
    for (std::size_t k = 0; k < corners.size(); ++k) {
      const std::size_t row = k / (N * D);
      corner_sums[D * row + k % D] += corners[k];
    }
    Buffer<std::int32_t> order(count);
    kd_order<D>(corner_sums.data(), order, team);

    Buffer<Simplex> simplices(count);
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t row = order[k];
      simplices[k].number = order[k];
      for (int c = 0; c < N; ++c) {
        simplices[k].corners[c] = Vec<D>::load(&corners[(N * row + c) * D]);
      }
      std::copy_n(values + V * row, V, simplices[k].values.begin());
    }
    return simplices;
  }

  Buffer<Simplex> simplices_;
  BoxTree<D> tree_;
};

}  // namespace geomot
