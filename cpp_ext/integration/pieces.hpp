// Intersects a cell with a convex region, such as a simplex, and leaves the cell as it is.
#pragma once

#include <span>

#include "diagram/cell_storage.hpp"
#include "integration/cell_sums.hpp"

namespace geomot {

template <int D>
class PieceCutter {
 public:
  // Returns the part of a cell in all the half-spaces, or null if that has no volume.
  //
  // A piece that only touches the cell is dropped, so that each face gets the density on its own
  // side. The piece is valid until the next call, and is measured.
  const Cell<D>* cut(const Cell<D>& cell, int capacity, std::span<const HalfSpace<D>> halves) {
    for (const HalfSpace<D>& half : halves) {
      if (!reaches_into(cell.vertices(), half)) return nullptr;
    }
    piece_.reserve(capacity);
    piece_.build([&](Cell<D>& piece) {
      piece.assign(cell);
      for (const HalfSpace<D>& half : halves) {
        if (!piece.overflowed()) piece.clip(half);
      }
    });
    if (piece_->empty()) return nullptr;
    volume = piece_->measure();
    return &*piece_;
  }

  double volume = 0;  // Of the last piece.

 private:
  CellStorage<Cell<D>> piece_;
};

}  // namespace geomot
