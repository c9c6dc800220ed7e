// Divides a final patch into the pieces of Laguerre cells, by clipping in the patch's own plane.
// Unlike the `PatchTracer`, it takes any sites, however they tie.
//
// The pieces are found breadth first across their borders, as in the restricted Voronoi diagram of
// Yan, Lévy, Liu, Sun and Wang (2009). A site is named by its index in the patch's list.
#pragma once

#include <utility>
#include <vector>

#include "diagram/cell_storage.hpp"
#include "kernel/linear_density.hpp"
#include "kernel/polygon.hpp"
#include "surface/parts.hpp"
#include "surface/patches.hpp"
#include "surface/power_table.hpp"

namespace geomot {

class PatchCutter {
 public:
  PatchCutter(const Triangles& triangles, const Frame<3>& frame, std::span<const Site<3>> sites)
      : triangles_(triangles), frame_(frame), sites_(sites) {}

  void cut(const Patch& patch, PartsWriter& parts, Team& team) {
    start(patch);
    enqueue(owner_of_middle());
    for (std::size_t k = 0; k < queue_.size(); ++k) {
      team.poll_every(256, k);
      const int own = queue_[k];
      if (!find_near_ties(own)) continue;
      clip(own);
      record(own, parts);
    }
  }

 private:
  using Competitor = PowerTable::Competitor;

  static constexpr int kPatchSides = 3;  // They are the first faces of a piece.
  static constexpr int kNoSite = -1;
  using KnownNeighbours = std::array<int, 4>;  // The last sites found to border a piece.
  // Whether a vertex of the piece is known to be its site's alone, or to be shared with another.
  enum VertexState : char { kUnchecked, kOwned, kTied };

  bool has_one_site() const { return patch_->sites.size() == 1; }

  void start(const Patch& patch) {
    patch_ = &patch;
    const Triangles::Simplex& triangle = triangles_[patch.triangle];
    origin_ = triangle.corners[0];
    const auto [zero, u, v] = triangle.corners_from(origin_);
    const Vec<3> normal = cross(u, v);
    const double scale = 1 / greater(norm(normal), kTiny);
    normal_ = scale * normal;
    const double rise_along_u = triangle.values[1] - triangle.values[0];
    const double rise_along_v = triangle.values[2] - triangle.values[0];
    density_ = {.origin = zero,
                .value = triangle.values[0],
                .gradient = scale * cross(normal_, rise_along_v * u - rise_along_u * v)};

    if (!has_one_site()) powers_.load(frame_, sites_, patch.sites, patch.sites[0], origin_);
    queued_.assign(patch.sites.size(), false);
    known_neighbours_.assign(patch.sites.size(), {kNoSite, kNoSite, kNoSite, kNoSite});
    checked_for_ties_ = 0;
    queue_.clear();
  }

  int owner_of_middle() {
    if (has_one_site()) return 0;
    // Off the centroid, where symmetric sites would tie.
    const std::array<Vec<3>, 3>& c = patch_->corners;
    const Competitor best = powers_.best_other_than(0, 0.31 * c[0] + 0.33 * c[1] + 0.36 * c[2]);
    return best.power_gap < 0 ? best.index : 0;
  }

  void enqueue(int index) {
    if (!std::exchange(queued_[index], true)) queue_.push_back(index);
  }

  // Lists the sites whose power on this patch nearly equals that of `own`. Returns false if `own`
  // gets no piece, because it lost an exact tie.
  bool find_near_ties(int own) {
    near_ties_.clear();
    if (has_one_site()) return true;
    if (!powers_.has(own)) return false;
    powers_.for_each_near_tie(own, patch_->corners,
                              [&](int other) { near_ties_.push_back(other); });
    if (near_ties_.empty()) return true;
    break_exact_ties(std::max(own, near_ties_.back()));
    std::erase_if(near_ties_, [&](int other) { return !powers_.has(other); });
    for (const int other : near_ties_) enqueue(other);
    return powers_.has(own);
  }

  // Of sites that tie all over the triangle, the first takes what either would get.
  void break_exact_ties(int last) {
    const std::array<Vec<3>, 3> corners = triangles_[patch_->triangle].corners_from(origin_);
    while (checked_for_ties_ <= last) {
      const int own = checked_for_ties_++;
      int winner = kNoSite;
      powers_.for_each_near_tie(own, patch_->corners, [&](int other) {
        if (other < own && lies_in_bisector(frame_, corners, near_tie_bisector(own, other))) {
          winner = other;
        }
      });
      if (winner == kNoSite) continue;
      powers_.remove(own);
      enqueue(winner);
    }
  }

