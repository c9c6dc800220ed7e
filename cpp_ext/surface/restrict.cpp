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
  std::vector<Patch> patches(1);
  patches[0].sites.resize(sites);
  std::iota(patches[0].sites.begin(), patches[0].sites.end(), 0);
  while (patches.size() < 128 && !std::ranges::all_of(patches, PatchSplitter::is_final)) {
    std::vector<std::vector<Patch>> parts(patches.size());
    team.for_each(patches.size(), [&](std::size_t k, int) {
      const Patch patch = std::move(patches[k]);
      Patch part;
      if (PatchSplitter::is_final(patch)) return parts[k].push_back(patch);
      splitter.split(patch, part, [&] { parts[k].push_back(part); });
    });
    patches.clear();
    for (std::vector<Patch>& some : parts) std::ranges::move(some, std::back_inserter(patches));
  }
  return patches;
}

class alignas(64) Worker {
 public:
  Worker(const Triangles& triangles, const Diagram<3>& diagram)
      : splitter_(triangles, diagram.frame, diagram.sites),
        cutter_(triangles, diagram.frame, diagram.sites) {}

  void descend(const Patch& patch, bool list_overlaps, SurfaceParts& parts, Team& team,
               std::size_t depth = 0) {
    if (PatchSplitter::is_final(patch)) {
      return vectorised([&] { cutter_.cut(patch, list_overlaps, parts, team); });
    }
    if (depth % 4 == 0) team.poll();
    if (parts_.size() == depth) parts_.emplace_back();
    Patch& part = parts_[depth];
    splitter_.split(patch, part, [&] { descend(part, list_overlaps, parts, team, depth + 1); });
  }

 private:
  PatchSplitter splitter_;
  PatchCutter cutter_;
  std::deque<Patch> parts_;  // One for each depth.
};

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
    cells.set(i, diagram.frame.centre(diagram.sites[i]), moments[i]);
  }
}

// Sums the borders of each cell into one facet for each neighbour.
void add_borders(const std::vector<SurfaceParts>& found, FacetTable& table, Buffer<double>& masses,
                 Team& team) {
  std::vector<std::vector<Border>> by_block(table.block_count());
  for (const SurfaceParts& parts : found) {
    for (const Border& border : parts.borders)
      by_block[border.site / FacetTable::kBlockSize].push_back(border);
  }
  std::vector<FacetTable::Draft> drafts(table.block_count());
  team.for_each(table.block_count(), [&](std::size_t block, int) {
    std::vector<Border> by_cell[FacetTable::kBlockSize];
    for (const Border& border : std::exchange(by_block[block], {})) {
      std::vector<Border>& list = by_cell[border.site % FacetTable::kBlockSize];
      if (list.empty()) list.reserve(8);
      const auto same = std::ranges::find(list, border.other, &Border::other);
      if (same == list.end()) {
        list.push_back(border);
      } else {
        same->length += border.length;
        same->mass += border.mass;
      }
    }
    for (const std::vector<Border>& list :
         std::span(by_cell).first(table.end(block) - table.begin(block))) {
      drafts[block].reserve(list.size());
      for (const Border& border : list) drafts[block].put({border.other, 0}, border.length, true);
      drafts[block].finish_cell();
      by_block[block].insert(by_block[block].end(), list.begin(), list.end());
    }
  });
  for (std::size_t block = 0; block < table.block_count(); ++block) {
    table.make_room(block, drafts[block]);
    table.store(block, drafts[block]);
  }
  table.number();
  masses.resize(table.size());
  double* mass = masses.data();
  for (const std::vector<Border>& list : by_block)
    mass = std::ranges::transform(list, mass, &Border::mass).out;
}

}  // namespace

DensityIntegrals restrict_to(const Triangles& triangles, Diagram<3>& diagram,
                             std::vector<std::int32_t>* overlaps, Team& team) {
  const PatchSplitter splitter(triangles, diagram.frame, diagram.sites);
  const std::vector<Patch> patches = first_patches(splitter, diagram.size(), team);
  std::vector<SurfaceParts> found(patches.size());
  PerWorker<Worker> workers(team);
  team.for_each(patches.size(), [&](std::size_t k, int number) {
    workers.get(number, triangles, diagram)
        .descend(patches[k], overlaps != nullptr, found[k], team);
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
