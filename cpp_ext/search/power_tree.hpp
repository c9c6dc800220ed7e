// Complete searches among weighted sites.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "search/kd_order.hpp"
#include "search/power_bound.hpp"

namespace geomot {

// Right for sites in any order, and fast for sites in `kd_order`.
template <int D>
class PowerTree {
 public:
  PowerTree(const Frame<D>& frame, std::span<const Site<D>> sites, Team& team)
      : frame_(frame), sites_(sites), shape_(sites.size()), nodes_(shape_.node_count()) {
    for (int level = 0; level <= shape_.depth(); ++level) {
      shape_.for_level(level, team, [&](std::size_t node) {
        const std::size_t begin = shape_.begin(node);
        nodes_[node].fit(frame_, sites.subspan(begin, shape_.end(node) - begin));
      });
    }
    list_images();
  }

  // Calls `offer(link)` on every site that may have less power than `centre` at one of the
  // `vertices`, which are relative to its anchor. `offer` may change both, and the search narrows
  // as it does. It starts around site `home`.
  template <class Points, class Offer>
  void search(const Centre<D>& centre, const Points& vertices, std::size_t home, Offer offer,
              Team& team) const {
    struct Visit {
      std::size_t node;
      int image;
    };
    Visit stack[kMaxImages + 64];
    int size = 0;

    // Last in, first out: the home leaf, then ever larger neighbours of it, then other images.
    for (const int image : images_) stack[size++] = {1, image};
    const std::size_t leaf = shape_.leaf_of(home);
    for (int up = shape_.depth() - 1; up >= 0; --up) stack[size++] = {(leaf >> up) ^ 1, 0};
    stack[size++] = {leaf, 0};

    for (unsigned visits = 1; size > 0; ++visits) {
      if (visits % 1024 == 0) team.poll();
      const auto [node, image] = stack[--size];
      if (nodes_[node].pivot.absent()) continue;
      const auto view = nodes_[node].view(frame_, centre, image);
      if (!vertices.any_of([=](const Vec<D>& x) { return view.clearance(x) < 0; })) continue;
      if (shape_.is_leaf(node)) {
        const auto end = static_cast<std::int32_t>(shape_.end(node));
        for (auto j = static_cast<std::int32_t>(shape_.begin(node)); j < end; ++j) {
          offer(Link{j, image});
        }
      } else {
        const bool right_first = gap(2 * node + 1, centre, image) < gap(2 * node, centre, image);
        stack[size++] = {2 * node + !right_first, image};
        stack[size++] = {2 * node + right_first, image};
      }
    }
  }

  // The image of a site with the least power at `x`. `guess` is a site that is present.
  Link locate(const Vec<D>& x, Link guess, Team& team) const {
    Link best = guess;
    Centre<D> centre;
    OnePoint point;
    const auto adopt = [&](Link link) {
      best = link;
      const Site<D>& site = sites_[link.site];
      centre = frame_.centre({site.point + frame_.shift(link.image), site.level});
      point.x = x - centre.anchor;
    };
    adopt(guess);
    // Close sites are compared before their shift, which would round their difference away.
    const auto offer = [&](Link link) {
      const Centre<D> unshifted = frame_.centre(sites_[best.site]);
      const HalfSpace<D> half =
          frame_.bisector(unshifted, sites_[link.site], link.image - best.image);
      if (dot(half.normal, point.x) > half.offset) adopt(link);
    };
    search(centre, point, guess.site, offer, team);
    return best;
  }

 private:
  static constexpr int kMaxImages = 7 * 7 * 7;

  struct OnePoint {
    Vec<D> x;
    template <class Test>
    bool any_of(Test test) const {
      return test(x);
    }
  };

  // The squared distance from a site to the box of a node.
  double gap(std::size_t node, const Centre<D>& centre, int image) const {
    const PowerBound<D>& bound = nodes_[node];
    if (bound.pivot.absent()) return kInfinity;
    Vec<D> q = centre.point - bound.pivot.point;
    if (image != 0) q = q - frame_.shift(image);
    return bound.box.squared_gap(q);
  }

  // Every image but zero, the farthest first.
  void list_images() {
    frame_.for_each_image([&](int image) {
      if (image != 0) images_.push_back(image);
    });
    std::ranges::stable_sort(images_, {}, [&](int image) { return -norm(frame_.shift(image)); });
  }

  const Frame<D>& frame_;
  std::span<const Site<D>> sites_;
  KdShape shape_;
  std::vector<PowerBound<D>> nodes_;
  std::vector<int> images_;
};

}  // namespace geomot
