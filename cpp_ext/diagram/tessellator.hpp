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

#include "diagram/cell_set.hpp"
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
        efforts_(diagram.size(), kGuessed),
        pending_(table_),
        unchecked_(table_),
        disputed_(table_) {}

  bool run(const Diagram<D>* guess) {
    start(guess);
    for (int round = 1; !under_floor_; ++round) {
      check_facets();
      Effort most = schedule_repairs();
      // Wrong cells that agree with each other are found one ring at a time, which can take long.
      if ((most == kGuessed || round == 4 * kProved) && schedule_proofs()) most = kProved;
      if (most == kGuessed) {
        table_.number();
        return true;
      }
      compute_pending({.table = &table_, .tree = most == kProved ? &tree() : nullptr});
    }
    return false;
  }

 private:
  // New blocks wait until the others of their wave are done, so no thread sees a list change.
  static constexpr std::size_t kWave = 256;

  void start(const Diagram<D>* guess) {
    Sources<D> from;
    std::vector<std::int32_t> wraps;
    if (guess) {
      wraps = wraps_since(*guess);
      from = {&guess->facets, wraps};
      if (is_stale(from)) std::ranges::fill(efforts_, kWidened);
    }
    std::optional<SiteBoxes<D>> boxes;
    if (!guess || guess->has_empty_cells) {
      from.boxes = &boxes.emplace(diagram_.frame, diagram_.sites, team_);
    }
    pending_.add_all(table_);
    unchecked_.add_all(table_);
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
    const std::size_t stride = diagram_.size() / 64 + 32;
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
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      if (pending_.any_in(block)) blocks.push_back(block);
    }
    for (std::size_t first = 0; first < blocks.size() && !under_floor_; first += kWave) {
      compute_wave(from, std::span(blocks).subspan(first, std::min(kWave, blocks.size() - first)));
    }
    if (emptied_.exchange(false) && !under_floor_) remove_empty_cells();
  }

  void compute_wave(const Sources<D>& from, std::span<const std::size_t> blocks) {
    drafts_.resize(std::max(drafts_.size(), blocks.size()));
    team_.for_each(blocks.size(), [&](std::size_t k, int number) {
      if (under_floor_) return;
      CellWorker<D>& worker = workers_.get(number);
      vectorised([&] { compute_block(from, blocks[k], worker, drafts_[k]); });
    });
    if (under_floor_) return;
    for (std::size_t k = 0; k < blocks.size(); ++k) table_.make_room(blocks[k], drafts_[k]);
    team_.for_ranges(blocks.size(), 8, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) table_.store(blocks[k], drafts_[k]);
    });
  }

  void compute_block(const Sources<D>& from, std::size_t block, CellWorker<D>& worker,
                     FacetTable::Draft& draft) {
    draft.clear();
    std::uint64_t pending = pending_.take(block);
    for (std::size_t i = table_.begin(block); i < table_.end(block); ++i, pending >>= 1) {
      const std::span<const Link> before = table_.links(i);
      if (pending & 1) {
        worker.clip(diagram_, from, i, efforts_[i], team_);
        const double volume = worker.record(diagram_, i, draft);
        if (volume == 0) emptied_ = true;
        if (!floors_.empty() && volume <= floors_[i]) under_floor_ = true;
        unchecked_.add(i);
        for (const Link link : before) unchecked_.add(link.site);
      } else {
        draft.put(before, table_.sizes(i));
      }
      draft.finish_cell();
    }
  }

  // A guess that is empty is right. Its site leaves the diagram, and its neighbours start again.
  void remove_empty_cells() {
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (diagram_.integrals.masses[i] != 0) continue;
      diagram_.sites[i].level = -kInfinity;
      efforts_[i] = kProved;
    }
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      const auto gone = [&](Link link) { return diagram_.sites[link.site].absent(); };
      if (std::ranges::none_of(table_.links(i), gone)) continue;
      efforts_[i] = kProved - 1;
      disputed_.add(i);
    }
    tree_.reset();
    diagram_.has_empty_cells = true;
  }

  void check_facets() {
    team_.for_ranges(table_.block_count(), 4, [&](std::size_t begin, std::size_t end) {
      vectorised([&] {
        for (std::size_t block = begin; block < end; ++block) {
          unchecked_.take(block, [&](std::size_t i) { check_cell(i); });
        }
      });
    });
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
      const int twin = table_.template twin<D>(i, link);
      const double excess = *size++ - (twin < 0 ? 0 : table_.sizes(j)[twin]);
      if (std::fabs(excess) <= slack) continue;
      if (twin >= 0) {
        disputed_.add(excess > 0 ? i : j);
      } else {
        disputed_.add(j);
        (efforts_[j] == kGuessed ? unchecked_ : disputed_).add(i);
      }
    }
  }

  // Returns the most effort that a cell now needs, or `kGuessed` if none needs any. Two proved
  // cells can differ by rounding alone, and are left as they are.
  Effort schedule_repairs() {
    Effort most = kGuessed;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      disputed_.take(block, [&](std::size_t i) {
        if (efforts_[i] == kProved) return;
        const bool costly = table_.links(i).size() > Candidates::kLongestShared;
        efforts_[i] = costly ? kProved : efforts_[i] + 1;
        most = std::max(most, efforts_[i]);
        pending_.add(i);
      });
    }
    return most;
  }

  // Separate clumps of sites can each tile the whole box, with every facet in agreement.
  bool schedule_proofs() {
    const double* volumes = diagram_.integrals.masses.data();
    double total = 0;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      total += std::accumulate(volumes + table_.begin(block), volumes + table_.end(block), 0.0);
    }
    const double error = std::fabs(total / diagram_.frame.volume - 1);
    if (error < 1e-11) return false;
    bool any = false;
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (std::exchange(efforts_[i], kProved) != kProved) pending_.add(i);
      any |= pending_.any_in(i / FacetTable::kBlockSize);
    }
    if (!any && !(error < 1e-6)) {
      throw std::range_error("points and weights span more orders of magnitude than doubles hold");
    }
    return any;
  }

  Diagram<D>& diagram_;
  FacetTable& table_;
  std::span<const double> floors_;
  Team& team_;
  PerWorker<CellWorker<D>> workers_;
  std::vector<FacetTable::Draft> drafts_;
  std::optional<PowerTree<D>> tree_;

  std::vector<Effort> efforts_;
  Marks pending_;
  Marks unchecked_;
  Marks disputed_;
  std::atomic<bool> under_floor_ = false;
  std::atomic<bool> emptied_ = false;
};

template <int D>
bool tessellate(Diagram<D>& diagram, const Diagram<D>* guess, std::span<const double> floors,
                Team& team) {
  return Tessellator<D>(diagram, floors, team).run(guess);
}

}  // namespace geomot
