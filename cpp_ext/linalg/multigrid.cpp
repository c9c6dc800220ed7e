// Flexible conjugate gradients, preconditioned by aggregation-based algebraic multigrid (Notay,
// 2010).
//
// The cycle is the K-cycle of Notay and Vassilevski (2008): each coarse problem gets two steps of
// the same Krylov method that solves the fine one. The preconditioner therefore varies, and each
// direction is made conjugate to the one before it explicitly.
#include "linalg/multigrid.hpp"

#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "base/dispatch.hpp"
#include "base/sums.hpp"
#include "kernel/vec.hpp"
#include "linalg/aggregation.hpp"
#include "linalg/coarsest.hpp"
#include "linalg/smoother.hpp"

namespace geomot {
namespace {

constexpr std::size_t kMaxCoarsestSize = 64;
constexpr int kCoarseSteps = 2;
// Coarse levels are kept if they solved their own system in the first of these numbers of
// iterations. They are made anew once the matrix has drifted, or if they miss in the second.
constexpr int kMaxEasyIterations = 18;
constexpr int kMaxStaleIterations = 25;
constexpr double kMaxDrift = 0.1;

// The rows in each block of the smoother. It depends on the matrix alone, never on the threads.
std::size_t block_size(const LaplacianView& matrix) {
  constexpr std::int64_t kEntriesWorthThreads = 20'000;
  constexpr std::size_t kMinBlocks = 4;
  constexpr std::size_t kMinSize = 256;  // Smaller blocks make the smoother too much like Jacobi.
  if (matrix.starts.back() < kEntriesWorthThreads) return SmootherBlock::kMaxSize;
  return std::clamp(std::bit_floor(matrix.size() / kMinBlocks), kMinSize, SmootherBlock::kMaxSize);
}

class Level;

}  // namespace

// What lies below a level.
struct CoarseGrid {
  Aggregates aggregates;
  std::unique_ptr<Level> level;

  CoarseGrid(const LaplacianView& fine, Team& team);
};

namespace {

// One level of the hierarchy. In the notation of conjugate gradients, `r` is the residual, `z` the
// preconditioned residual, and `p` the direction.
class Level {
 public:
  // Makes `coarse` if it is null and needed.
  Level(const LaplacianView& matrix, std::shared_ptr<CoarseGrid>& coarse, Team& team)
      : size_(matrix.size()) {
    if (matrix.size() <= kMaxCoarsestSize) {
      direct_.emplace(matrix);
      return;
    }
    if (!coarse) coarse = std::make_shared<CoarseGrid>(matrix, team);
    coarse_ = coarse;

    const std::size_t size = block_size(matrix);
    blocks_.resize((matrix.size() + size - 1) / size);
    team.for_ranges(matrix.size(), size, [&](std::size_t begin, std::size_t end) {
      blocks_[begin / size].fill(matrix, begin, end);
    });
    block_sums_.resize(blocks_.size());
  }

  // On this level and those below. Between solves, the cells of a line search need the memory.
  void hold_vectors(bool holds) {
    for (Buffer<double>* vector : {&r_, &presmoothed_, &z_, &work_, &p_, &ap_}) {
      *vector = Buffer<double>(holds ? size_ : 0);
    }
    padded_solution_ = Buffer<double>(holds ? size_ + 1 : 1);
    padded_solution_[0] = 0;
    if (coarse_) coarse_->level->hold_vectors(holds);
  }

  // Where the right-hand side goes before `solve`, which turns it into the residual.
  double* rhs() { return r_.data(); }

  // Entry -1 is zero, and is the coarse correction of the nodes that are in no aggregate.
  double* solution() { return padded_solution_.data() + 1; }

