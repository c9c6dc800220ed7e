// A directed graph whose arcs have costs and no capacities.
#pragma once

#include <cstdint>
#include <span>

namespace geomot {

struct Arc {
  std::int32_t tail;
  std::int32_t head;
  std::int32_t number;
  double cost;
};

struct ArcList {
  std::span<const std::int32_t> tails;
  std::span<const std::int32_t> heads;
  std::span<const double> costs;

  std::size_t size() const { return tails.size(); }
  Arc operator[](std::int32_t number) const {
    return {.tail = tails[number], .head = heads[number], .number = number, .cost = costs[number]};
  }
};

}  // namespace geomot
