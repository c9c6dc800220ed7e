// Reductions over arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <numeric>

namespace geomot {

// Sums in eight fixed lanes, which vectorises and rounds alike at every vector width.
template <class Term, class Combine>
double reduce(std::size_t size, Term term, Combine combine) {
  double lanes[8] = {};
  std::size_t i = 0;
  for (; i + 8 <= size; i += 8) {
    for (std::size_t k = 0; k < 8; ++k) lanes[k] = combine(lanes[k], term(i + k));
  }
  for (; i < size; ++i) lanes[0] = combine(lanes[0], term(i));
  return std::accumulate(lanes + 1, lanes + 8, lanes[0], combine);
}

inline double inner(const double* a, const double* b, std::size_t size) {
  return reduce(size, [=](std::size_t i) { return a[i] * b[i]; }, std::plus{});
}

}  // namespace geomot
