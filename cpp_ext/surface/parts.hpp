// The pieces of Laguerre cells on a surface, and their borders, before they are summed by cell.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "kernel/moments.hpp"

namespace geomot {

// What one task found. Sites have their numbers in the diagram.
struct SurfaceParts {
  struct Piece {
    std::int32_t site;
    double area;
    Moments<3> moments;  // About the site's anchor.
  };
  struct Border {
    std::int32_t site;
    std::int32_t other;
    double length;
    // ∫ ρ over the sine of the angle between bisector and surface, as the Hessian needs: the border
    // moves that much faster than the bisector (Mérigot, Meyron and Thibert, 2018).
    double mass;
  };

  bool wants_moments = true;  // If not, only the mass in `moments` has to be right.
  bool wants_overlaps = false;
  std::vector<Piece> pieces;
  std::vector<Border> shared_borders;     // Each stands for the views of both its cells,
  std::vector<Border> one_sided_borders;  // and each of these for that of `site`.
  std::vector<std::int32_t> overlaps;     // A triangle and a site for each piece.
};

// Adds to a `SurfaceParts`. A cell goes on in the next triangles, so most pieces and borders are
// merged with a recent one, which a direct-mapped cache finds. An entry counts only if it leads to
// the same sites, so what earlier tasks left in the cache changes nothing.
class PartsWriter {
 public:
  void start(SurfaceParts& parts) { parts_ = &parts; }

  bool wants_moments() const { return parts_->wants_moments; }

  // `triangle` is a row of the input.
  void add_piece(std::int32_t triangle, std::int32_t site, double area, const Moments<3>& moments) {
    auto& pieces = parts_->pieces;
    std::uint32_t& place = recent_pieces_[slot(site)];
    if (place >= pieces.size() || pieces[place].site != site) {
      place = static_cast<std::uint32_t>(pieces.size());
      pieces.push_back({site, 0, {}});
    }
    pieces[place].area += area;
    pieces[place].moments.add(1, moments);
    if (parts_->wants_overlaps) parts_->overlaps.insert(parts_->overlaps.end(), {triangle, site});
  }

  void add_shared_border(std::int32_t a, std::int32_t b, double length, double mass) {
    const std::int32_t site = std::min(a, b);
    const std::int32_t other = std::max(a, b);
    auto& borders = parts_->shared_borders;
    std::uint32_t& place = recent_borders_[(slot(site) ^ other) % kSlots];
    if (place >= borders.size() || borders[place].site != site || borders[place].other != other) {
      place = static_cast<std::uint32_t>(borders.size());
      borders.push_back({site, other, 0, 0});
    }
    borders[place].length += length;
    borders[place].mass += mass;
  }

  void add_one_sided_border(const SurfaceParts::Border& border) {
    parts_->one_sided_borders.push_back(border);
  }

 private:
  static constexpr int kSlotBits = 11;
  static constexpr std::uint32_t kSlots = 1 << kSlotBits;

  // Fibonacci hashing.
  static std::uint32_t slot(std::uint32_t site) { return site * 2654435769u >> (32 - kSlotBits); }

  SurfaceParts* parts_ = nullptr;
  std::array<std::uint32_t, kSlots> recent_pieces_{};
  std::array<std::uint32_t, kSlots> recent_borders_{};
};

}  // namespace geomot
