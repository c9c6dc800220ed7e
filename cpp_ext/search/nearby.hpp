// A cheap first guess at a site's neighbours: its approximate k nearest neighbours. The tessellator
// repairs a wrong guess, so the numbers in this file affect only speed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "kernel/frame.hpp"
#include "search/box_tree.hpp"

namespace geomot {

// The bounding boxes of a k-d tree of sites.
template <int D>
class SiteBoxes {
 public:
  SiteBoxes(const Frame<D>& frame, std::span<const Site<D>> sites, Team& team)
      : frame_(frame),
        sites_(sites),
        tree_(sites.size(), team, [&](Bounds<D>& box, std::size_t k) { box.add(sites[k].point); }) {
    frame.for_each_image([&](int image) { images_.push_back(image); });
  }

  std::span<const Site<D>> sites() const { return sites_; }

  // Calls `visit(link, point, is_in_box)` on the site images in the leaves that meet a box. Stops,
  // and returns false, if `should_continue()` is false after a leaf.
  template <class Visit, class ShouldContinue>
  bool scan(const Bounds<D>& box, Visit visit, ShouldContinue should_continue) const {
    for (const int image : images_) {
      const Vec<D> shift = frame_.shift(image);
      const Bounds<D> query{box.lower - shift, box.upper - shift};
      const auto take = [&](std::size_t j) {
        const Vec<D>& point = sites_[j].point;
        visit(Link{static_cast<std::int32_t>(j), image}, point + shift,
              query.contains({point, point}));
      };
      const auto meets_query = [&](const Bounds<D>& node) { return node.meets(query); };
      if (!tree_.scan(meets_query, take, should_continue)) return false;
    }
    return true;
  }

 private:
  const Frame<D>& frame_;
  std::span<const Site<D>> sites_;
  BoxTree<D> tree_;
  std::vector<int> images_;
};

// The sites around a group of consecutive ones are gathered once, and then ranked for each of
// them in single precision, by loops without branches.
template <int D>
class Nearby {
 public:
  std::span<const Link> nearest;  // In the plane, in anticlockwise order.
  std::span<const Link> further;  // Nearest first.

  void rank(const SiteBoxes<D>& boxes, std::size_t site) {
    if (site / kGroupSize != group_) gather(boxes, site / kGroupSize);
    const Vec<D> here = scale_ * (boxes.sites()[site].point - origin_);
    const float x = here[0];
    const float y = here[1];
    const float z = here[D - 1];
    alignas(kCacheLine) Key keys[kShortlist];
    find_shortlist(x, y, z, keys);

    // The first of all is the site itself.
    Key sorted[kShortlist];
    sort_distinct(keys, sorted);
    const int count = std::min(count_ - 1, kWanted);
    if (D == 2 && count >= kNearest) sort_by_angle(sorted + 1, x, y);
    for (int k = 0; k < kWanted; ++k) ranked_[k] = links_[sorted[k + 1] & kIndexMask];
    const std::span<const Link> all(ranked_, std::max(count, 0));
    nearest = all.first(std::min<std::size_t>(all.size(), kNearest));
    further = all.subspan(nearest.size());
  }

 private:
  // A value to sort by, with a candidate's index in its last bits.
  using Key = std::int32_t;

  static constexpr std::size_t kGroupSize = D == 2 ? 32 : 16;
  // A little over the 6 and 15.5 facets of a mean cell, and then enough to hold nearly all facets.
  static constexpr int kNearest = D == 2 ? 8 : 17;
  static constexpr int kWanted = D == 2 ? 24 : 65;
  static constexpr int kLanes = D == 2 ? 16 : 32;
  static constexpr int kShortlist = 3 * kLanes;
  static constexpr int kCapacity = 1024;  // Candidates for one group.
  static constexpr Key kIndexMask = kCapacity - 1;
  static constexpr Key kNoKey = 0x7F000000;  // The bits of the float 1.7e38.

