// Divides a final patch among its sites, in the patch's own plane.
#pragma once

#include <utility>
#include <vector>

#include "diagram/cell_storage.hpp"
#include "kernel/linear_density.hpp"
#include "kernel/polygon.hpp"
#include "surface/patches.hpp"
#include "surface/power_table.hpp"

namespace geomot {

// The parts of cells that one task found.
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
    double mass;  // Times the factor by which the border moves faster than the bisector does.
  };
  std::vector<Piece> pieces;
  std::vector<Border> borders;
  std::vector<std::int32_t> overlaps;  // If wanted: a triangle and a site for each piece.
};

class PatchCutter {
 public:
  PatchCutter(const Triangles& triangles, const Frame<3>& frame, std::span<const Site<3>> sites)
      : triangles_(triangles), frame_(frame), sites_(sites) {}

  // Starts with the site that owns the middle, and goes on to those across its borders.
  void cut(const Patch& patch, bool list_overlaps, SurfaceParts& parts, Team& team) {
    start(patch);
    int best = 0;
    if (patch.sites.size() > 1) {
      rivals_.load(frame_, sites_, patch.sites, origin_);
      const auto& c = patch.corners;
      const Rivals::Rival rival = rivals_.strongest(0, 0.31 * c[0] + 0.33 * c[1] + 0.36 * c[2]);
      best = rival.power < 0 ? rival.number : 0;
    }
    queued_.assign(patch.sites.size(), false);
    hints_.assign(patch.sites.size(), {-1, -1, -1, -1});
    settled_ = 0;
    queue_.clear();
    enqueue(best);
    for (std::size_t k = 0; k < queue_.size(); ++k) {
      if (k % 256 == 255) team.poll();
      const int own = queue_[k];
      if (!settle_twins(own)) continue;
      clip(own);
      if (record(own, parts) && list_overlaps) {
        parts.overlaps.insert(parts.overlaps.end(),
                              {triangles_[patch.triangle].number, patch.sites[own]});
      }
    }
  }

 private:
  using Hints = std::array<int, 4>;  // Sites whose pieces were found to border this one's.
  enum State : char { kUnknown, kClear, kTied };

  void start(const Patch& patch) {
    patch_ = &patch;
    const Triangles::Simplex& triangle = triangles_[patch.triangle];
    origin_ = triangle.corners[0];
    const auto [zero, u, v] = triangle.corners_from(origin_);
    const Vec<3> normal = cross(u, v);
    const double scale = 1 / greater(norm(normal), 1e-300);
    normal_ = scale * normal;
    const double* value = triangle.values.data();
    density_ = {zero, value[0],
                scale * cross(normal_, (value[2] - value[0]) * u - (value[1] - value[0]) * v)};
  }

  void enqueue(int number) {
    if (!std::exchange(queued_[number], true)) queue_.push_back(number);
  }

  // Lists the twins of a site that are still rivals, and says whether it is one itself.
  bool settle_twins(int own) {
    twins_.clear();
    if (patch_->sites.size() == 1) return true;
    if (!rivals_.has(own)) return false;
    rivals_.for_each_twin(own, patch_->corners, [&](int twin) { twins_.push_back(twin); });
    if (twins_.empty()) return true;
    drop_ties(std::max(own, twins_.back()));
    std::erase_if(twins_, [&](int twin) { return !rivals_.has(twin); });
    for (const int twin : twins_) enqueue(twin);
    return rivals_.has(own);
  }

  // Of sites that tie all over the triangle, the first takes what either would get.
  void drop_ties(int last) {
    const std::array<Vec<3>, 3> corners = triangles_[patch_->triangle].corners_from(origin_);
    for (; settled_ <= last; ++settled_) {
      int winner = -1;
      rivals_.for_each_twin(settled_, patch_->corners, [&](int twin) {
        if (twin < settled_ && lies_in_bisector(corners, twin_bisector(twin, settled_)))
          winner = twin;
      });
      if (winner < 0) continue;
      rivals_.drop(settled_);
      enqueue(winner);
    }
  }

  // A convex piece is right once no site beats its own at any of its vertices.
  void clip(int own) {
    centre_ = frame_.centre(sites_[patch_->sites[own]]);
    piece_.build([&](Polygon<3>& piece) {
      piece.set_corners(patch_->corners.data(), 3);
      states_.resize(piece_.capacity());
      cutters_.resize(piece_.capacity() + 1);
      for (const int twin : twins_) clip_by_twin(own, twin);
      for (const int known : hints_[own]) {
        if (known >= 0) clip_by(known);
      }
      std::fill_n(states_.begin(), piece.vertices().end(),
                  patch_->sites.size() > 1 ? kUnknown : kClear);
      for (int vertex = 0; vertex < piece.vertices().end();) {
        if (states_[vertex] != kUnknown || !piece.vertices().has(vertex)) {
          ++vertex;
        } else if (clip_at(own, vertex)) {
          vertex = 0;
        }
      }
    });
  }

