#include "bindings/arrays.hpp"
#include "linalg/factors.hpp"

namespace geomot {

void bind_factoring(py::module_& module) {
  using Ints = Array<std::int32_t>;
  py::class_<Factors>(module, "Factors")
      .def(
          py::init([](const Ints& first, const Ints& second, const Ints& ranks, std::size_t limit) {
            const auto rows = numbers_below(first, first.size(), 0, ranks.size());
            const auto columns = numbers_below(second, first.size(), 0, ranks.size());
            const auto order = numbers_below(ranks, ranks.size(), 0, ranks.size());
            return with_team(
                1, [&](Team& team) { return Factors{analyse(rows, columns, order, limit, team)}; });
          }))
      .def("__len__", [](const Factors& self) { return self.structure.size; })
      .def("factor",
           [](Factors& self, const Array<double>& values, int workers) {
             const double* entries = span_of(values, self.structure.entries.size()).data();
             with_team(useful_workers(workers, self.structure.size, 20'000),
                       [&](Team& team) { self.factor(entries, team); });
           })
      .def("solve", [](const Factors& self, const Array<double>& rhs) {
        require(self.lower.size() == self.structure.size, "nothing is factored");
        const double* b = span_of(rhs, self.structure.columns.size()).data();
        py::array_t<double> solution(rhs.size());
        double* const x = solution.mutable_data();
        with_team(1, [&](Team&) { self.solve(b, x); });
        return solution;
      });
}

}  // namespace geomot
