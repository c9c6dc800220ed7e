// Divides triangles among sites that are in general position, by tracing the borders of their
// cells. It leaves ties, twins and slivers to the slower `PatchCutter`.
#pragma once

#include <array>
#include <bit>
#include <span>

#include "kernel/linear_density.hpp"
#include "surface/envelope.hpp"
#include "surface/parts.hpp"
#include "surface/patches.hpp"
#include "surface/power_table.hpp"

namespace geomot {

class PatchTracer {
 public:
  static constexpr std::size_t kMaxSites = 256;

  PatchTracer(const Triangles& triangles, const Frame<3>& frame, std::span<const Site<3>> sites)
      : triangles_(triangles), frame_(frame), sites_(sites) {}

  // Takes the sites that can own a part of the next few triangles, which lie near `origin`.
  void load(std::span<const std::int32_t> sites, const Vec<3>& origin) {
    listed_ = sites;
    origin_ = origin;
    table_.load(frame_, sites_, sites, sites[0], origin);
  }

  // Returns false, and adds nothing to `parts`, unless the sites are in general position.
  bool trace(const SubTriangle& patch, PartsWriter& parts) {
    start(patch);
    if (!find_contenders()) return false;
    if (contender_count_ == 1) {
      add_whole(parts);
      return true;
    }
    if (is_sliver() || !envelope_.trace(owners_, margin()) || !measure_borders()) return false;
    add_borders(parts);
    if (parts.wants_moments()) {
      add_pieces<true>(parts);
    } else {
      add_pieces<false>(parts);
    }
    return true;
  }

 private:
  using Segment = Envelope::Segment;

  // The part of a cell in the triangle, summed as a fan about one of its vertices.
  struct Piece {
    Vec<2> apex;
    double area;
    Moments<3> moments;  // About the apex.
  };

  // As wide as the ties that the `PatchSplitter` keeps.
  double margin() const { return kTieWidth * table_.tolerance(); }

  Vec<3> in_space(const Vec<2>& step) const { return step[0] * sides_[0] + step[1] * sides_[1]; }
  double density_at(const Vec<2>& x) const { return density_ + dot(density_slope_, x); }

  void start(const SubTriangle& patch) {
    const Triangles::Simplex& triangle = triangles_[patch.triangle];
    number_ = triangle.number;
    corner_ = (triangle.corners[0] - origin_) + patch.corners[0];
    sides_ = {patch.corners[1] - patch.corners[0], patch.corners[2] - patch.corners[0]};
    normal_ = cross(sides_[0], sides_[1]);
    area_ = 0.5 * norm(normal_);
    density_ = patch.densities[0];
    density_slope_ = {{patch.densities[1] - density_, patch.densities[2] - density_}};
  }

  bool is_sliver() const {
    constexpr double kRoundings = 1e4;
    const double size = squared_norm(sides_[0]) + squared_norm(sides_[1]);
    return area_ * area_ <= kRoundings * kRoundings * size * squared_norm(frame_.rounding);
  }

  // Lists the sites that the owner of no corner beats all over the triangle. Returns false if they
  // are too many, or if two tie at a corner.
  bool find_contenders() {
    contender_count_ = 1;
    contenders_[0] = listed_[0];
    if (listed_.size() == 1) return true;

    // Positive doubles order as their bits do, and the last bits are free for the site's index. The
    // first site has the power zero, so the least is not positive.
    constexpr std::int64_t kIndexMask = kMaxSites - 1;
    const auto size = static_cast<std::int64_t>(table_.padded_size());
    const Vec<3> corners[3] = {corner_, corner_ + sides_[0], corner_ + sides_[1]};
    std::int64_t keys[3] = {};
#pragma GCC ivdep
    for (std::int64_t k = 0; k < size; ++k) {
      for (int c = 0; c < 3; ++c) {
        const double power = table_.power(k, corners[c]);
        powers_[c][k] = power;
        keys[c] = std::max(keys[c], (std::bit_cast<std::int64_t>(0.0 - power) & ~kIndexMask) | k);
      }
    }
    double limits[3][3];  // The powers of each corner's owner at all corners, with the margin.
    for (int owner = 0; owner < 3; ++owner) {
      const std::int64_t k = keys[owner] & kIndexMask;
      for (int c = 0; c < 3; ++c) limits[owner][c] = powers_[c][k] + margin();
    }
    std::int64_t at_corners = 0;
    for (std::int64_t k = 0; k < size; ++k) {
      bool contends = true;
      for (int owner = 0; owner < 3; ++owner) {
        contends &= (powers_[0][k] <= limits[owner][0]) | (powers_[1][k] <= limits[owner][1]) |
                    (powers_[2][k] <= limits[owner][2]);
        at_corners += powers_[owner][k] <= limits[owner][owner];
      }
      contends_[k] = contends;
    }
    if (at_corners != 3) return false;

    int count = 0;
    for (std::size_t k = 0; k < listed_.size(); ++k) {
      indices_[count] = k;
      places_[k] = count;
      count += contends_[k];
    }
    if (count > Envelope::kMaxSites) return false;
    contender_count_ = count;
    for (int c = 0; c < 3; ++c) owners_[c] = places_[keys[c] & kIndexMask];
    envelope_.clear();
    for (int place = 0; place < count; ++place) {
      const std::size_t k = indices_[place];
      contenders_[place] = listed_[k];
      const double power = powers_[0][k];
      envelope_.add_site(power, {{powers_[1][k] - power, powers_[2][k] - power}});
    }
    return true;
  }

