// A transport plan between pixels, built from shipments between blocks of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace geomot {

struct PixelPlan {
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> sinks;
  std::vector<double> amounts;

  void add(std::int32_t source, std::int32_t sink, double amount) {
    sources.push_back(source);
    sinks.push_back(sink);
    amounts.push_back(amount);
  }
};

// The pixels whose excess has one sign, by block, with the mass that each has left.
class Stock {
 public:
  struct Lot {
    std::int32_t pixel;
    double mass;
  };

  Stock(std::span<const double> excess, double sign, std::span<const std::int32_t> block_of,
        std::int32_t blocks)
      : ends_(blocks), totals_(blocks) {
    for (std::size_t pixel = 0; pixel < excess.size(); ++pixel) {
      ends_[block_of[pixel]] += sign * excess[pixel] > 0;
    }
    std::inclusive_scan(ends_.begin(), ends_.end(), ends_.begin());
    lots_.resize(ends_.back());
    starts_ = ends_;
    for (std::size_t pixel = 0; pixel < excess.size(); ++pixel) {
      const double mass = sign * excess[pixel];
      if (!(mass > 0)) continue;
      lots_[--starts_[block_of[pixel]]] = {static_cast<std::int32_t>(pixel), mass};
      totals_[block_of[pixel]] += mass;
    }
  }

  // What a block held at the start.
  double total(std::int32_t block) const { return totals_[block]; }

  // The first lot of a block that has mass left, or null.
  Lot* next(std::int32_t block) {
    std::int32_t& start = starts_[block];
    while (start < ends_[block] && !(lots_[start].mass > 0)) ++start;
    return start < ends_[block] ? &lots_[start] : nullptr;
  }

 private:
  std::vector<Lot> lots_;
  std::vector<std::int32_t> starts_;
  std::vector<std::int32_t> ends_;
  std::vector<double> totals_;
};

// No pixel gives or takes more than its excess, and `finish` moves all that is left. So the plan
// has the right marginals whatever is shipped.
class BlockPlan {
 public:
  BlockPlan(std::span<const double> excess, std::span<const std::int32_t> block_of,
            std::int32_t blocks)
      : blocks_(blocks),
        supply_(excess, 1, block_of, blocks),
        demand_(excess, -1, block_of, blocks) {}

  double supply(std::int32_t block) const { return supply_.total(block); }
  double demand(std::int32_t block) const { return demand_.total(block); }

  // Pairs the pixels of two blocks by the north-west corner rule.
  void ship(std::int32_t from, std::int32_t to, double mass) {
    while (mass > 0) {
      Stock::Lot* source = supply_.next(from);
      Stock::Lot* sink = demand_.next(to);
      if (!source || !sink) return;
      const double amount = std::min({mass, source->mass, sink->mass});
      plan_.add(source->pixel, sink->pixel, amount);
      source->mass -= amount;
      sink->mass -= amount;
      mass -= amount;
    }
  }

  PixelPlan finish() {
    std::int32_t from = 0;
    std::int32_t to = 0;
    while (from < blocks_ && to < blocks_) {
      ship(from, to, HUGE_VAL);
      ++(supply_.next(from) ? to : from);
    }
    return std::move(plan_);
  }

 private:
  std::int32_t blocks_;
  Stock supply_;
  Stock demand_;
  PixelPlan plan_;
};

}  // namespace geomot
