// Guesses the neighbours of every cell, then proves the guess.
//
// A cell clipped by some of the sites contains the true cell. If every facet has the same size
// from both sides, the cells cover the box a whole number of times, and if their volumes also add
// up to the box's, they are the true cells. Cells that disagree are clipped again with more effort.
#pragma once

#include <atomic>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "diagram/cell_worker.hpp"
#include "diagram/tessellate.hpp"

namespace geomot {

template <int D>
class Tessellator {
 public:
  Tessellator(Diagram<D>& diagram, std::span<const double> floors, Team& team)
      : diagram_(diagram),
        table_(diagram.facets),
        floors_(floors),
        team_(team),
        workers_(team),
        efforts_(diagram.size(), Effort::kGuessed),
        pending_(diagram.size(), true),
        disputed_(diagram.size()),
        unchecked_(diagram.size()) {}

  bool run(const Diagram<D>* guess) {
    start(guess);
    while (!under_floor_) {
      check_facets();
      if (!schedule_repairs() && !schedule_proofs()) {
        table_.number();
        return true;
      }
      compute_pending({&table_, {}, nullptr, needs_tree_ ? &tree() : nullptr});
    }
    return false;
  }

 private:
  // New blocks wait until the others of their wave are done, so no thread sees a list change.
  static constexpr std::size_t kWave = 512;

  void start(const Diagram<D>* guess) {
    Sources<D> from;
    std::vector<std::int32_t> wraps;
    if (guess) {
      wraps = wraps_since(*guess);
      from = {&guess->facets, wraps};
      if (is_stale(from)) std::ranges::fill(efforts_, Effort::kWidened);
    }
    std::optional<SiteBoxes<D>> boxes;
    if (!guess || guess->has_empty_cells) {
      from.boxes = &boxes.emplace(diagram_.frame, diagram_.sites, team_);
    }
    check_all_ = true;
    compute_pending(from);
  }

  // For each site that crossed a periodic wall, the image of it that stayed behind.
  std::vector<std::int32_t> wraps_since(const Diagram<D>& guess) const {
    std::vector<std::int32_t> wraps;
    for (int k = 0; k < D; ++k) {
      if (!diagram_.frame.is_periodic(k)) continue;
      const Vec<D> dual = diagram_.frame.duals[k];
      for (std::size_t i = 0; i < diagram_.size(); ++i) {
        const double turns = dot(dual, guess.sites[i].point - diagram_.sites[i].point);
        if (std::fabs(turns) <= 0.5) continue;
        wraps.resize(diagram_.size());
        wraps[i] += turns > 0 ? image_unit(k) : -image_unit(k);
      }
    }
    return wraps;
  }

  // Second neighbours cost less up front than as repairs if many cells need them.
  bool is_stale(const Sources<D>& from) {
    const std::size_t stride = diagram_.size() / 32 + 16;
    int tried = 0;
    int changed = 0;
    for (std::size_t i = stride / 2; i < diagram_.size(); i += stride) {
      ++tried;
      changed += workers_.get(0).needs_widening(diagram_, from, i, team_);
    }
    return 5 * changed > tried;
  }

  const PowerTree<D>& tree() {
    if (!tree_) tree_.emplace(diagram_.frame, diagram_.sites, team_);
    return *tree_;
  }

  void compute_pending(const Sources<D>& from) {
    std::vector<std::size_t> blocks;
    for (std::size_t b = 0; b < table_.block_count(); ++b) {
      const auto cells =
          std::span(pending_).subspan(table_.begin(b), table_.end(b) - table_.begin(b));
      if (std::ranges::find(cells, true) != cells.end()) blocks.push_back(b);
    }
    std::vector<FacetTable::Block> made(std::min(kWave, blocks.size()));
    for (std::size_t first = 0; first < blocks.size() && !under_floor_; first += kWave) {
      const std::size_t count = std::min(kWave, blocks.size() - first);
      team_.for_each(count, [&](std::size_t k, int worker) {
        if (under_floor_) return;
        vectorised([&] { compute_block(from, blocks[first + k], workers_.get(worker)); });
        made[k] = workers_.get(worker).facets.take();
      });
      for (std::size_t k = 0; k < count; ++k) table_.replace(blocks[first + k], std::move(made[k]));
    }
    if (emptied_.exchange(false) && !under_floor_) remove_empty_cells();
  }

  void compute_block(const Sources<D>& from, std::size_t block, CellWorker<D>& worker) {
    for (std::size_t i = table_.begin(block); i < table_.end(block); ++i) {
      const std::span<const Link> before = table_.links(i);
      if (pending_[i]) {
        worker.clip(diagram_, from, i, efforts_[i], team_);
        const double volume = worker.record(diagram_, i);
        if (volume == 0) emptied_ = true;
        if (!floors_.empty() && volume <= floors_[i]) under_floor_ = true;
        raise(unchecked_[i]);
        for (const Link link : before) raise(unchecked_[link.site]);
      } else {
        worker.facets.put(before, table_.sizes(i));
      }
      worker.facets.finish_cell();
    }
  }

