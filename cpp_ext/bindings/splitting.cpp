// Binds the kernels for flows on open grids of pixels.
#include "flows/splitting.hpp"

#include <variant>

#include "bindings/arrays.hpp"
#include "flows/exchanges.hpp"
#include "flows/tracing.hpp"
#include "flows/tridiagonal.hpp"

namespace geomot {
namespace {

// An array that a kernel writes to. It is bound with `noconvert`, since a copy would lose that.
template <class T>
using InPlace = py::array_t<T, py::array::c_style>;

template <class T>
T* data_of(InPlace<T>& array, std::size_t size) {
  require_size(array, size);
  return array.mutable_data();
}

// Fewer pixels take less time than a thread takes to start.
constexpr std::size_t kPixelsPerWorker = 32768;

template <int D>
PixelLattice<D> lattice_of(const Ints& shape, const Array<double>& steps,
                           const Array<bool>& periodic) {
  PixelLattice<D> lattice;
  std::ranges::copy(span_of(shape, D), lattice.shape.begin());
  std::ranges::copy(span_of(steps, D), lattice.steps.begin());
  std::ranges::copy(span_of(periodic, D), lattice.periodic.begin());
  require(std::ranges::min(lattice.shape) > 0, "the grid is empty");
  return lattice;
}

class OpenGrid {
 public:
  OpenGrid(const Ints& shape, const Array<double>& steps, const Array<bool>& periodic)
      : dim_(shape.size()) {
    if (dim_ == 1) {
      lattice_ = lattice_of<1>(shape, steps, periodic);
    } else if (dim_ == 2) {
      lattice_ = lattice_of<2>(shape, steps, periodic);
    } else {
      lattice_ = lattice_of<3>(shape, steps, periodic);
    }
    pixels_ = std::visit([](const auto& lattice) { return lattice.size(); }, lattice_);
  }

  void step(const Array<double>& potential, const Array<float>& excess, InPlace<float> state,
            InPlace<float> fluxes, InPlace<float> imbalance, float penalty, float flux_scale,
            float previous_relaxation, float relaxation, int workers) const {
    const StepSizes sizes{previous_relaxation, relaxation, flux_scale};
    const double* heights = span_of(potential, pixels_).data();
    const float* masses = span_of(excess, pixels_).data();
    float* vectors = data_of(state, state_size());
    float* by_side = data_of(fluxes, fluxes_size());
    float* found = data_of(imbalance, pixels_);
    run(workers, [&](const auto& lattice, Team& team) {
      reflect(lattice, heights, sizes, vectors, by_side, team);
      find_imbalance(lattice, by_side, masses, 1 / penalty, found, team);
    });
  }

  double measure(const Array<double>& potential, const Array<float>& state, InPlace<double> fluxes,
                 int workers) const {
    const double* heights = span_of(potential, pixels_).data();
    const float* vectors = span_of(state, state_size()).data();
    double* by_side = data_of(fluxes, fluxes_size());
    double cost = 0;
    run(workers, [&](const auto& lattice, Team& team) {
      cost = measure_fluxes(lattice, heights, vectors, by_side, team);
    });
    return cost;
  }

  double steepest(const Array<double>& potential, int workers) const {
    const double* heights = span_of(potential, pixels_).data();
    double slope = 0;
    run(workers, [&](const auto& lattice, Team& team) {
      slope = steepest_gradient(lattice, heights, team);
    });
    return slope;
  }

  py::tuple trace(const Array<double>& excess, const OpenGrid& blocks, const Ints& block_of,
                  const Array<double>& block_flow, bool exchange) const {
    require(blocks.dim_ == dim_, "the blocks have the wrong number of axes");
    require_size(block_of, pixels_);
    const auto members = numbers_below(block_of, blocks.pixels_);
    const auto masses = span_of(excess, pixels_);
    const auto crossings = span_of(block_flow, dim_ * blocks.pixels_);
    PixelPlan plan;
    std::vector<double> lengths;
    run(1, [&]<int D>(const PixelLattice<D>& pixels, Team& team) {
      const auto& coarse = std::get<PixelLattice<D>>(blocks.lattice_);
      BlockPlan shipments(masses, members, coarse.size());
      Tracer<D>(coarse, AcyclicFlow<D>(coarse, crossings, team), shipments).sweep(team);
      plan = shipments.finish();
      if (exchange) improve_by_exchanges(pixels, plan, team);
      lengths.resize(plan.amounts.size());
      std::ranges::transform(plan.sources, plan.sinks, lengths.begin(), [&](auto from, auto to) {
        return pixels.distance(pixels.position(from), pixels.position(to));
      });
    });
    return py::make_tuple(array_from(std::move(plan.sources)), array_from(std::move(plan.sinks)),
                          array_from(std::move(plan.amounts)), array_from(std::move(lengths)));
  }

 private:
  std::size_t state_size() const { return (dim_ << dim_) * pixels_; }
  std::size_t fluxes_size() const { return 2 * dim_ * pixels_; }

  // Calls `work(lattice, team)` without the GIL.
  template <class Work>
  void run(int workers, Work work) const {
    with_team(useful_workers(workers, pixels_, kPixelsPerWorker), [&](Team& team) {
      std::visit([&](const auto& lattice) { work(lattice, team); }, lattice_);
    });
  }

  std::size_t dim_;
  std::size_t pixels_;
  std::variant<PixelLattice<1>, PixelLattice<2>, PixelLattice<3>> lattice_;
};

template <class Real>
void bind_tridiagonal(py::module_& module) {
  module.def(
      "solve_tridiagonal",
      [](InPlace<Real> values, const Array<Real>& inverse_pivots, Real scale, int workers) {
        require(values.ndim() > 0 && values.size() > 0, "there is no system");
        const std::size_t size = values.size();
        const std::size_t rows = values.shape(0);
        const Real* factors = span_of(inverse_pivots, size).data();
        Real* columns = values.mutable_data();
        with_team(useful_workers(workers, size, kPixelsPerWorker), [&](Team& team) {
          solve_tridiagonal(rows, size / rows, factors, scale, columns, team);
        });
      },
      "values"_a.noconvert(), "inverse_pivots"_a, "scale"_a, "workers"_a);
}

}  // namespace

void bind_splitting(py::module_& module) {
  py::class_<OpenGrid>(module, "OpenGrid")
      .def(py::init<const Ints&, const Array<double>&, const Array<bool>&>())
      .def("step", &OpenGrid::step, "potential"_a, "excess"_a, "state"_a.noconvert(),
           "fluxes"_a.noconvert(), "imbalance"_a.noconvert(), "penalty"_a, "flux_scale"_a,
           "previous_relaxation"_a, "relaxation"_a, "workers"_a)
      .def("measure", &OpenGrid::measure, "potential"_a, "state"_a, "fluxes"_a.noconvert(),
           "workers"_a)
      .def("steepest", &OpenGrid::steepest, "potential"_a, "workers"_a)
      .def("trace", &OpenGrid::trace, "excess"_a, "blocks"_a, "block_of"_a, "block_flow"_a,
           "exchange"_a);
  bind_tridiagonal<float>(module);
  bind_tridiagonal<double>(module);
}

}  // namespace geomot
