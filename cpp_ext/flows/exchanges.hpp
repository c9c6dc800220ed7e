// Local search on a plan between pixels: two neighbouring sinks divide their sources optimally.
#pragma once

#include "base/team.hpp"
#include "flows/block_plan.hpp"
#include "flows/pixel_lattice.hpp"

namespace geomot {

template <int D>
class Exchanges {
 public:
  Exchanges(const PixelLattice<D>& pixels, const PixelPlan& plan)
      : pixels_(pixels), deliveries_(pixels.size()) {
    for (std::size_t k = 0; k < plan.amounts.size(); ++k) {
      deliveries_[plan.sinks[k]].push_back({plan.amounts[k], pixels.position(plan.sources[k])});
    }
  }

  // Pairs each sink with those that share a corner with it.
  void sweep(Team& team) {
    constexpr std::size_t kPollInterval = 256;
    const std::vector<Position> offsets = forward_offsets();
    for (std::int32_t sink = 0; sink < pixels_.size(); ++sink) {
      team.poll_every(kPollInterval, sink);
      if (deliveries_[sink].empty()) continue;
      const Position position = pixels_.position(sink);
      for (const Position& offset : offsets) {
        const auto other = pixels_.shifted(position, offset);
        if (other && *other != position) exchange(position, *other);
      }
    }
  }

  PixelPlan plan() const {
    PixelPlan found;
    for (std::int32_t sink = 0; sink < pixels_.size(); ++sink) {
      for (const Delivery& delivery : deliveries_[sink]) {
        found.add(pixels_.number(delivery.source), sink, delivery.mass);
      }
    }
    return found;
  }

 private:
  using Position = PixelLattice<D>::Position;

  // An exchange takes quadratic time, so a sink that draws on very many sources is left alone.
  static constexpr std::size_t kMostDeliveries = 64;

  struct Delivery {
    double mass;
    Position source;
    float detour;  // How much farther the other sink is from the source.
  };
  using Deliveries = std::vector<Delivery>;

  // One of each two opposite offsets.
  static std::vector<Position> forward_offsets() {
    PixelLattice<D> window{};
    window.shape.fill(3);
    std::vector<Position> offsets;
    for (std::int32_t k = window.size() / 2 + 1; k < window.size(); ++k) {
      offsets.push_back(window.position(k));
      for (std::int32_t& offset : offsets.back()) --offset;
    }
    return offsets;
  }

  static void add(Deliveries& deliveries, const Delivery& added) {
    const auto same = std::ranges::find(deliveries, added.source, &Delivery::source);
    if (same == deliveries.end()) return deliveries.push_back(added);
    same->mass += added.mass;
  }

  void exchange(const Position& first, const Position& second) {
    Deliveries& ours = deliveries_[pixels_.number(first)];
    Deliveries& theirs = deliveries_[pixels_.number(second)];
    if (theirs.empty() || ours.size() + theirs.size() > kMostDeliveries) return;
    measure_detours(ours, first, second);
    measure_detours(theirs, second, first);
    while (true) {
      const auto given = std::ranges::min_element(ours, {}, &Delivery::detour);
      const auto taken = std::ranges::min_element(theirs, {}, &Delivery::detour);
      if (!(given->detour + taken->detour < 0)) return;
      const double mass = std::min(given->mass, taken->mass);
      const Delivery to_them = withdraw(ours, given, mass);
      add(ours, withdraw(theirs, taken, mass));
      add(theirs, to_them);
    }
  }

  void measure_detours(Deliveries& deliveries, const Position& sink, const Position& other) const {
    for (Delivery& delivery : deliveries) {
      delivery.detour = static_cast<float>(pixels_.distance(delivery.source, other) -
                                           pixels_.distance(delivery.source, sink));
    }
  }

  // Returns the part that is taken, as the other sink sees it.
  static Delivery withdraw(Deliveries& deliveries, Deliveries::iterator from, double mass) {
    const Delivery part{mass, from->source, -from->detour};
    from->mass -= mass;
    if (!(from->mass > 0)) deliveries.erase(from);
    return part;
  }

  const PixelLattice<D>& pixels_;
  std::vector<Deliveries> deliveries_;  // By sink.
};

// Lets the sinks exchange their sources, and then the sources their sinks.
template <int D>
void improve_by_exchanges(const PixelLattice<D>& pixels, PixelPlan& plan, Team& team) {
  for (int end = 0; end < 2; ++end) {
    Exchanges<D> exchanges(pixels, plan);
    exchanges.sweep(team);
    plan = exchanges.plan();
    std::swap(plan.sources, plan.sinks);
  }
}

}  // namespace geomot