  // Finds how much faster than its bisector each border moves. Returns false if the table places
  // one badly, because its sites are close in the plane of the triangle.
  bool measure_borders() {
    constexpr double kMaxMagnification = 2e3;  // Of the rounding of a vertex.
    const double least = 2 * area_ * table_.spread() / kMaxMagnification;
    bool is_sharp = true;
    double* speed = speeds_.data();
    for (const Segment& border : envelope_.borders()) {
      const Vec<3> between =
          sites_[contenders_[border.right]].point - sites_[contenders_[border.left]].point;
      const double in_plane = squared_norm(cross(between, normal_));
      is_sharp &= in_plane > least * least;
      *speed++ = 2 * area_ * std::sqrt(squared_norm(between) / in_plane);
    }
    return is_sharp;
  }

  void add_borders(PartsWriter& parts) const {
    const double* speed = speeds_.data();
    for (const Segment& border : envelope_.borders()) {
      const double length = norm(in_space(border.to - border.from));
      const double density = greater(density_at(0.5 * (border.from + border.to)), 0);
      parts.add_shared_border(contenders_[border.left], contenders_[border.right], length,
                              length * density * *speed++);
    }
  }

  void add_whole(PartsWriter& parts) const {
    Piece piece{Envelope::kCorners[0], 0, {}};
    if (parts.wants_moments()) {
      add_side<true>(Envelope::kCorners[1], Envelope::kCorners[2], piece);
      add_piece<true>(contenders_[0], piece, parts);
    } else {
      add_side<false>(Envelope::kCorners[1], Envelope::kCorners[2], piece);
      add_piece<false>(contenders_[0], piece, parts);
    }
  }

  template <bool kWithMoments>
  void add_pieces(PartsWriter& parts) {
    std::uint64_t present = std::uint64_t{1} << owners_[0];
    pieces_[owners_[0]] = {Envelope::kCorners[0], 0, {}};
    for (const Segment& border : envelope_.borders()) {
      for (const int site : {border.left, border.right}) {
        present |= std::uint64_t{1} << site;
        pieces_[site] = {border.from, 0, {}};
      }
    }
    for (const Segment& side : envelope_.rim()) {
      add_side<kWithMoments>(side.from, side.to, pieces_[side.left]);
    }
    for (const Segment& border : envelope_.borders()) {
      add_side<kWithMoments>(border.from, border.to, pieces_[border.left]);
      add_side<kWithMoments>(border.to, border.from, pieces_[border.right]);
    }
    for (; present != 0; present &= present - 1) {
      const int site = std::countr_zero(present);
      add_piece<kWithMoments>(contenders_[site], pieces_[site], parts);
    }
  }

  template <bool kWithMoments>
  void add_side(const Vec<2>& from, const Vec<2>& to, Piece& piece) const {
    const Vec<2> a = from - piece.apex;
    const Vec<2> b = to - piece.apex;
    const double area = area_ * cross(a, b);
    piece.area += area;
    if constexpr (kWithMoments) {
      const Vec<3> base[2] = {in_space(a), in_space(b)};
      if (density_slope_ == Vec<2>{}) {
        piece.moments.add_simplex(area * density_, base);
      } else {
        const double densities[2] = {density_at(from), density_at(to)};
        piece.moments.add(1, linear_moments(area, density_at(piece.apex), base, densities));
      }
    } else {
      piece.moments.mass += area * density_at(piece.apex + (1.0 / 3) * (a + b));
    }
  }

  template <bool kWithMoments>
  void add_piece(std::int32_t site, const Piece& piece, PartsWriter& parts) const {
    Moments<3> moments{piece.moments.mass};
    if constexpr (kWithMoments) {
      const Vec<3> anchor = frame_.anchored(sites_[site]).anchor;
      moments = piece.moments.translated((origin_ - anchor) + corner_ + in_space(piece.apex));
    }
    parts.add_piece(number_, site, piece.area, moments);
  }

  const Triangles& triangles_;
  const Frame<3>& frame_;
  std::span<const Site<3>> sites_;

  // What was loaded.
  std::span<const std::int32_t> listed_;
  Vec<3> origin_;
  PowerTable table_;

  // The current triangle.
  std::int32_t number_;
  Vec<3> corner_;  // Relative to `origin_`.
  std::array<Vec<3>, 2> sides_;
  Vec<3> normal_;  // As long as twice the area.
  double area_;
  double density_;  // At the corner.
  Vec<2> density_slope_;
  alignas(64) double powers_[3][kMaxSites];  // By corner and index in the table.
  alignas(64) std::int64_t contends_[kMaxSites];
  int places_[kMaxSites];           // Among the contenders, by index in the table,
  std::size_t indices_[kMaxSites];  // and the reverse.

  // Its contenders, in the order of the envelope.
  std::array<std::int32_t, Envelope::kMaxSites> contenders_;
  int contender_count_;
  std::array<int, 3> owners_;  // Of the corners.
  Envelope envelope_;
  std::array<Piece, Envelope::kMaxSites> pieces_;
  std::array<double, Envelope::kMaxSegments> speeds_;  // By border.
};

}  // namespace geomot
