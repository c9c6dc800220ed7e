// Binds the functions on plain arrays: spatial order, duplicates, connected components and the soft
// c-transform.
#include "bindings/arrays.hpp"
#include "search/components.hpp"
#include "search/duplicates.hpp"
#include "search/kd_order.hpp"
#include "search/soft_transform.hpp"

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

template <int D>
py::array soft_potentials(const Frame<D>& frame, const Array<double>& points,
                          const Array<double>& powers, const Array<double>& softnesses,
                          const Array<std::int64_t>& starts, const Ints& neighbours, double level,
                          const Array<double>& sites, const Ints& seeds, int workers) {
  constexpr std::size_t kSitesPerThread = 2000;
  const std::size_t size = rows_of(points, D);
  const SoftSamples samples{
      span_of(points),           span_of(powers, size),           span_of(softnesses, size),
      span_of(starts, size + 1), numbers_below(neighbours, size), level};
  require(samples.starts.front() == 0 && std::ranges::is_sorted(samples.starts) &&
              samples.starts.back() <= neighbours.size(),
          "the rows are not in order");
  Buffer<double> potentials(rows_of(sites, D));
  require_size(seeds, potentials.size());
  const auto first_samples = numbers_below(seeds, size);
  with_team(useful_workers(workers, potentials.size(), kSitesPerThread), [&](Team& team) {
    soft_transform<D>(frame, samples, sites.data(), first_samples, potentials, team);
  });
  return array_from(std::move(potentials));
}

}  // namespace

void bind_points(py::module_& module) {
  module.def("kd_order", &order_points);
  module.def("put_rows", &put_rows);
  module.def("first_equal", &first_rows<double, first_equal>);
  module.def("first_equal_set", &first_rows<std::int32_t, first_equal_set>);
  module.def("component_labels", &label_components);
  module.def("soft_transform", &soft_potentials<2>);
  module.def("soft_transform", &soft_potentials<3>);
}

}  // namespace geomot
