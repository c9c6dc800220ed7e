// Binds the linear solvers: multigrid and the sparse factorisation.
#include "bindings/arrays.hpp"
#include "linalg/factors.hpp"
#include "linalg/multigrid.hpp"

namespace geomot {
namespace {

py::tuple solve_by_multigrid(Multigrid& self, const Array<std::int64_t>& starts,
                             const Ints& columns, const Array<float>& values,
                             const Array<double>& shifts, const Array<double>& rhs,
                             const Array<double>& bounds, int max_iterations, int workers) {
  const std::size_t size = rhs.size();
  require(size > 0 && max_iterations > 0, "there is nothing to solve");
  const std::size_t entries = span_of(starts, size + 1).back();
  const LaplacianView matrix{.starts = span_of(starts),
                             .columns = span_of(columns, entries).data(),
                             .values = span_of(values, entries).data(),
                             .shifts = span_of(shifts, size).data()};
  const double* limits = span_of(bounds, size).data();
  Buffer<double> solution(size);
  const SolveReport report = with_team(workers, [&](Team& team) {
    return self.solve(matrix, rhs.data(), limits, max_iterations, solution.data(), team);
  });
  return py::make_tuple(array_from(std::move(solution)), report.iterations, report.excess);
}

Factors make_factors(const Ints& first, const Ints& second, const Ints& ranks, std::size_t limit) {
  const std::size_t unknowns = ranks.size();
  const auto rows = numbers_below(first, unknowns);
  const auto columns = numbers_below(second, unknowns);
  const auto order = numbers_below(ranks, unknowns);
  require_size(second, rows.size());
  return with_team(1, [&](Team& team) {
    return Factors{std::make_shared<Supernodes>(analyse(rows, columns, order, limit, team))};
  });
}

void factor(Factors& self, const Array<double>& values, int workers) {
  constexpr std::size_t kEntriesPerThread = 20'000;
  const double* entries = span_of(values, self.structure->entries.size()).data();
  with_team(useful_workers(workers, self.structure->size, kEntriesPerThread),
            [&](Team& team) { self.factor(entries, team); });
}

py::array solve_by_factors(const Factors& self, const Array<double>& rhs) {
  require(self.lower.size() == self.structure->size, "nothing is factored");
  const double* b = span_of(rhs, self.structure->columns.size()).data();
  py::array_t<double> solution(rhs.size());
  double* const x = solution.mutable_data();
  with_team(1, [&](Team&) { self.solve(b, x); });
  return solution;
}

}  // namespace

void bind_linalg(py::module_& module) {
  py::class_<Multigrid>(module, "Multigrid").def(py::init()).def("solve", &solve_by_multigrid);
  py::class_<Factors>(module, "Factors")
      .def(py::init(&make_factors))
      .def("__len__", [](const Factors& self) { return self.structure->size; })
      .def("fresh", [](const Factors& self) { return Factors{self.structure}; })
      .def("factor", &factor)
      .def("solve", &solve_by_factors);
}

}  // namespace geomot
