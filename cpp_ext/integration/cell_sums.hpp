// What a domain finds in one cell.
#pragma once

#include <algorithm>

#include "base/buffer.hpp"
#include "cells/moments.hpp"

namespace geomot {

template <int D>
struct CellSums {
  bool wants_moments;  // If not, only the mass in `moments` has to be right.
  Moments<D> moments;
  Buffer<double> face_masses;

  // A domain that fills the box leaves these alone.
  double volume;
  Buffer<double> face_sizes;

  void reset(int faces, bool with_moments) {
    wants_moments = with_moments;
    moments = {};
    volume = 0;
    for (Buffer<double>* values : {&face_masses, &face_sizes}) {
      values->resize(faces);
      std::ranges::fill(*values, 0.0);
    }
  }
};

}  // namespace geomot
