// A cheap first guess at a site's neighbours: roughly the nearest sites, nearest first.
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

  // Calls `visit(link, point, inside)` on the sites of the leaves that meet a box, and stops, with
  // false, if `go_on()` says so after a leaf.
  template <class Visit, class GoOn>
  bool scan(const Bounds<D>& box, Visit visit, GoOn go_on) const {
    for (const int image : images_) {
      const Vec<D> shift = frame_.shift(image);
      const Bounds<D> query{box.lower - shift, box.upper - shift};
      const auto take = [&](std::size_t j) {
        const Vec<D>& point = sites_[j].point;
        visit(Link{static_cast<std::int32_t>(j), image}, point + shift,
              query.contains({point, point}));
      };
      if (!tree_.scan([&](const Bounds<D>& node) { return node.meets(query); }, take, go_on))
        return false;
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
  std::span<const Link> further;

  void rank(const SiteBoxes<D>& boxes, std::size_t site) {
    if (site / kGroup != group_) gather(boxes, site / kGroup);

    // A key is a squared distance with the candidate's number in its last bits. Each lane keeps
    // its few smallest, and sites that lie close together fall in different lanes.
    const Vec<D> here = scale_ * (boxes.sites()[site].point - origin_);
    const float x = here[0], y = here[1], z = here[D - 1];
    alignas(64) std::int32_t keys[kKept];
    for (int k = 0; k < kKept; ++k) keys[k] = kNoKey + k;
    for (int start = 0; start < count_; start += kLanes) {
#pragma GCC ivdep
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) {
        const int j = start + lane;
        const float dx = axes_[0][j] - x, dy = axes_[1][j] - y, dz = axes_[D - 1][j] - z;
        const float distance = dx * dx + dy * dy + (D == 3 ? dz * dz : 0.0f);
        std::int32_t key = (std::bit_cast<std::int32_t>(distance) & -kRoom) | j;
        for (int place = lane; place < lane + kKept; place += kLanes) {
          const std::int32_t held = keys[place];
          keys[place] = held < key ? held : key;
          key = held < key ? key : held;
        }
      }
    }

    // The first of all is the site itself.
    std::int32_t sorted[kKept];
    sort_distinct(keys, sorted);
    const int count = std::min(count_ - 1, kWanted);
    if (D == 2 && count >= kNearest) sort_by_angle(sorted + 1, x, y);
    for (int k = 0; k < kWanted; ++k) ranked_[k] = links_[sorted[k + 1] & (kRoom - 1)];
    const std::span<const Link> all(ranked_, std::max(count, 0));
    nearest = all.first(std::min<std::size_t>(all.size(), kNearest));
    further = all.subspan(nearest.size());
  }

 private:
  template <int N>
  static void sort_distinct(const std::int32_t (&keys)[N], std::int32_t* sorted) {
    alignas(64) std::int32_t ranks[N] = {};
#pragma GCC unroll 1
    for (int other = 0; other < N; ++other) {
#pragma GCC unroll 6
      for (int k = 0; k < N; ++k) ranks[k] += keys[other] < keys[k];
    }
    for (int k = 0; k < N; ++k) sorted[ranks[k]] = keys[k];
  }

  void sort_by_angle(std::int32_t* keys, float x, float y) const {
    alignas(64) std::int32_t turns[kNearest];
    for (int k = 0; k < kNearest; ++k) {
      const int j = keys[k] & (kRoom - 1);
      const float dx = axes_[0][j] - x, dy = axes_[1][j] - y;
      const float turn = std::copysign(1 - dx / (std::fabs(dx) + std::fabs(dy) + 1e-30f), dy);
      turns[k] = static_cast<std::int32_t>((turn + 2) * 65536) * kRoom + j;
    }
    sort_distinct(turns, keys);
  }

  static constexpr std::size_t kGroup = D == 2 ? 32 : 16;
  static constexpr int kNearest = D == 2 ? 8 : 17;
  static constexpr int kWanted = D == 2 ? 24 : 65;
  static constexpr int kLanes = D == 2 ? 16 : 32;
  static constexpr int kKept = D == 2 ? 48 : 96;
  static constexpr int kRoom = 1024;
  static constexpr std::int32_t kNoKey = 0x7F000000;

  void gather(const SiteBoxes<D>& boxes, std::size_t group) {
    group_ = group;
    const auto members = boxes.sites().subspan(group * kGroup);
    Bounds<D> box;
    for (const Site<D>& site : members.first(std::min(kGroup, members.size()))) box.add(site.point);
    const double size = norm(box.upper - box.lower);
    origin_ = box.lower;
    scale_ = 1 / greater(size, 1e-200);

    const auto keep = [&](Link link, const Vec<D>& point, bool inside) {
      links_[count_] = link;
      for (int k = 0; k < D; ++k)
        axes_[k][count_] = clamped(scale_ * (point[k] - origin_[k]), -9, 9);
      count_ += inside;
    };
    const auto has_room = [&] { return count_ + 2 * kLanes <= kRoom; };
    for (const double margin : {(D == 2 ? 0.33 : 0.46) * size, 0.1 * size, 0.0}) {
      count_ = 0;
      const auto pad = Vec<D>::filled(margin);
      if (boxes.scan({box.lower - pad, box.upper + pad}, keep, has_room)) break;
    }
    for (int k = 0; k < D; ++k) std::fill_n(axes_[k] + count_, kLanes, 1e12f);
  }

  alignas(64) float axes_[D][kRoom];
  Link links_[kRoom] = {};
  Link ranked_[kWanted];
  int count_ = 0;
  std::size_t group_ = SIZE_MAX;
  Vec<D> origin_;
  double scale_;
};

}  // namespace geomot
