#include "linalg/multigrid.hpp"

#include "bindings/arrays.hpp"

namespace geomot {

void bind_multigrid(py::module_& module) {
  module.def("solve_laplacian", [](const Array<std::int64_t>& starts,
                                   const Array<std::int32_t>& columns, const Array<float>& values,
                                   const Array<double>& leaks, const Array<double>& rhs,
                                   const Array<double>& bounds, int max_iterations, int workers) {
    const std::size_t size = rhs.size();
    require(size > 0 && max_iterations > 0, "there is nothing to solve");
    const std::size_t entries = span_of(starts, size + 1).back();
    const GraphView graph{span_of(starts), span_of(columns, entries).data(),
                          span_of(values, entries).data(), span_of(leaks, size).data()};
    const double* limits = span_of(bounds, size).data();
    Buffer<double> solution(size);
    const SolveReport report = with_team(workers, [&](Team& team) {
      return solve_laplacian(graph, rhs.data(), limits, max_iterations, solution.data(), team);
    });
    return py::make_tuple(array_from(std::move(solution)), report.iterations, report.excess);
  });
}

}  // namespace geomot
