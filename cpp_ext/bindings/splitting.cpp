// Binds the kernels for flows on open grids of pixels.
#include "bindings/arrays.hpp"
#include "flows/exchanges.hpp"
#include "flows/tracing.hpp"

namespace geomot {
namespace {

// The lattice of the first `D` axes of an array.
template <int D>
PixelLattice<D> lattice_of(const py::array& values, const Array<double>& steps,
                           const Array<bool>& periodic) {
  require(values.ndim() >= D && values.size() > 0, "the grid has the wrong number of axes");
  PixelLattice<D> lattice;
  std::copy_n(values.shape(), D, lattice.shape.begin());
  std::ranges::copy(span_of(steps, D), lattice.steps.begin());
  std::ranges::copy(span_of(periodic, D), lattice.periodic.begin());
  return lattice;
}

template <int D>
py::tuple trace_flow(const Array<double>& excess, const Array<double>& steps,
                     const Array<bool>& periodic, const Ints& block_of,
                     const Array<double>& block_flow, const Array<double>& block_steps,
                     bool exchange) {
  const auto pixels = lattice_of<D>(excess, steps, periodic);
  const auto blocks = lattice_of<D>(block_flow, block_steps, periodic);
  const auto masses = span_of(excess, pixels.size());
  const auto crossings = span_of(block_flow, std::size_t{D} * blocks.size());
  require_size(block_of, pixels.size());
  const auto members = numbers_below(block_of, blocks.size());
  std::vector<double> lengths;
  PixelPlan plan = with_team(1, [&](Team& team) {
    BlockPlan shipments(masses, members, blocks.size());
    Tracer<D>(blocks, AcyclicFlow<D>(blocks, crossings, team), shipments).sweep(team);
    PixelPlan found = shipments.finish();
    if (exchange) improve_by_exchanges(pixels, found, team);
    lengths.resize(found.amounts.size());
    std::ranges::transform(found.sources, found.sinks, lengths.begin(), [&](auto from, auto to) {
      return pixels.distance(pixels.position(from), pixels.position(to));
    });
    return found;
  });
  return py::make_tuple(array_from(std::move(plan.sources)), array_from(std::move(plan.sinks)),
                        array_from(std::move(plan.amounts)), array_from(std::move(lengths)));
}

}  // namespace

void bind_splitting(py::module_& module) {
  module.def("trace_flow1", trace_flow<1>);
  module.def("trace_flow2", trace_flow<2>);
  module.def("trace_flow3", trace_flow<3>);
}

}  // namespace geomot