  // Iterates from zero. With `bounds`, stops once no residual exceeds its own.
  SolveReport solve(int max_steps, const double* bounds, Team& team) {
    team_ = &team;
    if (direct_) {
      direct_->solve(rhs(), solution());
      return {.iterations = 1, .excess = 0};
    }
    SolveReport report{.iterations = 0, .excess = kInfinity};
    double p_ap = 0;
    for (; report.iterations < max_steps && report.excess > 1; ++report.iterations) {
      const bool is_first = report.iterations == 0;
      precondition();
      const Sums sums = inner_products(is_first);
      const double beta = is_first ? 0 : -sums.z_ap / p_ap;
      p_ap = sums.z_az + beta * sums.z_ap;
      if (!(p_ap > 0)) {  // The residual is zero, or only rounding.
        if (is_first) std::ranges::fill(padded_solution_, 0.0);
        break;
      }
      const double alpha = sums.z_r / p_ap;
      report.excess = step(is_first, alpha, beta, bounds);
    }
    return report;
  }

 private:
  struct Sums {
    double z_az = 0;
    double z_r = 0;
    double z_ap = 0;
    double excess = 0;
  };

  // Calls `body(block, first_row, sums)` on the blocks, in parallel.
  template <class Body>
  void for_blocks(const Body& body) {
    team_->for_each(blocks_.size(), [&](std::size_t k, int) {
      vectorised([&] { body(blocks_[k], blocks_[k].begin, block_sums_[k]); });
    });
  }

  // One cycle, from `r_` to `z_`. It leaves in `work_` the product of `z_` with each diagonal
  // block.
  void precondition() {
    presmooth();
    restrict_residual();
    coarse_->level->solve(kCoarseSteps, nullptr, *team_);
    prolong_and_postsmooth();
  }

  // Leaves the residual of `presmoothed_` in `work_`.
  void presmooth() {
    for_blocks([&](const SmootherBlock& block, std::size_t at, Sums&) {
      block.sweep_forward(&r_[at], &presmoothed_[at], &work_[at]);
    });
    for_blocks([&](const SmootherBlock& block, std::size_t at, Sums&) {
      block.add_outer(&work_[at], [&](std::size_t j) { return presmoothed_[j]; });
    });
  }

  void restrict_residual() {
    const Aggregates& aggregates = coarse_->aggregates;
    double* const sums = coarse_->level->rhs();
    const std::size_t grain = aggregates.size() / blocks_.size() + 1;
    team_->for_ranges(aggregates.size(), grain, [&](std::size_t begin, std::size_t end) {
      std::fill(sums + begin, sums + end, 0.0);
      for (std::int32_t m = aggregates.starts[begin]; m < aggregates.starts[end]; ++m) {
        const std::int32_t node = aggregates.members[m];
        sums[aggregates.labels[node]] += work_[node];
      }
    });
  }

  void prolong_and_postsmooth() {
    const std::int32_t* const labels = coarse_->aggregates.labels.data();
    const double* const correction = coarse_->level->solution();
    const auto corrected = [&](std::size_t j) { return presmoothed_[j] + correction[labels[j]]; };
    for_blocks([&](const SmootherBlock& block, std::size_t at, Sums&) {
      for (std::size_t i = at; i < at + block.size; ++i) z_[i] = corrected(i);
      std::copy_n(&r_[at], block.size, &work_[at]);
      block.add_outer(&work_[at], corrected);
      block.sweep_backward(&work_[at], &z_[at]);
    });
  }

  // Completes `A z` in `work_`, and returns the inner products that the step needs.
  Sums inner_products(bool is_first) {
    for_blocks([&](const SmootherBlock& block, std::size_t at, Sums& sums) {
      block.add_outer(&work_[at], [&](std::size_t j) { return -z_[j]; });
      sums.z_az = inner(&z_[at], &work_[at], block.size);
      sums.z_r = inner(&z_[at], &r_[at], block.size);
      sums.z_ap = is_first ? 0 : inner(&z_[at], &ap_[at], block.size);
    });
    Sums total;
    for (const Sums& sums : block_sums_) {
      total.z_az += sums.z_az;
      total.z_r += sums.z_r;
      total.z_ap += sums.z_ap;
    }
    return total;
  }

