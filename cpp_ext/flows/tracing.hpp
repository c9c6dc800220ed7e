// Path decomposition of a flow between blocks of pixels, with paths as straight as it allows.
//
// One sweep in topological order carries parcels of mass, which remember their source. Each block
// deals its parcels among its own demand and its outflows so that their chords grow least.
#pragma once

#include <utility>

#include "flows/acyclic_flow.hpp"
#include "flows/block_plan.hpp"

namespace geomot {

template <int D>
class Tracer {
 public:
  Tracer(const PixelLattice<D>& blocks, const AcyclicFlow<D>& flow, BlockPlan& plan)
      : blocks_(blocks), flow_(flow), plan_(plan), arrived_(blocks.size()), slots_(blocks.size()) {}

  void sweep(Team& team) {
    constexpr std::size_t kPollInterval = 64;
    std::size_t visited = 0;
    for (const std::int32_t block : flow_.order()) {
      team.poll_every(kPollInterval, visited++);
      gather(block);
      deal(block);
    }
  }

 private:
  static constexpr int kSides = AcyclicFlow<D>::kSides;
  using Vector = std::array<float, D>;
  using Outflows = std::array<double, kSides>;

  struct Parcel {
    double mass;
    std::int32_t source;
    Vector chord;  // From the source to where the parcel is.
    float rank;    // The lowest leave first.
  };

  // Pools the block's own supply with what has arrived, in one parcel for each source.
  void gather(std::int32_t block) {
    pool_.clear();
    if (plan_.supply(block) > 0) pool_.push_back({plan_.supply(block), block, {}, 0});
    for (const Parcel& parcel : arrived_[block]) {
      std::uint32_t& slot = slots_[parcel.source];
      if (slot < pool_.size() && pool_[slot].source == parcel.source) {
        pool_[slot].mass += parcel.mass;
      } else {
        slot = static_cast<std::uint32_t>(pool_.size());
        pool_.push_back(parcel);
      }
    }
    arrived_[block] = std::vector<Parcel>();
  }

  void deal(std::int32_t block) {
    Outflows outflows = flow_.outflows(block);
    if (plan_.demand(block) > 0) {
      rank_parcels(Vector{}, outflows);
      take(plan_.demand(block), [&](Parcel part) { plan_.ship(part.source, block, part.mass); });
    }
    for (int side = 0; side < kSides; ++side) {
      const double outflow = std::exchange(outflows[side], 0);
      if (!(outflow > 0)) continue;
      const Vector step = step_through(side);
      std::vector<Parcel>& next = arrived_[flow_.neighbour(block, side)];
      const auto send = [&](Parcel part) {
        part.chord[side / 2] += step[side / 2];
        next.push_back(part);
      };
      if (std::ranges::max(outflows) > 0) {
        rank_parcels(step, outflows);
        take(outflow, send);
      } else {
        std::ranges::for_each(pool_, send);
      }
    }
  }

  // By how much longer a chord is after `step` than, on average, after one of the other outflows.
  void rank_parcels(const Vector& step, const Outflows& others) {
    const double total = std::accumulate(others.begin(), others.end(), 0.0);
    for (Parcel& parcel : pool_) parcel.rank = length_after(parcel, step);
    for (int side = 0; side < kSides; ++side) {
      if (!(others[side] > 0)) continue;
      const auto share = static_cast<float>(others[side] / total);
      const Vector other = step_through(side);
      for (Parcel& parcel : pool_) parcel.rank -= share * length_after(parcel, other);
    }
  }

  // Hands the parcels of lowest rank to `receive`, up to `mass` in all.
  template <class Receive>
  void take(double mass, Receive receive) {
    select_lowest(mass);
    while (mass > 0 && !pool_.empty()) {
      Parcel part = pool_.back();
      part.mass = std::min(part.mass, mass);
      receive(part);
      mass -= part.mass;
      pool_.back().mass -= part.mass;
      if (!(pool_.back().mass > 0)) pool_.pop_back();
    }
  }

  // Moves the parcels of lowest rank, which weigh `mass`, to the back of the pool: a weighted
  // quickselect, which sorts only the few on either side of the cut.
  void select_lowest(double mass) {
    constexpr std::ptrdiff_t kFew = 3;
    auto first = pool_.begin();
    auto last = pool_.end();
    while (last - first > kFew) {
      float pivot = 0;
      for (auto parcel = first; parcel != last; ++parcel) pivot += parcel->rank;
      pivot /= static_cast<float>(last - first);
      // Lomuto's partition, without the branch that would be mispredicted half of the time.
      auto low = first;
      double low_mass = 0;
      for (auto parcel = first; parcel != last; ++parcel) {
        const bool is_high = parcel->rank > pivot;
        low_mass += parcel->mass * !is_high;
        std::iter_swap(parcel, low);
        low += is_high;
      }
      if (low == first || low == last) break;
      if (low_mass > mass) {
        first = low;
      } else {
        mass -= low_mass;
        last = low;
      }
    }
    std::ranges::sort(first, last, std::greater{}, &Parcel::rank);
  }

  Vector step_through(int side) const {
    Vector step{};
    step[side / 2] = static_cast<float>(blocks_.steps[side / 2]) * (side % 2 ? 1 : -1);
    return step;
  }

  static float length_after(const Parcel& parcel, const Vector& step) {
    float squared = 0;
    for (int k = 0; k < D; ++k) {
      const float extent = parcel.chord[k] + step[k];
      squared += extent * extent;
    }
    return std::sqrt(squared);
  }

  const PixelLattice<D>& blocks_;
  const AcyclicFlow<D>& flow_;
  BlockPlan& plan_;
  std::vector<std::vector<Parcel>> arrived_;
  std::vector<std::uint32_t> slots_;  // By source: where in the pool its parcel was last.
  std::vector<Parcel> pool_;
};

}  // namespace geomot
