// A shifted graph Laplacian: (A x)[i] = shifts[i] x[i] + Σⱼ value(i, j) (x[i] - x[j]).
//
// Single precision is enough for the values, because the diagonal is summed from them in double
// precision, so constants stay exactly in the null space of the unshifted matrix.
#pragma once

#include <cstdint>
#include <span>

#include "base/compressed_rows.hpp"

namespace geomot {

// Compressed rows, symmetric up to rounding. A column may repeat within a row.
struct LaplacianView {
  std::span<const std::int64_t> starts;
  const std::int32_t* columns;
  const float* values;
  const double* shifts;

  std::size_t size() const { return starts.size() - 1; }
};

struct Laplacian : CompressedRows<float> {
  Buffer<double> shifts;

  LaplacianView view() const { return {starts, columns.data(), values.data(), shifts.data()}; }
};

}  // namespace geomot
