#include "flows/contraction.hpp"

#include <cmath>
#include <vector>

#include "base/compressed_rows.hpp"

namespace geomot {
namespace {

constexpr std::int32_t kNone = -1;
constexpr double kLongestMatch = 4;  // In units of a node's cheapest arc.

// Ties go to the lower node, so that a grid contracts to a grid.
bool is_nearer(const Arc& a, const Arc& b) {
  return a.cost < b.cost || (a.cost == b.cost && a.head < b.head);
}

class Contractor {
 public:
  Contractor(std::int32_t count, const ArcList& arcs) : arcs_(arcs), radii_(count) {
    made_.groups.assign(count, kNone);
  }

  Contraction run() && {
    match();
    merge_arcs();
    return std::move(made_);
  }

 private:
  // The arcs from one group to another.
  struct Bundle {
    std::int32_t head;
    std::int32_t cheapest;
    double between_centres;  // By the cheapest.
    double sum = 0;
    int count = 0;
  };

  // Greedily, in the order of the nodes and in either direction. A node that finds no partner
  // joins the group of its nearest neighbour.
  void match() {
    Buffer<std::int64_t> starts;
    Buffer<std::int32_t> incident;
    const auto end = [&](std::size_t k) { return (k % 2 ? arcs_.heads : arcs_.tails)[k / 2]; };
    const auto number = [](std::size_t k) { return static_cast<std::int32_t>(k / 2); };
    sort_into_rows(2 * arcs_.size(), radii_.size(), end, number, starts, incident);

    for (std::int32_t node = 0; node < std::ssize(radii_); ++node) {
      if (made_.groups[node] != kNone) continue;
      Arc nearest{.cost = INFINITY};
      Arc nearest_free = nearest;
      for (auto k = starts[node]; k < starts[node + 1]; ++k) {
        Arc arc = arcs_[incident[k]];
        if (arc.head == node) std::swap(arc.tail, arc.head);
        if (arc.head == node) continue;
        if (is_nearer(arc, nearest)) nearest = arc;
        if (is_nearer(arc, nearest_free) && made_.groups[arc.head] == kNone) nearest_free = arc;
      }
      if (nearest.cost == INFINITY) {
        made_.groups[node] = group_count_++;
      } else if (nearest_free.cost <= kLongestMatch * nearest.cost) {
        made_.groups[node] = made_.groups[nearest_free.head] = group_count_++;
        radii_[node] = radii_[nearest_free.head] = nearest_free.cost / 2;
        made_.inner_arcs.push_back(nearest_free.number);
      } else {
        made_.groups[node] = made_.groups[nearest.head];
        radii_[node] = radii_[nearest.head] + nearest.cost;
        made_.inner_arcs.push_back(nearest.number);
      }
    }
  }

  void merge_arcs() {
    Buffer<std::int32_t> starts;
    Buffer<std::int32_t> numbers;
    const auto group = [&](std::size_t k) { return made_.groups[arcs_.tails[k]]; };
    const auto number = [](std::size_t k) { return static_cast<std::int32_t>(k); };
    sort_into_rows(arcs_.size(), group_count_, group, number, starts, numbers);

    std::vector<std::int32_t> slots(group_count_, kNone);
    std::vector<Bundle> bundles;
    for (std::int32_t tail = 0; tail < group_count_; ++tail) {
      for (auto k = starts[tail]; k < starts[tail + 1]; ++k) {
        const Arc arc = arcs_[numbers[k]];
        const std::int32_t head = made_.groups[arc.head];
        if (head == tail) continue;
        if (slots[head] == kNone) {
          slots[head] = static_cast<std::int32_t>(bundles.size());
          bundles.push_back({.head = head, .between_centres = INFINITY});
        }
        add(bundles[slots[head]], arc);
      }
      for (const Bundle& bundle : bundles) {
        emit(tail, bundle);
        slots[bundle.head] = kNone;
      }
      bundles.clear();
    }
  }

  void add(Bundle& bundle, const Arc& arc) const {
    const double length = radii_[arc.tail] + arc.cost + radii_[arc.head];
    if (length < bundle.between_centres) {
      bundle.between_centres = length;
      bundle.cheapest = arc.number;
    }
    bundle.sum += arc.cost;
    ++bundle.count;
  }

  // Groups that several arcs join lie side by side, and mass crosses without a detour by their
  // centres. Charging for one would skew the coarse metric of a grid, and triple the pivots.
  void emit(std::int32_t tail, const Bundle& bundle) {
    const double side_by_side = bundle.count > 1 ? bundle.sum / bundle.count : INFINITY;
    made_.tails.push_back(tail);
    made_.heads.push_back(bundle.head);
    made_.costs.push_back(std::min(bundle.between_centres, side_by_side));
    made_.outer_arcs.push_back(bundle.cheapest);
  }

  const ArcList& arcs_;
  std::vector<double> radii_;  // From each node to the centre of its group.
  std::int32_t group_count_ = 0;
  Contraction made_;
};

}  // namespace

Contraction contract(std::int32_t count, const ArcList& arcs) {
  return Contractor(count, arcs).run();
}

}  // namespace geomot