  // A guess that is empty is right. Its site leaves the diagram and the tree.
  void remove_empty_cells() {
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (diagram_.integrals.masses[i] != 0) continue;
      diagram_.sites[i].level = -kInfinity;
      efforts_[i] = Effort::kProved;
    }
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      const auto gone = [&](Link link) { return diagram_.sites[link.site].absent(); };
      if (std::ranges::any_of(table_.links(i), gone)) efforts_[i] = Effort::kWidenedLast;
    }
    tree_.reset();
    check_all_ = true;
    diagram_.has_empty_cells = true;
  }

  void check_facets() {
    team_.for_each(table_.block_count(), [&](std::size_t block, int) {
      vectorised([&] {
        for (std::size_t i = table_.begin(block); i < table_.end(block); ++i) {
          if (lower(unchecked_[i]) || check_all_) check_cell(i);
        }
      });
    });
    check_all_ = false;
  }

  // Of two views of a facet the larger is wrong, since both contain the true one. If the other
  // cell has no view, it has most likely missed a neighbour, and gets the first chance to find it.
  // A cut that changes no facet by 1e-9 changes the volume by less than rounding does.
  void check_cell(std::size_t i) {
    const double boundary = diagram_.boundary(i);
    const double slack = 1e-9 * boundary + 256 * diagram_.facet_rounding(boundary);
    const double* size = table_.sizes(i);
    for (const Link link : table_.links(i)) {
      const std::size_t j = link.site;
      if (diagram_.has_empty_cells && diagram_.sites[j].absent()) raise(disputed_[i]);
      const int twin = table_.template twin<D>(i, link);
      const double excess = *size++ - (twin < 0 ? 0 : table_.sizes(j)[twin]);
      if (std::fabs(excess) <= slack) continue;
      if (twin >= 0) {
        raise(disputed_[excess > 0 ? i : j]);
      } else {
        raise(disputed_[j]);
        raise(efforts_[j] == Effort::kGuessed ? unchecked_[i] : disputed_[i]);
      }
    }
  }

  // Two proved cells can differ by rounding alone, and are left as they are.
  bool schedule_repairs() {
    return schedule([&](std::size_t i) {
      const bool again = lower(disputed_[i]) && efforts_[i] != Effort::kProved;
      efforts_[i] = static_cast<Effort>(static_cast<int>(efforts_[i]) + again);
      return again;
    });
  }

  // Separate clumps of sites can each tile the whole box, with every facet in agreement.
  bool schedule_proofs() {
    double total = 0;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      const double* volumes = diagram_.integrals.masses.data();
      total += std::accumulate(volumes + table_.begin(block), volumes + table_.end(block), 0.0);
    }
    const double error = std::fabs(total / diagram_.frame.volume - 1);
    if (error < 1e-11) return false;
    const bool any = schedule([&](std::size_t i) {
      return std::exchange(efforts_[i], Effort::kProved) != Effort::kProved;
    });
    if (!any && !(error < 1e-6)) {
      throw std::range_error("points and weights span more orders of magnitude than doubles hold");
    }
    return any;
  }

  template <class Choose>
  bool schedule(Choose choose) {
    bool any = false;
    bool searches = false;
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      const bool chosen = choose(i);
      pending_[i] = chosen;
      any |= chosen;
      searches |= chosen & (efforts_[i] == Effort::kProved);
    }
    needs_tree_ = searches;
    return any;
  }

  using Flag = std::atomic<bool>;
  static void raise(Flag& flag) { flag.store(true, std::memory_order_relaxed); }
  static bool lower(Flag& flag) {
    const bool was = flag.load(std::memory_order_relaxed);
    flag.store(false, std::memory_order_relaxed);
    return was;
  }

  Diagram<D>& diagram_;
  FacetTable& table_;
  std::span<const double> floors_;
  Team& team_;
  PerWorker<CellWorker<D>> workers_;
  std::optional<PowerTree<D>> tree_;

  std::vector<Effort> efforts_;
  std::vector<char> pending_;
  std::vector<Flag> disputed_;
  std::vector<Flag> unchecked_;
  Flag under_floor_ = false;
  Flag emptied_ = false;
  bool check_all_ = false;
  bool needs_tree_ = false;
};

template <int D>
bool tessellate(Diagram<D>& diagram, const Diagram<D>* guess, std::span<const double> floors,
                Team& team) {
  return Tessellator<D>(diagram, floors, team).run(guess);
}

}  // namespace geomot
