// A graph Laplacian with a diagonal added: (A x)[i] = leak[i] x[i] + sum of value * (x[i] - x[j]).
//
// Single precision is enough for the values, because the diagonal is summed from them in double
// precision and constants stay exactly in the kernel.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"

namespace geomot {

// Compressed rows, symmetric up to rounding. A column may repeat within a row.
struct GraphView {
  std::span<const std::int64_t> starts;
  const std::int32_t* columns;
  const float* values;
  const double* leaks;

  std::size_t size() const { return starts.size() - 1; }
};

struct Graph {
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> columns;
  Buffer<float> values;
  Buffer<double> leaks;

  GraphView view() const { return {starts, columns.data(), values.data(), leaks.data()}; }
};

}  // namespace geomot
