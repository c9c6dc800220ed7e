// Binds the pricing of arcs between pixels, with and without a mask.
#include "bindings/arrays.hpp"
#include "flows/cone_tree.hpp"
#include "flows/lattice_pricing.hpp"
#include "flows/taut_paths.hpp"

namespace geomot {
namespace {

using Triple = Lattice::Triple;

constexpr std::size_t kNodesPerTask = 256;
constexpr std::size_t kNodesPerThread = 4096;

template <int D>
py::tuple lowest_cones(const Array<double>& points, const Array<double>& apexes,
                       const Array<double>& heights, const Array<double>& shifts, int workers) {
  const std::size_t count = rows_of(points, D);
  const std::size_t images = rows_of(shifts, D);
  const auto values = span_of(heights, rows_of(apexes, D));
  require(!values.empty(), "there are no cones");
  Buffer<double> envelope(count);
  Buffer<std::int32_t> cones(count);
  with_team(useful_workers(workers, count, kNodesPerThread), [&](Team& team) {
    const ConeTree<D> tree(span_of(apexes), values, team);
    team.for_ranges(count, kNodesPerTask, [&](std::size_t begin, std::size_t end) {
      typename ConeTree<D>::Lowest lowest = {};
      for (std::size_t k = begin; k < end; ++k) {
        const Vec<D> point = Vec<D>::load(points.data() + D * k);
        lowest.height = tree.height_at(point, lowest.cone);  // The last point's is a good guess.
        for (std::size_t image = 0; image < images; ++image) {
          tree.descend(point + Vec<D>::load(shifts.data() + D * image), lowest);
        }
        envelope[k] = lowest.height;
        cones[k] = lowest.cone;
      }
    });
  });
  return py::make_tuple(array_from(std::move(envelope)), array_from(std::move(cones)));
}

Lattice make_lattice(const Array<bool>& open, const Array<double>& steps,
                     std::array<bool, 3> periodic) {
  require(open.ndim() == 3 && open.size() > 0, "the mask must have three axes");
  Triple shape;
  std::copy_n(open.shape(), 3, shape.begin());
  const Vec<3> sides = Vec<3>::load(span_of(steps, 3).data());
  return with_team(
      1, [&](Team& team) { return Lattice(shape, sides, periodic, span_of(open), team); });
}

std::vector<Triple> triples_of(const Ints& table) {
  std::vector<Triple> rows(rows_of(table, 3));
  for (std::size_t k = 0; k < rows.size(); ++k) std::copy_n(table.data(k), 3, rows[k].begin());
  return rows;
}

py::array follow(const Lattice& self, const Triple& offset) {
  Buffer<std::int32_t> others(self.node_count());
  with_team(1, [&](Team& team) {
    for (std::int32_t node = 0; node < self.node_count(); ++node) {
      team.poll_every(kNodesPerThread, node);
      const Triple from = self.position(node);
      const std::int32_t other = self.node_at(Lattice::moved(from, offset));
      others[node] = other != Lattice::kNone && self.sees(from, offset) ? other : Lattice::kNone;
    }
  });
  return array_from(std::move(others));
}

py::tuple price(const Lattice& self, const Ints& stencil, const Ints& strides,
                const Array<double>& potential, const Array<double>& previous, double least_slope,
                int workers) {
  const std::size_t count = self.node_count();
  const std::vector<Triple> directions = triples_of(stencil);
  require(self.is_plane() || !directions.empty(), "voxels need a stencil");
  const LatticePricing pricing(self, directions, span_of(strides, count), span_of(potential, count),
                               span_of(previous, count), least_slope);
  std::vector<std::int32_t> ends, offsets;
  double steepest = 1;
  with_team(useful_workers(workers, count, kNodesPerThread), [&](Team& team) {
    std::vector<LatticePricing::Found> by_task(count / kNodesPerTask + 1);
    team.for_ranges(count, kNodesPerTask, [&](std::size_t begin, std::size_t end) {
      ShadowCaster caster(self, team);
      for (std::size_t node = begin; node < end; ++node) {
        pricing.price(static_cast<std::int32_t>(node), caster, by_task[begin / kNodesPerTask]);
      }
    });
    for (const LatticePricing::Found& found : by_task) {
      team.poll();
      steepest = greater(steepest, found.steepest);
      for (const auto& [tail, head, offset] : found.segments) {
        ends.insert(ends.end(), {tail, head});
        offsets.insert(offsets.end(), offset.begin(), offset.end());
      }
    }
  });
  return py::make_tuple(array_from(std::move(ends), 2), array_from(std::move(offsets), 3),
                        steepest);
}

py::array rasterise(const Lattice& self, const Ints& tails, const Ints& offsets,
                    const Array<double>& amounts) {
  const auto starts = numbers_below(tails, self.node_count());
  const auto masses = span_of(amounts, starts.size());
  const std::vector<Triple> moves = triples_of(offsets);
  require_size(tails, moves.size());
  std::vector<double> flow(3 * static_cast<std::size_t>(self.pixel_count()));
  with_team(1, [&](Team& team) {
    for (std::size_t arc = 0; arc < starts.size(); ++arc) {
      team.poll_every(kNodesPerTask, arc);
      const auto cross = [&](Triple pixel, int axis, int sign) {
        pixel[axis] -= sign < 0;
        const std::int64_t behind = self.open_pixel(pixel);
        require(behind != Lattice::kNone, "an arc starts in a masked pixel");
        flow[3 * behind + axis] += sign * masses[arc];
      };
      require(self.trace(self.position(starts[arc]), moves[arc], cross), "an arc is blocked");
    }
  });
  return array_from(std::move(flow), 3);
}

double taut_saving(const Lattice& self, const Ints& tails, const Ints& heads, const Ints& offsets,
                   const Array<double>& amounts) {
  const std::vector<Triple> moves = triples_of(offsets);
  require_size(tails, moves.size());
  require_size(heads, moves.size());
  const auto starts = numbers_below(tails, self.node_count());
  const auto ends = numbers_below(heads, self.node_count());
  const auto masses = span_of(amounts, moves.size());
  std::vector<LoadedArc> arcs;
  for (std::size_t k = 0; k < moves.size(); ++k) {
    arcs.push_back({.tail = starts[k], .head = ends[k], .offset = moves[k], .amount = masses[k]});
  }
  return with_team(1,
                   [&](Team& team) { return saving_of_taut_paths(self, std::move(arcs), team); });
}

}  // namespace

void bind_lattices(py::module_& module) {
  module.def("lowest_cones2", &lowest_cones<2>);
  module.def("lowest_cones3", &lowest_cones<3>);
  py::class_<Lattice>(module, "Lattice")
      .def(py::init(&make_lattice))
      .def("__len__", &Lattice::node_count)
      .def("follow", &follow)
      .def("price", &price)
      .def("rasterise", &rasterise)
      .def("taut_saving", &taut_saving);
}

}  // namespace geomot
