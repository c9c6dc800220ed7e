// Binds the functions on plain arrays: spatial order, duplicates and connected components.
#include "bindings/arrays.hpp"
#include "search/components.hpp"
#include "search/duplicates.hpp"
#include "search/kd_order.hpp"

namespace geomot {
namespace {

py::array order_points(const Array<double>& points, int workers) {
  const bool is_planar = points.ndim() == 2 && points.shape(1) == 2;
  const auto sort = is_planar ? kd_order<2> : kd_order<3>;
  Buffer<std::int32_t> order(rows_of(points, is_planar ? 2 : 3));
  with_team(workers, [&](Team& team) { sort(points.data(), order, team); });
  return array_from(std::move(order));
}

// NumPy's `table[rows] = values` is several times slower for short rows.
void put_rows(py::array_t<double, py::array::c_style> table, const Ints& rows,
              const Array<double>& values) {
  const std::size_t width = table.size() / std::max<std::size_t>(table.shape(0), 1);
  const double* from = span_of(values, width * rows.size()).data();
  double* const to = table.mutable_data();
  for (const std::int32_t row : span_of(rows)) {
    require(row >= 0 && row < table.shape(0), "a row is out of range");
    for (std::size_t k = 0; k < width; ++k) to[width * row + k] = *from++;
  }
}

// `kFind` is `first_equal` or `first_equal_set`.
template <class T, auto kFind>
py::array first_rows(const Array<T>& rows) {
  require(rows.ndim() == 2, "rows must be a table");
  const int width = static_cast<int>(rows.shape(1));
  Buffer<std::int32_t> first(rows.shape(0));
  with_team(1, [&](Team& team) { kFind(rows.data(), width, first, team); });
  return array_from(std::move(first));
}

py::array label_components(std::int32_t count, const Ints& first, const Ints& second) {
  require(count >= 0, "the count is negative");
  const auto starts = numbers_below(first, count);
  const auto ends = numbers_below(second, count);
  require_size(second, starts.size());
  Buffer<std::int32_t> labels(count);
  with_team(1, [&](Team&) { component_labels(starts, ends, labels); });
  return array_from(std::move(labels));
}

}  // namespace

void bind_points(py::module_& module) {
  module.def("kd_order", &order_points);
  module.def("put_rows", &put_rows);
  module.def("first_equal", &first_rows<double, first_equal>);
  module.def("first_equal_set", &first_rows<std::int32_t, first_equal_set>);
  module.def("component_labels", &label_components);
}

}  // namespace geomot
