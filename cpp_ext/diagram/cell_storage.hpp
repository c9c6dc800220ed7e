// Heap memory for one cell, which grows when the cell overflows it.
#pragma once

#include <memory>
#include <vector>

#include "base/dispatch.hpp"
#include "kernel/vertices.hpp"

namespace geomot {

template <class Shape>
class Stored {
 public:
  Stored() : cell_(allocate()) {}
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  Shape& operator*() { return cell_; }
  Shape* operator->() { return &cell_; }
  int capacity() const { return capacity_; }

  // Runs `make(cell)`, from the start again for as long as the cell overflows.
  template <class Make>
  void build(Make make) {
    while (true) {
      make(cell_);
      if (!cell_.overflowed()) return;
      reserve(4 * capacity_);
    }
  }

  // Discards the cell if it has to move.
  void reserve(int capacity) {
    if (capacity > capacity_) grow(capacity);
  }

 private:
  struct alignas(64) CacheLine {
    char bytes[64];
  };

  GEOMOT_NOINLINE void grow(int capacity) {
    capacity_ = capacity;
    cell_ = allocate();
  }

  Shape allocate() {
    Arena counter;
    Shape(counter, capacity_).empty();
    memory_.assign(counter.used / sizeof(CacheLine), CacheLine{});
    Arena arena{reinterpret_cast<char*>(memory_.data())};
    return Shape(arena, capacity_);
  }

  int capacity_ = 128;
  std::vector<CacheLine> memory_;
  Shape cell_;
};

}  // namespace geomot