  // Positive floats order as their bits do, so a squared distance serves as a key. Each lane keeps
  // its three smallest, and sites that lie close together fall in different lanes.
  void find_shortlist(float x, float y, float z, Key (&keys)[kShortlist]) const {
    for (int k = 0; k < kShortlist; ++k) keys[k] = kNoKey + k;
    for (int start = 0; start < count_; start += kLanes) {
#pragma GCC ivdep
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) {
        const int j = start + lane;
        const float dx = axes_[0][j] - x;
        const float dy = axes_[1][j] - y;
        const float dz = axes_[D - 1][j] - z;
        const float distance = dx * dx + dy * dy + (D == 3 ? dz * dz : 0.0f);
        Key key = (std::bit_cast<Key>(distance) & ~kIndexMask) | j;
        for (int place = lane; place < lane + kShortlist; place += kLanes) {
          const Key held = keys[place];
          keys[place] = held < key ? held : key;
          key = held < key ? key : held;
        }
      }
    }
  }

  // A rank sort, which is quadratic but vectorises.
  template <int N>
  static void sort_distinct(const Key (&keys)[N], Key* sorted) {
    alignas(kCacheLine) std::int32_t ranks[N] = {};
#pragma GCC unroll 1
    for (int other = 0; other < N; ++other) {
#pragma GCC unroll 6
      for (int k = 0; k < N; ++k) ranks[k] += keys[other] < keys[k];
    }
    for (int k = 0; k < N; ++k) sorted[ranks[k]] = keys[k];
  }

  // By a pseudo-angle, which rises from -2 to 2 with the true one, in fixed point.
  void sort_by_angle(Key* keys, float x, float y) const {
    constexpr float kFixedPointScale = 65536;
    constexpr float kTinyLength = 1e-30f;
    alignas(kCacheLine) Key angles[kNearest];
    for (int k = 0; k < kNearest; ++k) {
      const int j = keys[k] & kIndexMask;
      const float dx = axes_[0][j] - x;
      const float dy = axes_[1][j] - y;
      const float angle = std::copysign(1 - dx / (std::fabs(dx) + std::fabs(dy) + kTinyLength), dy);
      angles[k] = static_cast<Key>((angle + 2) * kFixedPointScale) * kCapacity + j;
    }
    sort_distinct(angles, keys);
  }

  // Collects the sites in a margin round a group's box, in units of its diagonal.
  void gather(const SiteBoxes<D>& boxes, std::size_t group) {
    constexpr double kMargins[] = {D == 2 ? 0.33 : 0.46, 0.1, 0};  // The first that fits is taken.
    constexpr double kMaxCoordinate = 9;  // Keeps a leaf's far sites in the range of floats.
    constexpr float kFarAway = 1e12f;     // Pads the last lanes.
    constexpr double kMinDiagonal = 1e-200;
    group_ = group;
    const auto members = boxes.sites().subspan(group * kGroupSize);
    Bounds<D> box;
    for (const Site<D>& site : members.first(std::min(kGroupSize, members.size()))) {
      box.add(site.point);
    }
    const double diagonal = norm(box.upper - box.lower);
    origin_ = box.lower;
    scale_ = 1 / greater(diagonal, kMinDiagonal);

    const auto keep = [&](Link link, const Vec<D>& point, bool is_in_box) {
      links_[count_] = link;
      for (int k = 0; k < D; ++k) {
        axes_[k][count_] =
            clamped(scale_ * (point[k] - origin_[k]), -kMaxCoordinate, kMaxCoordinate);
      }
      count_ += is_in_box;
    };
    const auto has_room = [&] { return count_ + 2 * kLanes <= kCapacity; };
    for (const double margin : kMargins) {
      count_ = 0;
      if (boxes.scan(box.padded(margin * diagonal), keep, has_room)) break;
    }
    for (int k = 0; k < D; ++k) std::fill_n(axes_[k] + count_, kLanes, kFarAway);
  }

  alignas(kCacheLine) float axes_[D][kCapacity];  // The coordinates of the candidates.
  Link links_[kCapacity] = {};
  Link ranked_[kWanted];
  int count_ = 0;
  std::size_t group_ = SIZE_MAX;
  Vec<D> origin_;
  double scale_;
};

}  // namespace geomot
