// The K-cycle of Notay and Vassilevski (2008): each coarse problem gets two steps of the same
// flexible conjugate gradients that solve the fine one.
#include "linalg/multigrid.hpp"

#include <bit>
#include <cmath>
#include <memory>
#include <optional>

#include "base/dispatch.hpp"
#include "base/sums.hpp"
#include "kernel/vec.hpp"
#include "linalg/aggregation.hpp"
#include "linalg/coarsest.hpp"
#include "linalg/smoother.hpp"

namespace geomot {
namespace {

constexpr std::size_t kCoarsest = 64;
constexpr std::int64_t kWorthThreads = 20'000;  // Entries.

class Level {
 public:
  Buffer<double> residual;  // The right-hand side on entry to `iterate`.
  Buffer<double> solution;  // With a zero before it, for nodes that have no parent.

  Level(const GraphView& graph, Team& team)
      : residual(graph.size()), solution(graph.size() + 1), team_(team) {
    solution[0] = 0;
    if (graph.size() <= kCoarsest) {
      elimination_.emplace(graph);
      return;
    }
    groups_ = aggregate(graph, team);
    coarse_ = std::make_unique<Level>(contract(graph, groups_, team).view(), team);

    std::size_t size =
        std::clamp<std::size_t>(std::bit_floor(graph.size() / 4), 256, Block::kMaxSize);
    if (graph.starts.back() < kWorthThreads) size = Block::kMaxSize;
    blocks_.resize((graph.size() + size - 1) / size);
    team.for_ranges(graph.size(), size, [&](std::size_t begin, std::size_t end) {
      blocks_[begin / size].fill(graph, begin, end);
    });
    partial_.resize(blocks_.size());
    for (Buffer<double>* vector : {&smoothed_, &z_, &work_, &direction_, &image_}) {
      vector->resize(graph.size());
    }
  }

  // Steps from zero. With `bounds`, stops once no residual exceeds its own.
  SolveReport iterate(int max_steps, const double* bounds) {
    SolveReport report{0, kInfinity};
    if (elimination_) {
      elimination_->solve(residual.data(), solution.data() + 1);
      return {1, 0};
    }
    double curvature = 0;
    for (; report.iterations < max_steps && report.excess > 1; ++report.iterations) {
      const bool first = report.iterations == 0;
      precondition();
      const Sums sums = project(first);
      const double turn = first ? 0 : -sums.z_image / curvature;
      curvature = sums.z_az + turn * sums.z_image;
      if (!(curvature > 0)) {
        if (first) std::ranges::fill(solution, 0.0);
        break;
      }
      report.excess = advance(first, turn, sums.z_residual / curvature, bounds);
    }
    return report;
  }

 private:
  struct Sums {
    double z_az = 0;
    double z_residual = 0;
    double z_image = 0;
    double excess = 0;
  };

  template <class Body>
  void for_blocks(const Body& body) {
    team_.for_each(blocks_.size(), [&](std::size_t k, int) {
      vectorised([&] { body(blocks_[k], blocks_[k].begin, partial_[k]); });
    });
  }

  // Finds `z_` from `residual`, and leaves in `work_` its product with each block's own edges.
  void precondition() {
    for_blocks([&](const Block& block, std::size_t at, Sums&) {
      block.sweep_forward(&residual[at], &smoothed_[at], &work_[at]);
    });
    for_blocks([&](const Block& block, std::size_t at, Sums&) {
      block.add_outer(&work_[at], [&](std::size_t j) { return smoothed_[j]; });
    });
    restrict_work();
    coarse_->iterate(2, nullptr);

    const double* const correction = coarse_->solution.data() + 1;
    const auto corrected = [&](std::size_t j) {
      return smoothed_[j] + correction[groups_.parents[j]];
    };
    for_blocks([&](const Block& block, std::size_t at, Sums&) {
      for (std::size_t i = at; i < at + block.size; ++i) z_[i] = corrected(i);
      std::copy_n(&residual[at], block.size, &work_[at]);
      block.add_outer(&work_[at], corrected);
      block.sweep_backward(&work_[at], &z_[at]);
    });
  }

  void restrict_work() {
    double* const sums = coarse_->residual.data();
    const std::size_t grain = groups_.size() / blocks_.size() + 1;
    team_.for_ranges(groups_.size(), grain, [&](std::size_t begin, std::size_t end) {
      std::fill(sums + begin, sums + end, 0.0);
      for (std::int32_t m = groups_.starts[begin]; m < groups_.starts[end]; ++m) {
        sums[groups_.parents[groups_.members[m]]] += work_[groups_.members[m]];
      }
    });
  }

  // Completes `A z` in `work_`, and returns the inner products that the step needs.
  Sums project(bool first) {
    for_blocks([&](const Block& block, std::size_t at, Sums& sums) {
      block.add_outer(&work_[at], [&](std::size_t j) { return -z_[j]; });
      sums.z_az = inner(&z_[at], &work_[at], block.size);
      sums.z_residual = inner(&z_[at], &residual[at], block.size);
      sums.z_image = first ? 0 : inner(&z_[at], &image_[at], block.size);
    });
    Sums total;
    for (const Sums& sums : partial_) {
      total.z_az += sums.z_az;
      total.z_residual += sums.z_residual;
      total.z_image += sums.z_image;
    }
    return total;
  }

  double advance(bool first, double turn, double length, const double* bounds) {
    if (first) {
      direction_.swap(z_);
      image_.swap(work_);
    }
    for_blocks([&](const Block& block, std::size_t at, Sums& sums) {
      // Sets `to` to `kept * to + added * from`, without reading what is not kept.
      const auto combine = [&](double kept, double* to, double added, const Buffer<double>& from) {
        for (std::size_t i = at; i < at + block.size; ++i) {
          to[i] = (kept == 0 ? 0 : kept * to[i]) + added * from[i];
        }
      };
      if (!first) combine(turn, direction_.data(), 1, z_);
      if (!first) combine(turn, image_.data(), 1, work_);
      combine(first ? 0 : 1, solution.data() + 1, length, direction_);
      combine(1, residual.data(), -length, image_);
      const auto ratio = [&](std::size_t i) {
        return std::fabs(residual[at + i]) / bounds[at + i];
      };
      const auto larger = [](double a, double b) { return greater(a, b); };
      sums.excess = bounds ? reduce(block.size, ratio, larger) : kInfinity;
    });
    return std::ranges::max(partial_, {}, &Sums::excess).excess;
  }

  Team& team_;
  std::optional<Elimination> elimination_;
  std::vector<Block> blocks_;
  Aggregates groups_;
  std::unique_ptr<Level> coarse_;

  Buffer<double> smoothed_;
  Buffer<double> z_;  // The preconditioned residual.
  Buffer<double> work_;
  Buffer<double> direction_;
  Buffer<double> image_;       // `A` times the direction.
  std::vector<Sums> partial_;  // One for each block, so that sums have a fixed order.
};

}  // namespace

SolveReport solve_laplacian(const GraphView& graph, const double* b, const double* bounds,
                            int max_iterations, double* x, Team& team) {
  Level level(graph, team);
  std::copy(b, b + graph.size(), level.residual.begin());
  const SolveReport report = level.iterate(max_iterations, bounds);
  std::copy(level.solution.begin() + 1, level.solution.end(), x);
  return report;
}

}  // namespace geomot
