// Heap memory for one cell, which grows when the cell overflows it.
#pragma once

#include <memory>
#include <vector>

#include "base/dispatch.hpp"
#include "kernel/arena.hpp"

namespace geomot {

template <class Shape>
class CellStorage {
 public:
  CellStorage() : cell_(allocate()) {}
  CellStorage(const CellStorage&) = delete;
  CellStorage& operator=(const CellStorage&) = delete;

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
  struct alignas(Arena::kAlignment) Chunk {
    char bytes[Arena::kAlignment];
  };

  GEOMOT_NOINLINE void grow(int capacity) {
    capacity_ = capacity;
    cell_ = allocate();
  }

  Shape allocate() {
    Arena counter;
    [[maybe_unused]] const Shape dry_run(counter, capacity_);
    memory_.assign(counter.used / sizeof(Chunk), Chunk{});
    Arena arena{reinterpret_cast<char*>(memory_.data())};
    return Shape(arena, capacity_);
  }

  int capacity_ = 128;  // Vertices, or faces. A Poisson-Voronoi cell in space has about 27 and 16.
  std::vector<Chunk> memory_;
  Shape cell_;
};

}  // namespace geomot