  // Sets p = z + β p, x += α p and r -= α A p. Returns the largest ratio of a residual to its
  // bound.
  double step(bool is_first, double alpha, double beta, const double* bounds) {
    if (is_first) {
      p_.swap(z_);
      ap_.swap(work_);
    }
    for_blocks([&](const SmootherBlock& block, std::size_t at, Sums& sums) {
      // Sets y = a x + b y. As in BLAS, `y` may be uninitialised if `b` is zero.
      const auto axpby = [&](double a, const Buffer<double>& x, double b, double* y) {
        for (std::size_t i = at; i < at + block.size; ++i) {
          y[i] = (b == 0 ? 0 : b * y[i]) + a * x[i];
        }
      };
      if (!is_first) {
        axpby(1, z_, beta, p_.data());
        axpby(1, work_, beta, ap_.data());
      }
      axpby(alpha, p_, is_first ? 0 : 1, solution());
      axpby(-alpha, ap_, 1, r_.data());
      const auto ratio = [&](std::size_t i) { return std::fabs(r_[at + i]) / bounds[at + i]; };
      const auto larger = [](double a, double b) { return greater(a, b); };
      sums.excess = bounds ? reduce(block.size, ratio, larger) : kInfinity;
    });
    return std::ranges::max(block_sums_, {}, &Sums::excess).excess;
  }

  std::size_t size_;
  Team* team_ = nullptr;                  // That of the current solve.
  std::optional<CoarsestSolver> direct_;  // On the coarsest level, in place of the next two.
  std::vector<SmootherBlock> blocks_;
  std::shared_ptr<CoarseGrid> coarse_;

  Buffer<double> r_;
  Buffer<double> padded_solution_;
  Buffer<double> presmoothed_;
  Buffer<double> z_;
  Buffer<double> work_;
  Buffer<double> p_;
  Buffer<double> ap_;
  std::vector<Sums> block_sums_;  // One for each block, so that sums have a fixed order.
};

// For a sample of rows, the diagonal entry and then the shift.
std::vector<double> signature_of(const LaplacianView& matrix) {
  constexpr std::size_t kSampledRows = 256;
  std::vector<double> signature;
  for (std::size_t i = 0; i < matrix.size(); i += matrix.size() / kSampledRows + 1) {
    const float* const values = matrix.values;
    signature.push_back(
        std::accumulate(values + matrix.starts[i], values + matrix.starts[i + 1], 0.0));
    signature.push_back(matrix.shifts[i]);
  }
  return signature;
}

// The relative change of the diagonal plus that of the shift, on average over the rows.
double drift(std::span<const double> before, std::span<const double> after) {
  double sum = 0;
  for (std::size_t k = 0; k < before.size(); ++k) {
    sum += std::fabs(after[k] - before[k]) / (0.5 * (after[k] + before[k]) + kTiny);
  }
  return sum / (before.size() / 2);
}

}  // namespace

CoarseGrid::CoarseGrid(const LaplacianView& fine, Team& team) {
  Coarsening coarse = coarsen(fine, team);
  aggregates = std::move(coarse.aggregates);
  std::shared_ptr<CoarseGrid> below;
  level = std::make_unique<Level>(coarse.matrix.view(), below, team);
}

SolveReport Multigrid::solve(const LaplacianView& matrix, const double* b, const double* bounds,
                             int max_iterations, double* x, Team& team) {
  const auto iterate = [&](int limit) {
    Level finest(matrix, coarse_, team);
    finest.hold_vectors(true);
    std::copy_n(b, matrix.size(), finest.rhs());
    const SolveReport report = finest.solve(limit, bounds, team);
    std::copy_n(finest.solution(), matrix.size(), x);
    finest.hold_vectors(false);
    return report;
  };

  std::vector<double> signature = signature_of(matrix);
  const bool fits = coarse_ && coarse_->aggregates.labels.size() == matrix.size();
  if (fits && drift(signature_, signature) < kMaxDrift) {
    const SolveReport report = iterate(std::min(max_iterations, kMaxStaleIterations));
    if (report.excess <= 1) return report;
  }
  coarse_.reset();
  signature_ = std::move(signature);
  const SolveReport report = iterate(max_iterations);
  if (report.iterations > kMaxEasyIterations) coarse_.reset();
  return report;
}

}  // namespace geomot
