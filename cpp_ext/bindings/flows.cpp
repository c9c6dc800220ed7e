// Binds the network simplex.
#include "bindings/arrays.hpp"
#include "flows/network_simplex.hpp"

namespace geomot {
namespace {

py::tuple solve_flow(const Array<std::int64_t>& supply, const Ints& tails, const Ints& heads,
                     const Array<double>& costs, const Ints& basis,
                     const std::optional<Array<double>>& potentials) {
  const std::size_t nodes = supply.size();
  require_size(heads, tails.size());
  const FlowProblem problem{.supply = span_of(supply),
                            .tails = numbers_below(tails, nodes),
                            .heads = numbers_below(heads, nodes),
                            .costs = span_of(costs, tails.size())};
  const WarmStart start{.arcs = numbers_below(basis, tails.size()),
                        .potentials = span_or_empty(potentials, nodes)};
  FlowBasis found = with_team(1, [&](Team& team) { return min_cost_flow(problem, start, team); });
  return py::make_tuple(array_from(std::move(found.arcs)), array_from(std::move(found.amounts)),
                        array_from(std::move(found.potentials)),
                        array_from(std::move(found.stranded)));
}

}  // namespace

void bind_flows(py::module_& module) { module.def("min_cost_flow", &solve_flow); }

}  // namespace geomot
