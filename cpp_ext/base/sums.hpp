// Reductions over arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <numeric>

namespace geomot {

// Reduces `term(i)` from zero in fixed lanes, which vectorises and rounds alike at every vector
// width.
template <class Term, class Combine>
double reduce(std::size_t size, Term term, Combine combine) {
  constexpr std::size_t kLanes = 8;  // The doubles in an AVX-512 register.
  double lanes[kLanes] = {};
  std::size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    for (std::size_t k = 0; k < kLanes; ++k) lanes[k] = combine(lanes[k], term(i + k));
  }
  for (; i < size; ++i) lanes[0] = combine(lanes[0], term(i));
  return std::accumulate(lanes + 1, lanes + kLanes, lanes[0], combine);
}

inline double inner(const double* a, const double* b, std::size_t size) {
  return reduce(size, [=](std::size_t i) { return a[i] * b[i]; }, std::plus{});
}

}  // namespace geomot