  // Powers differ by affine functions, so a piece is right once no site beats `own` at any vertex.
  void clip(int own) {
    owner_ = frame_.anchored(sites_[patch_->sites[own]]);
    piece_.build([&](Polygon<3>& piece) {
      piece.set_corners(patch_->corners.data(), kPatchSides);
      states_.resize(piece_.capacity());
      site_across_.resize(piece_.capacity() + 1);
      for (const int other : near_ties_) {
        site_across_[piece.face_count()] = other;
        piece.clip(near_tie_bisector(own, other));
      }
      for (const int other : known_neighbours_[own]) {
        if (other != kNoSite) clip_by(other);
      }
      std::fill_n(states_.begin(), piece.vertices().end(), has_one_site() ? kOwned : kUnchecked);
      for (int vertex = 0; vertex < piece.vertices().end();) {
        if (states_[vertex] != kUnchecked || !piece.vertices().has(vertex)) {
          ++vertex;
        } else if (cut_off_if_beaten(own, vertex)) {
          vertex = 0;
        }
      }
    });
  }

  // Returns whether the piece changed. If not, the vertex has been checked.
  bool cut_off_if_beaten(int own, int vertex) {
    Polygon<3>& piece = *piece_;
    const Competitor best = powers_.best_other_than(own, piece.vertices()[vertex]);
    if (best.power_gap < 0 && clip_by(best.index)) {
      const int new_face = piece.face_count() - 1;
      piece.vertices().for_each([&](int each) {
        if (piece.face_after(each) != new_face) return;
        states_[each] = kUnchecked;
        states_[piece.next(each)] = kUnchecked;
      });
      return true;
    }
    states_[vertex] = best.power_gap <= powers_.tolerance() ? kTied : kOwned;
    return false;
  }

  // Returns whether anything was cut off. Near ties have had their turn.
  bool clip_by(int other) {
    if (!powers_.has(other) || std::ranges::find(near_ties_, other) != near_ties_.end()) {
      return false;
    }
    site_across_[piece_->face_count()] = other;
    return piece_->clip(bisector_about(origin_, frame_, owner_, sites_[patch_->sites[other]]));
  }

  HalfSpace<3> near_tie_bisector(int own, int other) const {
    return symmetric_bisector(origin_, frame_, sites_, patch_->sites[own], patch_->sites[other]);
  }

  // Queues the piece's neighbours, and adds it to `parts` unless it is no thicker than rounding.
  void record(int own, PartsWriter& parts) {
    Polygon<3>& piece = *piece_;
    if (piece.empty()) {
      for (int face = kPatchSides; face < piece.face_count(); ++face) enqueue(site_across_[face]);
      return;
    }
    const double area = piece.measure();
    double perimeter = 0;
    piece.for_each_face([&](int face, double length) {
      perimeter += length;
      if (face < kPatchSides) return;
      enqueue(site_across_[face]);
      KnownNeighbours& known = known_neighbours_[site_across_[face]];
      known = {own, known[0], known[1], known[2]};
    });
    const bool was_clipped = piece.face_count() > kPatchSides;
    if (was_clipped && area <= perimeter * norm(frame_.rounding)) return;

    parts.add_piece(triangles_[patch_->triangle].number, patch_->sites[own], area,
                    linear_moments(piece, density_).translated(origin_ - owner_.anchor));
    piece.vertices().for_each([&](int vertex) { record_border(own, vertex, parts); });
  }

  // Adds the side that leaves a vertex. A side of the patch is a border only if a bisector runs
  // along it.
  void record_border(int own, int vertex, PartsWriter& parts) {
    constexpr double kMinSine = 1e-13;  // Below it, the bisector is parallel to the surface.
    const Polygon<3>& piece = *piece_;
    const int next = piece.next(vertex);
    const int face = piece.face_after(vertex);
    const bool is_patch_side = face < kPatchSides;
    if (is_patch_side && (states_[vertex] != kTied || states_[next] != kTied)) return;
    const Vec<3> middle = 0.5 * (piece.vertices()[vertex] + piece.vertices()[next]);
    const Competitor across =
        is_patch_side ? powers_.best_other_than(own, middle) : Competitor{site_across_[face], 0};
    if (across.power_gap > powers_.tolerance()) return;

    const std::int32_t other = patch_->sites[across.index];
    const Vec<3> between = sites_[other].point - owner_.point;
    const double sine = norm(cross(between, normal_)) / norm(between);
    const double length = norm(piece.vertices()[next] - piece.vertices()[vertex]);
    if (sine > kMinSine && length > 0) {
      const double mass = length * greater(density_(middle), 0) / sine;
      parts.add_one_sided_border({patch_->sites[own], other, length, mass});
    }
  }

  const Triangles& triangles_;
  const Frame<3>& frame_;
  std::span<const Site<3>> sites_;

  // The current patch. Its coordinates are relative to `origin_`.
  const Patch* patch_ = nullptr;
  Vec<3> origin_;
  Vec<3> normal_;
  LinearDensity<3> density_;
  PowerTable powers_;
  std::vector<int> queue_;
  std::vector<char> queued_;
  std::vector<KnownNeighbours> known_neighbours_;
  int checked_for_ties_ = 0;  // The sites before this one have been.

  // The current piece.
  AnchoredSite<3> owner_;
  std::vector<int> near_ties_;
  CellStorage<Polygon<3>> piece_;
  std::vector<VertexState> states_;  // By vertex.
  std::vector<int> site_across_;     // By face.
};

}  // namespace geomot
