#include "bindings/arrays.hpp"
#include "search/components.hpp"
#include "search/duplicates.hpp"
#include "search/kd_order.hpp"

namespace geomot {

void bind_points(py::module_& module) {
  module.def("kd_order", [](const Array<double>& points, int workers) {
    const bool flat = points.ndim() == 2 && points.shape(1) == 2;
    Buffer<std::int32_t> order(rows_of(points, flat ? 2 : 3));
    with_team(workers,
              [&](Team& team) { (flat ? kd_order<2> : kd_order<3>)(points.data(), order, team); });
    return array_from(std::move(order));
  });

  // NumPy's `table[rows] = values` is several times slower for short rows.
  module.def("put_rows", [](py::array_t<double, py::array::c_style> table,
                            const Array<std::int32_t>& rows, const Array<double>& values) {
    const std::size_t width = table.size() / std::max<std::size_t>(table.shape(0), 1);
    const double* from = span_of(values, width * rows.size()).data();
    double* const to = table.mutable_data();
    for (const std::int32_t row : span_of(rows)) {
      require(row >= 0 && row < table.shape(0), "a row is out of range");
      for (std::size_t k = 0; k < width; ++k) to[width * row + k] = *from++;
    }
  });

  module.def("first_equal", [](const Array<double>& points) {
    require(points.ndim() == 2, "points must be a table");
    const int dim = static_cast<int>(points.shape(1));
    Buffer<std::int32_t> first(points.shape(0));
    with_team(1, [&](Team& team) { first_equal(points.data(), dim, first, team); });
    return array_from(std::move(first));
  });

  module.def("first_equal_set", [](const Array<std::int32_t>& rows) {
    require(rows.ndim() == 2 && rows.shape(1) > 0, "rows must be a table");
    const int width = static_cast<int>(rows.shape(1));
    Buffer<std::int32_t> first(rows.shape(0));
    with_team(1, [&](Team& team) { first_equal_set(rows.data(), width, first, team); });
    return array_from(std::move(first));
  });

  module.def("component_labels", [](std::int32_t count, const Array<std::int32_t>& first,
                                    const Array<std::int32_t>& second) {
    require(count >= 0, "the count is negative");
    const auto starts = numbers_below(first, first.size(), 0, count);
    const auto ends = numbers_below(second, first.size(), 0, count);
    Buffer<std::int32_t> labels(count);
    with_team(1, [&](Team&) { component_labels(starts, ends, labels); });
    return array_from(std::move(labels));
  });
}

}  // namespace geomot
