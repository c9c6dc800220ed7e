// Exhaustive searches among weighted sites, by branch and bound in a k-d tree whose nodes hold a
// lower bound on the power of their sites.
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
  // Stands in for the `Vertices` of a cell.
  struct OnePoint {
    Vec<D> x;
    template <class Test>
    bool any_of(Test test) const {
      return test(x);
    }
  };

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

  // A site to start `locate` from. There must be one.
  Link first_present() const {
    const auto site = std::ranges::find_if_not(sites_, &Site<D>::absent);
    return {static_cast<std::int32_t>(site - sites_.begin()), 0};
  }

  // Calls `visit(link)` on every site that may have less power than `owner` at one of the
  // `vertices`, which are relative to its anchor. `visit` may change both, and the search narrows
  // as it does. It starts around site `start`.
  template <class Points, class Visit>
  void search(const AnchoredSite<D>& owner, const Points& vertices, std::size_t start, Visit visit,
              Team& team) const {
    struct Branch {
      std::size_t node;
      int image;
    };
    Branch stack[kMaxImages + KdShape::kMaxDepth];
    int size = 0;

    // Last in, first out: the start's leaf, then the siblings of its ancestors, then other images.
    for (const int image : images_) stack[size++] = {KdShape::kRoot, image};
    const std::size_t leaf = shape_.leaf_of(start);
    for (int up = shape_.depth() - 1; up >= 0; --up) stack[size++] = {(leaf >> up) ^ 1, 0};
    stack[size++] = {leaf, 0};

    for (unsigned step = 0; size > 0; ++step) {
      team.poll_every(1024, step);
      const auto [node, image] = stack[--size];
      if (nodes_[node].pivot.absent()) continue;
      const auto view = nodes_[node].view(frame_, owner, image);
      if (!vertices.any_of([=](const Vec<D>& x) { return view.clearance(x) < 0; })) continue;
      if (shape_.is_leaf(node)) {
        const auto end = static_cast<std::int32_t>(shape_.end(node));
        for (auto j = static_cast<std::int32_t>(shape_.begin(node)); j < end; ++j) {
          visit(Link{j, image});
        }
      } else {
        const bool right_first =
            squared_distance(2 * node + 1, owner, image) < squared_distance(2 * node, owner, image);
        stack[size++] = {2 * node + !right_first, image};
        stack[size++] = {2 * node + right_first, image};
      }
    }
  }

  // The image of a site with the least power at `x`. `guess` is a site that is present.
  Link locate(const Vec<D>& x, Link guess, Team& team) const {
    Link best = guess;
    AnchoredSite<D> owner;
    OnePoint point;
    const auto adopt = [&](Link link) {
      best = link;
      const Site<D>& site = sites_[link.site];
      owner = frame_.anchored({site.point + frame_.shift(link.image), site.potential});
      point.x = x - owner.anchor;
    };
    adopt(guess);
    // Close sites are compared before their shift, which would round their difference away.
    const auto adopt_if_better = [&](Link link) {
      const AnchoredSite<D> unshifted = frame_.anchored(sites_[best.site]);
      const HalfSpace<D> half =
          frame_.bisector(unshifted, sites_[link.site], link.image - best.image);
      if (dot(half.normal, point.x) > half.offset) adopt(link);
    };
    search(owner, point, guess.site, adopt_if_better, team);
    return best;
  }

 private:
  static constexpr int kImagesPerAxis = 2 * Frame<D>::kMaxReach + 1;
  static constexpr int kMaxImages = kImagesPerAxis * kImagesPerAxis * kImagesPerAxis;

  // The squared distance from a site to the box of a node.
  double squared_distance(std::size_t node, const AnchoredSite<D>& owner, int image) const {
    const PowerBound<D>& bound = nodes_[node];
    if (bound.pivot.absent()) return kInfinity;
    Vec<D> q = owner.point - bound.pivot.point;
    if (image != 0) q = q - frame_.shift(image);
    return bound.box.squared_distance(q);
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
