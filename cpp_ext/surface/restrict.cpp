// Shares out the patches of a surface among threads, and sums their pieces in a fixed order.
#include "surface/restrict.hpp"

#include <deque>
#include <numeric>

#include "diagram/contacts.hpp"
#include "surface/patch_cutter.hpp"

namespace geomot {
namespace {

using Border = SurfaceParts::Border;

// Splits the surface breadth first, until there are enough patches to share out.
std::vector<Patch> first_patches(const PatchSplitter& splitter, std::size_t sites, Team& team) {
  constexpr std::size_t kEnough = 128;  // Fixed, so that no sum depends on the threads.
  std::vector<Patch> patches(1);
  patches[0].sites.resize(sites);
  std::iota(patches[0].sites.begin(), patches[0].sites.end(), 0);
  while (patches.size() < kEnough && !std::ranges::all_of(patches, PatchSplitter::is_final)) {
    std::vector<std::vector<Patch>> parts(patches.size());
    team.for_each(patches.size(), [&](std::size_t k, int) {
      const Patch patch = std::move(patches[k]);
      if (PatchSplitter::is_final(patch)) {
        parts[k].push_back(patch);
        return;
      }
      Patch part;
      splitter.split(patch, part, [&] { parts[k].push_back(part); });
    });
    patches.clear();
    for (std::vector<Patch>& some : parts) std::ranges::move(some, std::back_inserter(patches));
  }
  return patches;
}

class alignas(kCacheLine) Worker {
 public:
  Worker(const Triangles& triangles, const Diagram<3>& diagram)
      : splitter_(triangles, diagram.frame, diagram.sites),
        cutter_(triangles, diagram.frame, diagram.sites) {}

  // Splits a patch depth first, and cuts its final parts.
  void descend(const Patch& patch, SurfaceParts& parts, Team& team, std::size_t depth = 0) {
    if (PatchSplitter::is_final(patch)) {
      vectorised([&] { cutter_.cut(patch, parts, team); });
      return;
    }
    constexpr std::size_t kDepthsPerPoll = 4;
    if (depth % kDepthsPerPoll == 0) team.poll();
    if (parts_.size() == depth) parts_.emplace_back();
    Patch& part = parts_[depth];
    splitter_.split(patch, part, [&] { descend(part, parts, team, depth + 1); });
  }

 private:
  PatchSplitter splitter_;
  PatchCutter cutter_;
  std::deque<Patch> parts_;  // One for each depth.
};

// Sums the pieces of each cell.
void add_pieces(const std::vector<SurfaceParts>& found, Diagram<3>& diagram, CellIntegrals& cells) {
  std::vector<Moments<3>> moments(diagram.size());
  diagram.integrals.allocate(diagram.size(), 3, false);
  std::ranges::fill(diagram.integrals.masses, 0.0);
  for (const SurfaceParts& parts : found) {
    for (const SurfaceParts::Piece& piece : parts.pieces) {
      diagram.integrals.masses[piece.site] += piece.area;
      moments[piece.site].add(1, piece.moments);
    }
  }
  cells.allocate(diagram.size(), 3, true);
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    cells.set(i, diagram.frame.anchored(diagram.sites[i]), moments[i]);
  }
}

// Adds a border to the facet that a cell has with the same neighbour, or starts that facet.
void merge_border(const Border& border, std::vector<Border>& facets) {
  constexpr std::size_t kUsualDegree = 8;
  if (facets.empty()) facets.reserve(kUsualDegree);
  const auto same = std::ranges::find(facets, border.other, &Border::other);
  if (same == facets.end()) {
    facets.push_back(border);
  } else {
    same->length += border.length;
    same->mass += border.mass;
  }
}

// Sums the borders of each cell into one facet for each neighbour.
void add_borders(const std::vector<SurfaceParts>& found, FacetTable& table, Buffer<double>& masses,
                 Team& team) {
  std::vector<std::vector<Border>> by_block(table.block_count());
  for (const SurfaceParts& parts : found) {
    for (const Border& border : parts.borders) {
      by_block[border.site / FacetTable::kBlockSize].push_back(border);
    }
  }
  std::vector<FacetTable::Draft> drafts(table.block_count());
  team.for_each(table.block_count(), [&](std::size_t block, int) {
    std::vector<Border> by_cell[FacetTable::kBlockSize];
    for (const Border& border : std::exchange(by_block[block], {})) {
      merge_border(border, by_cell[border.site % FacetTable::kBlockSize]);
    }
    FacetTable::Draft& draft = drafts[block];
    const std::size_t cells = table.end(block) - table.begin(block);
    for (const std::vector<Border>& facets : std::span(by_cell).first(cells)) {
      draft.reserve(facets.size());
      for (const Border& facet : facets) draft.put_if(true, {facet.other, 0}, facet.length);
      draft.finish_cell();
      by_block[block].insert(by_block[block].end(), facets.begin(), facets.end());
    }
  });
  for (std::size_t block = 0; block < table.block_count(); ++block) {
    table.make_room(block, drafts[block]);
    table.store(block, drafts[block]);
  }
  table.number_facets();
  masses.resize(table.size());
  double* mass = masses.data();
  for (const std::vector<Border>& facets : by_block) {
    mass = std::ranges::transform(facets, mass, &Border::mass).out;
  }
}

}  // namespace

DensityIntegrals restrict_to(const Triangles& triangles, Diagram<3>& diagram,
                             std::vector<std::int32_t>* overlaps, Team& team) {
  const PatchSplitter splitter(triangles, diagram.frame, diagram.sites);
  const std::vector<Patch> patches = first_patches(splitter, diagram.size(), team);
  std::vector<SurfaceParts> found(patches.size());
  PerWorker<Worker> workers(team);
  team.for_each(patches.size(), [&](std::size_t k, int number) {
    found[k].wants_overlaps = overlaps != nullptr;
    workers.get(number, triangles, diagram).descend(patches[k], found[k], team);
  });

  DensityIntegrals result;
  add_pieces(found, diagram, result.cells);
  add_borders(found, diagram.facets, result.facet_masses, team);
  average_twins<2>(diagram.facets, result.facet_masses, team);
  for (const SurfaceParts& parts : found) {
    if (overlaps) overlaps->insert(overlaps->end(), parts.overlaps.begin(), parts.overlaps.end());
  }
  return result;
}

}  // namespace geomot
