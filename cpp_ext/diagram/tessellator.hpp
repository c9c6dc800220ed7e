// Computes a power diagram cell by cell: guesses the neighbours of each, and certifies the result.
//
// A cell clipped by only some of the sites contains the true Laguerre cell. If every facet has the
// same size from both sides, the cells cover the frame a whole number of times, and if their
// volumes also add up to the frame's, they are the true cells. Cells that are inconsistent with a
// neighbour are clipped again with more effort.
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
#include "diagram/checksums.hpp"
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
        efforts_(diagram.size(), kOneRing),
        to_clip_(table_),
        to_check_(table_),
        inconsistent_(table_) {}

  // Returns false if a cell is not above its floor.
  bool run(const Diagram<D>* guess) {
    clip_all(guess);
    for (int round = 1; !under_floor_; ++round) {
      check_facets();
      Effort effort = schedule_repairs();
      const bool checks_volume = effort == kOneRing || round == kVolumeCheckRound;
      if (checks_volume && schedule_searches_if_volume_is_off()) effort = kExhaustive;
      if (effort == kOneRing) {
        table_.number_facets();
        return true;
      }
      if (found_hub_.exchange(false)) list_hubs();
      clip_scheduled(
          {.table = &table_, .hubs = hubs_, .tree = effort == kExhaustive ? &tree() : nullptr});
    }
    return false;
  }

 private:
  // Wrong cells that agree with each other are found one ring a round, which can take long.
  static constexpr int kVolumeCheckRound = 4 * kExhaustive;
  // New blocks wait until the others of their wave are done, so no thread sees a list change.
  static constexpr std::size_t kBlocksPerWave = 256;

  void clip_all(const Diagram<D>* guess) {
    Sources<D> from;
    std::vector<std::int32_t> wraps;
    if (guess) {
      if (D == 3 && !guess->has_empty_cells)
        table_.keep_corners();  // A diagram that follows another is likely to be followed.
      wraps = wraps_between(*guess, diagram_);
      from = {.table = &guess->facets, .wraps = wraps};
      if (is_stale(from)) std::ranges::fill(efforts_, kTwoRing);
    }
    std::optional<SiteBoxes<D>> boxes;
    if (!guess || guess->has_empty_cells) {
      from.boxes = &boxes.emplace(diagram_.frame, diagram_.sites, team_);
    }
    to_clip_.add_all(table_);
    to_check_.add_all(table_);
    clip_scheduled(from);
  }

  // Whether over a fifth of a sample of cells have new neighbours. Two-rings then cost less up
  // front than as repairs.
  bool is_stale(const Sources<D>& from) {
    constexpr std::size_t kMaxSamples = 64;
    constexpr std::size_t kMinStride = 32;
    const std::size_t stride = diagram_.size() / kMaxSamples + kMinStride;
    int tried = 0;
    int changed = 0;
    for (std::size_t i = stride / 2; i < diagram_.size(); i += stride) {
      ++tried;
      changed += workers_.get(0).needs_two_ring(diagram_, from, i, team_);
    }
    return 5 * changed > tried;
  }

  // The many neighbours of a large cell may be far from its site, and none of them may know of it.
  // Each would otherwise find it only by an exhaustive search.
  void list_hubs() {
    hubs_.assign(diagram_.size(), {.site = -1});
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (table_.links(i).size() <= Candidates::kMaxDegree) continue;
      for (const Link link : table_.links(i)) {
        hubs_[link.site] = {static_cast<std::int32_t>(i), -link.image};
      }
    }
  }

  const PowerTree<D>& tree() {
    if (!tree_) tree_.emplace(diagram_.frame, diagram_.sites, team_);
    return *tree_;
  }

  void clip_scheduled(const Sources<D>& from) {
    std::vector<std::size_t> blocks;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      if (to_clip_.any_in(block)) blocks.push_back(block);
    }
    for (std::size_t first = 0; first < blocks.size() && !under_floor_; first += kBlocksPerWave) {
      const std::size_t count = std::min(kBlocksPerWave, blocks.size() - first);
      clip_wave(from, std::span(blocks).subspan(first, count));
    }
    if (emptied_.exchange(false) && !under_floor_) remove_empty_cells();
  }

  void clip_wave(const Sources<D>& from, std::span<const std::size_t> blocks) {
    drafts_.resize(std::max(drafts_.size(), blocks.size()));
    team_.for_each(blocks.size(), [&](std::size_t k, int number) {
      if (under_floor_) return;
      CellWorker<D>& worker = workers_.get(number);
      vectorised([&] { clip_block(from, blocks[k], worker, drafts_[k]); });
    });
    if (under_floor_) return;
    for (std::size_t k = 0; k < blocks.size(); ++k) table_.make_room(blocks[k], drafts_[k]);
    constexpr std::size_t kBlocksPerTask = 8;
    team_.for_ranges(blocks.size(), kBlocksPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) table_.store(blocks[k], drafts_[k]);
    });
  }

  void clip_block(const Sources<D>& from, std::size_t block, CellWorker<D>& worker,
                  FacetTable::Draft& draft) {
    draft.clear();
    CellSet::Bits scheduled = to_clip_.take(block);
    for (std::size_t i = table_.begin(block); i < table_.end(block); ++i, scheduled >>= 1) {
      const std::span<const Link> before = table_.links(i);
      if (scheduled & 1) {
        const bool may_be_unchanged = from.table && efforts_[i] == kOneRing;
        double volume = may_be_unchanged ? worker.record_unchanged(diagram_, from, i, draft) : 0;
        if (volume == 0) {
          worker.clip(diagram_, from, i, efforts_[i], team_);
          volume = worker.record(diagram_, i, draft);
        }
        if (volume == 0) emptied_ = true;
        if (!floors_.empty() && volume <= floors_[i]) under_floor_ = true;
        to_check_.add(i);
        for (const Link link : before) to_check_.add(link.site);
      } else {
        draft.put(before, table_.sizes(i));
        std::ranges::copy(table_.corners(i), draft.corners().begin());
      }
      if (draft.finish_cell() > Candidates::kMaxDegree && (scheduled & 1)) found_hub_ = true;
    }
  }

  // A cell that some of the sites leave empty is truly empty. Its site leaves the diagram, and its
  // neighbours get an exhaustive search.
  void remove_empty_cells() {
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (diagram_.integrals.masses[i] != 0) continue;
      diagram_.sites[i].potential = -kInfinity;
      efforts_[i] = kExhaustive;
    }
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      const auto gone = [&](Link link) { return diagram_.sites[link.site].absent(); };
      if (std::ranges::none_of(table_.links(i), gone)) continue;
      efforts_[i] = kExhaustive - 1;  // `schedule_repairs` adds one.
      inconsistent_.add(i);
    }
    tree_.reset();
    diagram_.has_empty_cells = true;
  }

  void check_facets() {
    constexpr std::size_t kBlocksPerTask = 4;
    constexpr std::size_t kChecksumSpeedup = 8;  // Over the search for twins.
    const bool has_checksums = kChecksumSpeedup * to_check_.size() > diagram_.size();
    FacetChecksums checksums;
    if (has_checksums) checksums.compute(table_, diagram_.size(), team_);
    const auto check = [&](std::size_t i) {
      if (!has_checksums || checksums.mismatch(i) > slack(checksums.boundary(i))) check_cell(i);
    };
    team_.for_ranges(table_.block_count(), kBlocksPerTask, [&](std::size_t begin, std::size_t end) {
      vectorised([&] {
        for (std::size_t block = begin; block < end; ++block) to_check_.take(block, check);
      });
    });
  }

  // How far the two views of a facet may differ, in a cell with this boundary.
  double slack(double boundary) const {
    // A cut that changes no facet by this share changes the volume by less than rounding does.
    constexpr double kRelativeSlack = 1e-9;
    // Planes that meet at a small angle magnify the rounding of their vertex.
    constexpr double kRoundings = 256;
    return kRelativeSlack * boundary + kRoundings * diagram_.facet_rounding(boundary);
  }

  // Of two views of a facet the larger is wrong, since both contain the true one. If the other
  // cell has no view, it has most likely missed a neighbour, and gets the first chance to find it.
  void check_cell(std::size_t i) {
    const double allowed = slack(diagram_.boundary(i));
    const double* sizes = table_.sizes(i);
    for (const Link link : table_.links(i)) {
      const std::size_t j = link.site;
      const int twin = table_.template twin<D>(i, link);
      const double own_size = *sizes++;
      const double excess = own_size - (twin < 0 ? 0 : table_.sizes(j)[twin]);
      if (std::fabs(excess) <= allowed) continue;
      if (twin >= 0) {
        inconsistent_.add(excess > 0 ? i : j);
      } else if (efforts_[j] == kOneRing) {
        inconsistent_.add(j);
        to_check_.add(i);
      } else {
        inconsistent_.add(j);
        inconsistent_.add(i);
      }
    }
  }

  // Returns the most effort that a cell now needs, or `kOneRing` if none needs any. Two cells that
  // had an exhaustive search can differ by rounding alone, and are left as they are.
  Effort schedule_repairs() {
    Effort most = kOneRing;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      inconsistent_.take(block, [&](std::size_t i) {
        if (efforts_[i] == kExhaustive) return;
        const bool has_costly_two_ring = table_.links(i).size() > Candidates::kMaxDegree;
        efforts_[i] = has_costly_two_ring ? kExhaustive : efforts_[i] + 1;
        most = std::max(most, efforts_[i]);
        to_clip_.add(i);
      });
    }
    return most;
  }

  // The relative error of the total volume. It is summed by blocks, which keeps its own rounding
  // low.
  double volume_error() const {
    const double* volumes = diagram_.integrals.masses.data();
    double total = 0;
    for (std::size_t block = 0; block < table_.block_count(); ++block) {
      total += std::accumulate(volumes + table_.begin(block), volumes + table_.end(block), 0.0);
    }
    return std::fabs(total / diagram_.frame.volume - 1);
  }

  // Separate clusters of sites can each tile the whole frame, with every facet consistent. Every
  // cell then gets an exhaustive search. Returns whether any cell is left to clip.
  bool schedule_searches_if_volume_is_off() {
    constexpr double kRoundingError = 1e-11;  // What a correct diagram is expected to stay under.
    constexpr double kUsableError = 1e-6;     // What is accepted when no search is left to try.
    const double error = volume_error();
    if (error < kRoundingError) return false;
    bool any = false;
    for (std::size_t i = 0; i < diagram_.size(); ++i) {
      if (std::exchange(efforts_[i], kExhaustive) != kExhaustive) to_clip_.add(i);
      any |= to_clip_.any_in(i / FacetTable::kBlockSize);
    }
    if (!any && !(error < kUsableError)) {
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
  CellSet to_clip_;
  CellSet to_check_;
  CellSet inconsistent_;
  std::atomic<bool> under_floor_ = false;
  std::vector<Link> hubs_;
  std::atomic<bool> found_hub_ = false;
  std::atomic<bool> emptied_ = false;
};

template <int D>
bool tessellate(Diagram<D>& diagram, const Diagram<D>* guess, std::span<const double> floors,
                Team& team) {
  return Tessellator<D>(diagram, floors, team).run(guess);
}

}  // namespace geomot
