// Binds the network simplex, with the kernels that give it a start and its arcs.
#include "bindings/arrays.hpp"
#include "flows/cheapest_pairs.hpp"
#include "flows/contraction.hpp"
#include "flows/network_simplex.hpp"

namespace geomot {
namespace {

ArcList arcs_among(std::size_t nodes, const Ints& tails, const Ints& heads,
                   const Array<double>& costs) {
  require_size(heads, tails.size());
  require(std::ranges::all_of(span_of(costs), [](double cost) { return std::isfinite(cost); }),
          "a cost is not finite");
  return {.tails = numbers_below(tails, nodes),
          .heads = numbers_below(heads, nodes),
          .costs = span_of(costs, tails.size())};
}

py::tuple solve_flow(const Array<std::int64_t>& supply, const Ints& tails, const Ints& heads,
                     const Array<double>& costs, const Ints& basis,
                     const std::optional<Array<double>>& potentials, int workers) {
  constexpr std::size_t kArcsPerThread = 30'000;
  const ArcList arcs = arcs_among(supply.size(), tails, heads, costs);
  const WarmStart start{.arcs = numbers_below(basis, arcs.size()),
                        .potentials = span_or_empty(potentials, supply.size())};
  const auto amounts = span_of(supply);
  FlowBasis found =
      with_team(useful_workers(workers, arcs.size(), kArcsPerThread),
                [&](Team& team) { return min_cost_flow(amounts, arcs, start, team); });
  return py::make_tuple(array_from(std::move(found.arcs)), array_from(std::move(found.amounts)),
                        array_from(std::move(found.potentials)),
                        array_from(std::move(found.stranded)));
}

py::tuple contract_network(std::int32_t count, const Ints& tails, const Ints& heads,
                           const Array<double>& costs) {
  require(count >= 0, "the count is negative");
  const ArcList arcs = arcs_among(count, tails, heads, costs);
  Contraction made = with_team(1, [&](Team&) { return contract(count, arcs); });
  const auto coarse =
      py::make_tuple(array_from(std::move(made.tails)), array_from(std::move(made.heads)),
                     array_from(std::move(made.costs)));
  return py::make_tuple(array_from(std::move(made.groups)), array_from(std::move(made.inner_arcs)),
                        array_from(std::move(made.outer_arcs)), coarse);
}

py::tuple price_matrix(const Array<double>& costs, const Array<double>& f, const Array<double>& g,
                       int workers) {
  constexpr std::size_t kPairsPerThread = 200'000;
  const double* entries = span_of(costs, f.size() * g.size()).data();
  require(costs.size() > 0, "there are no pairs");
  Buffer<std::int64_t> columns(kPricingLanes * f.size());
  Buffer<std::int64_t> rows(kPricingLanes * g.size());
  with_team(useful_workers(workers, costs.size(), kPairsPerThread), [&](Team& team) {
    cheapest_pairs(entries, span_of(f), span_of(g), columns.data(), rows.data(), team);
  });
  return py::make_tuple(array_from(std::move(columns), kPricingLanes),
                        array_from(std::move(rows), g.size()));
}

}  // namespace

void bind_flows(py::module_& module) {
  module.def("min_cost_flow", &solve_flow);
  module.def("contract_network", &contract_network);
  module.def("cheapest_pairs", &price_matrix);
}

}  // namespace geomot