  bool clip_at(int own, int vertex) {
    Polygon<3>& piece = *piece_;
    const Rivals::Rival rival = rivals_.strongest(own, piece.vertices()[vertex]);
    if (rival.power < 0 && clip_by(rival.number)) {
      const int face = piece.face_count() - 1;
      piece.vertices().for_each([&](int each) {
        if (piece.face_after(each) == face) states_[each] = states_[piece.next(each)] = kUnknown;
      });
      return true;
    }
    states_[vertex] = rival.power <= rivals_.tolerance ? kTied : kClear;
    return false;
  }

  // Relative to `origin_`.
  HalfSpace<3> bisector(const Centre<3>& centre, int number) const {
    HalfSpace<3> half = frame_.bisector(centre, sites_[patch_->sites[number]], 0);
    half.offset -= dot(half.normal, origin_ - centre.anchor);
    return half;
  }

  bool clip_by(int number) {
    if (!rivals_.has(number) || std::ranges::find(twins_, number) != twins_.end()) return false;
    cutters_[piece_->face_count()] = number;
    return piece_->clip(bisector(centre_, number));
  }

  HalfSpace<3> twin_bisector(int first, int second) const {
    return bisector(frame_.centre(sites_[patch_->sites[first]]), second);
  }

  // Twins take the two sides of one plane, bit for bit.
  void clip_by_twin(int own, int twin) {
    const HalfSpace<3> half = twin_bisector(std::min(own, twin), std::max(own, twin));
    const double side = own < twin ? 1 : -1;
    cutters_[piece_->face_count()] = twin;
    piece_->clip({side * half.normal, side * half.offset, 0});
  }

  // Returns whether the piece has an area beyond rounding.
  bool record(int own, SurfaceParts& parts) {
    Polygon<3>& piece = *piece_;
    const double area = piece.measure();
    double perimeter = 0;
    piece.for_each_face([&](int face, double length) {
      perimeter += length;
      if (face < 3) return;
      enqueue(cutters_[face]);
      Hints& hints = hints_[cutters_[face]];
      hints = {own, hints[0], hints[1], hints[2]};
    });
    for (int face = 3; piece.empty() && face < piece.face_count(); ++face) enqueue(cutters_[face]);
    if (piece.empty() || (piece.face_count() > 3 && area <= perimeter * norm(frame_.rounding)))
      return false;

    const std::int32_t site = patch_->sites[own];
    if (parts.pieces.empty() || parts.pieces.back().site != site)
      parts.pieces.push_back({site, 0, {}});
    parts.pieces.back().area += area;
    parts.pieces.back().moments.add(
        1, linear_moments(piece, density_).translated(origin_ - centre_.anchor));
    piece.vertices().for_each([&](int vertex) { record_border(own, vertex, parts); });
    return true;
  }

  // A side of the patch itself is a border too, if a bisector runs along it.
  void record_border(int own, int vertex, SurfaceParts& parts) {
    const Polygon<3>& piece = *piece_;
    const int next = piece.next(vertex);
    const int face = piece.face_after(vertex);
    if (face < 3 && (states_[vertex] != kTied || states_[next] != kTied)) return;
    const Vec<3> middle = 0.5 * (piece.vertices()[vertex] + piece.vertices()[next]);
    const Rivals::Rival rival =
        face < 3 ? rivals_.strongest(own, middle) : Rivals::Rival{cutters_[face], 0};
    if (rival.power > rivals_.tolerance) return;

    const std::int32_t other = patch_->sites[rival.number];
    const Vec<3> between = sites_[other].point - centre_.point;
    const double sine = norm(cross(between, normal_)) / norm(between);
    const double length = norm(piece.vertices()[next] - piece.vertices()[vertex]);
    if (sine > 1e-13 && length > 0) {
      parts.borders.push_back(
          {patch_->sites[own], other, length, length * greater(density_(middle), 0) / sine});
    }
  }

  const Triangles& triangles_;
  const Frame<3>& frame_;
  std::span<const Site<3>> sites_;

  const Patch* patch_ = nullptr;
  Vec<3> origin_;
  Vec<3> normal_;
  LinearDensity<3> density_;
  Rivals rivals_;
  std::vector<int> queue_;
  std::vector<int> twins_;
  int settled_ = 0;  // The sites before this one have been checked for ties.
  std::vector<char> queued_;
  std::vector<Hints> hints_;

  Centre<3> centre_;
  Stored<Polygon<3>> piece_;
  std::vector<State> states_;  // By vertex.
  std::vector<int> cutters_;   // By face.
};

}  // namespace geomot
