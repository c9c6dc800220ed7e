// A flow between neighbouring pixels, with its cycles cancelled and its pixels in topological
// order.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/team.hpp"
#include "flows/pixel_lattice.hpp"

namespace geomot {

template <int D>
class AcyclicFlow {
 public:
  // Side `2 * axis` of a pixel faces behind, and side `2 * axis + 1` ahead.
  static constexpr int kSides = 2 * D;

  // `flow` is by pixel and axis. What it sends through a wall is ignored.
  AcyclicFlow(const PixelLattice<D>& lattice, std::span<const double> flow, Team& team)
      : outflows_(lattice.size()), neighbours_(lattice.size()) {
    for (std::int32_t pixel = 0; pixel < lattice.size(); ++pixel) {
      const auto position = lattice.position(pixel);
      for (int axis = 0; axis < D; ++axis) {
        const bool last = position[axis] + 1 == lattice.shape[axis];
        if (last && !lattice.periodic[axis]) continue;
        const std::int32_t next = pixel + lattice.stride(axis) * (last ? -position[axis] : 1);
        const double mass = flow[std::size_t{D} * pixel + axis];
        outflows_[pixel][2 * axis + 1] = std::max(0.0, mass);
        outflows_[next][2 * axis] = std::max(0.0, -mass);
        neighbours_[pixel][2 * axis + 1] = next;
        neighbours_[next][2 * axis] = pixel;
      }
    }
    sort_topologically(team);
  }

  // Each pixel comes after all that send it mass.
  const std::vector<std::int32_t>& order() const { return order_; }
  const std::array<double, kSides>& outflows(std::int32_t pixel) const { return outflows_[pixel]; }
  std::int32_t neighbour(std::int32_t pixel, int side) const { return neighbours_[pixel][side]; }

 private:
  enum class Mark : char { kNew, kOnPath, kSorted };
  struct Arc {
    std::int32_t pixel;
    int side;
  };

  // Depth-first search, which cancels each cycle as it closes.
  void sort_topologically(Team& team) {
    constexpr std::size_t kPollInterval = 1024;
    marks_.assign(outflows_.size(), Mark::kNew);
    std::size_t steps = 0;
    for (std::size_t root = 0; root < marks_.size(); ++root) {
      if (marks_[root] == Mark::kNew) enter(static_cast<std::int32_t>(root));
      while (!path_.empty()) {
        team.poll_every(kPollInterval, steps++);
        advance();
      }
    }
    std::ranges::reverse(order_);
  }

  void enter(std::int32_t pixel) {
    marks_[pixel] = Mark::kOnPath;
    path_.push_back({pixel, 0});
  }

  void advance() {
    for (Arc& arc = path_.back(); arc.side < kSides; ++arc.side) {
      if (!(mass_on(arc) > 0)) continue;
      const std::int32_t head = neighbour(arc.pixel, arc.side);
      if (marks_[head] == Mark::kNew) return enter(head);
      if (marks_[head] == Mark::kOnPath) return cancel_cycle(head);
    }
    marks_[path_.back().pixel] = Mark::kSorted;
    order_.push_back(path_.back().pixel);
    path_.pop_back();
  }

  // Empties the weakest arc of the path from `start` on, and retreats to that arc.
  void cancel_cycle(std::int32_t start) {
    auto first = path_.end() - 1;
    while (first->pixel != start) --first;
    const auto weakest =
        std::ranges::min_element(first, path_.end(), {}, [&](Arc arc) { return mass_on(arc); });
    const double circulation = mass_on(*weakest);
    for (auto arc = first; arc != path_.end(); ++arc) mass_on(*arc) -= circulation;
    for (auto arc = weakest + 1; arc != path_.end(); ++arc) marks_[arc->pixel] = Mark::kNew;
    path_.erase(weakest + 1, path_.end());
  }

  double& mass_on(Arc arc) { return outflows_[arc.pixel][arc.side]; }

  std::vector<std::array<double, kSides>> outflows_;
  std::vector<std::array<std::int32_t, kSides>> neighbours_;
  std::vector<std::int32_t> order_;
  std::vector<Mark> marks_;
  std::vector<Arc> path_;
};

}  // namespace geomot
