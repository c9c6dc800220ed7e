// The K-cycle of Notay and Vassilevski (2008): each coarse problem gets up to two steps of the same
// flexible conjugate gradients that solve the fine one.
#include "multigrid/solver.hpp"

#include <cmath>
#include <memory>
#include <optional>

#include "multigrid/aggregation.hpp"
#include "multigrid/elimination.hpp"
#include "multigrid/rows.hpp"

namespace geomot {
namespace {

constexpr std::size_t kCoarsest = 80;

class Level {
 public:
  Buffer<double> residual;  // The right-hand side on entry to `iterate`.
  Buffer<double> solution;

  Level(const GraphView& graph, Team& team) : team_(team), rows_(graph, team) {
    if (graph.size() <= kCoarsest) {
      elimination_.emplace(graph);
    } else {
      groups_ = aggregate(graph, team);
      coarse_graph_ = contract(graph, groups_, team);
      coarse_ = std::make_unique<Level>(coarse_graph_.view(), team);
    }
    for (Buffer<double>* vector : {&residual, &solution, &z_, &work_, &direction_, &image_}) {
      vector->resize(graph.size());
    }
    zeros_.resize(graph.size());
    partial_.resize((graph.size() + rows_.block_size() - 1) / rows_.block_size());
  }

  // Steps from zero until `done(size)`, where `size` is the largest `measure(i, residual[i])`.
  template <class Measure, class Done>
  int iterate(int max_steps, Measure measure, Done done) {
    double curvature = 0;
    for (int step = 0; step < max_steps; ++step) {
      precondition();
      const Sums sums = project(step > 0);
      const double turn = step > 0 ? -sums.z_image / curvature : 0;
      curvature = sums.z_az + turn * sums.z_image;
      if (!(curvature > 0)) {
        if (step == 0) std::ranges::fill(solution, 0.0);
        return step;
      }
      if (done(advance(step == 0, turn, sums.z_residual / curvature, measure))) return step + 1;
    }
    return max_steps;
  }

 private:
  struct Sums {
    double z_az = 0;
    double z_residual = 0;
    double z_image = 0;
    double largest = 0;
  };

  template <class Body>
  void for_blocks(const Body& body) {
    team_.for_ranges(rows_.size(), rows_.block_size(), body);
  }

  // Finds `z_` from `residual`.
  void precondition() {
    if (elimination_) return elimination_->solve(residual.data(), z_.data());
    for_blocks([&](std::size_t begin, std::size_t end) {
      rows_.sweep<true>(residual.data(), zeros_.data(), z_.data(), begin, end);
    });
    for_blocks([&](std::size_t begin, std::size_t end) {
      rows_.multiply(z_.data(), begin, end,
                     [&](std::size_t i, double product) { work_[i] = residual[i] - product; });
    });
    restrict_work();
    coarse_->solve_roughly();
    for_blocks([&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::int32_t parent = groups_.parents[i];
        work_[i] = z_[i] + (parent == Aggregates::kNone ? 0 : coarse_->solution[parent]);
      }
    });
    for_blocks([&](std::size_t begin, std::size_t end) {
      rows_.sweep<false>(residual.data(), work_.data(), z_.data(), begin, end);
    });
  }

  void restrict_work() {
    coarse_->for_blocks([&](std::size_t begin, std::size_t end) {
      std::fill(&coarse_->residual[begin], &coarse_->residual[end - 1] + 1, 0.0);
      for (std::int32_t m = groups_.starts[begin]; m < groups_.starts[end]; ++m) {
        const std::int32_t member = groups_.members[m];
        coarse_->residual[groups_.parents[member]] += work_[member];
      }
    });
  }

  void solve_roughly() {
    if (elimination_) return elimination_->solve(residual.data(), solution.data());
    iterate(2, [](std::size_t, double) { return 0.0; }, [](double) { return false; });
  }

  // Puts `A z` in `work_`, and returns the inner products that the step needs.
  Sums project(bool has_direction) {
    for_blocks([&](std::size_t begin, std::size_t end) {
      const double* image = has_direction ? image_.data() : zeros_.data();
      Sums sums;
      rows_.multiply(z_.data(), begin, end, [&](std::size_t i, double product) {
        work_[i] = product;
        sums.z_az += z_[i] * product;
        sums.z_residual += z_[i] * residual[i];
        sums.z_image += z_[i] * image[i];
      });
      partial_[begin / rows_.block_size()] = sums;
    });
    Sums total;
    for (const Sums& sums : partial_) {
      total.z_az += sums.z_az;
      total.z_residual += sums.z_residual;
      total.z_image += sums.z_image;
    }
    return total;
  }

  template <class Measure>
  double advance(bool first, double turn, double length, Measure measure) {
    for_blocks([&](std::size_t begin, std::size_t end) {
      double largest = 0;
      for (std::size_t i = begin; i < end; ++i) {
        direction_[i] = z_[i] + (first ? 0 : turn * direction_[i]);
        image_[i] = work_[i] + (first ? 0 : turn * image_[i]);
        solution[i] = length * direction_[i] + (first ? 0 : solution[i]);
        residual[i] -= length * image_[i];
        largest = std::max(largest, measure(i, residual[i]));
      }
      partial_[begin / rows_.block_size()].largest = largest;
    });
    return std::ranges::max(partial_, {}, &Sums::largest).largest;
  }

  Team& team_;
  Rows rows_;
  std::optional<Elimination> elimination_;
  Aggregates groups_;
  Graph coarse_graph_;
  std::unique_ptr<Level> coarse_;

  Buffer<double> z_;  // The preconditioned residual.
  Buffer<double> work_;
  Buffer<double> direction_;
  Buffer<double> image_;  // `A` times the direction.
  std::vector<double> zeros_;
  std::vector<Sums> partial_;  // One for each block, so that sums have a fixed order.
};

}  // namespace

SolveReport solve_laplacian(const GraphView& graph, const double* b, const double* bounds,
                            int max_iterations, double* x, Team& team) {
  Level level(graph, team);
  std::copy(b, b + graph.size(), level.residual.begin());
  const auto measure = [=](std::size_t i, double value) { return std::fabs(value) / bounds[i]; };
  SolveReport report{0, 0};
  for (std::size_t i = 0; i < graph.size(); ++i) {
    report.excess = std::max(report.excess, measure(i, b[i]));
  }
  report.iterations = level.iterate(max_iterations, measure, [&](double largest) {
    report.excess = largest;
    return largest <= 1;
  });
  std::ranges::copy(level.solution, x);
  return report;
}

}  // namespace geomot
