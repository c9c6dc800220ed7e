// Shares out the patches of a surface among threads, and sums their pieces in a fixed order.
#include "surface/restrict.hpp"

#include <deque>
#include <numeric>

#include "diagram/contacts.hpp"
#include "surface/patch_cutter.hpp"
#include "surface/patch_tracer.hpp"

namespace geomot {
namespace {

using Border = SurfaceParts::Border;

// Splits a patch `levels` times over, and lists the parts. Their tables are left behind, since
// those of all patches would take nine times the memory of their lists.
void list_parts(PatchSplitter& splitter, Patch& patch, int levels, std::vector<Patch>& parts,
                Team& team) {
  if (levels == 0 || PatchSplitter::is_final(patch)) {
    PowerTable table = std::exchange(patch.powers, {});
    parts.push_back(patch);
    patch.powers = std::move(table);
    return;
  }
  team.poll();
  Patch part;
  splitter.split(patch, part, [&] { list_parts(splitter, part, levels - 1, parts, team); });
}

// Splits the surface breadth first, until there are enough patches to share out.
std::vector<Patch> first_patches(const Triangles& triangles, const Diagram<3>& diagram,
                                 Team& team) {
  constexpr std::size_t kEnough = 64;  // Fixed, so that no sum depends on the threads.
  std::vector<Patch> patches(1);
  patches[0].sites.resize(diagram.size());
  std::iota(patches[0].sites.begin(), patches[0].sites.end(), 0);
  while (patches.size() < kEnough && !std::ranges::all_of(patches, PatchSplitter::is_final)) {
    // Each round loads the tables anew, but has only as many tasks as it starts with patches.
    const int levels = patches.size() < kEnough / 8 ? 2 : 3;
    std::vector<std::vector<Patch>> parts(patches.size());
    team.for_each(patches.size(), [&](std::size_t k, int) {
      Patch patch = std::move(patches[k]);
      PatchSplitter splitter(triangles, diagram.frame, diagram.sites);
      list_parts(splitter, patch, levels, parts[k], team);
    });
    patches.clear();
    for (std::vector<Patch>& some : parts) std::ranges::move(some, std::back_inserter(patches));
  }
  return patches;
}

class alignas(kCacheLine) Worker {
 public:
  Worker(const Triangles& triangles, const Diagram<3>& diagram)
      : triangles_(triangles),
        splitter_(triangles, diagram.frame, diagram.sites),
        tracer_(triangles, diagram.frame, diagram.sites),
        cutter_(triangles, diagram.frame, diagram.sites) {}

  void run(Patch patch, SurfaceParts& parts, Team& team) {
    writer_.start(parts);
    descend(patch, team, 0);
  }

 private:
  // Splits a patch depth first, and divides its final parts among their sites.
  void descend(Patch& patch, Team& team, std::size_t depth) {
    if (PatchSplitter::is_final(patch)) {
      if (!trace(patch)) vectorised([&] { cutter_.cut(patch, writer_, team); });
      return;
    }
    constexpr std::size_t kSplitsPerPoll = 32;
    constexpr std::size_t kWorthPolling = 4096;  // Sites.
    if (++splits_ % kSplitsPerPoll == 0 || patch.sites.size() > kWorthPolling) team.poll();
    if (parts_.size() == depth) parts_.emplace_back();
    Patch& part = parts_[depth];
    const KdShape& shape = triangles_.tree().shape();
    const bool is_leaf = patch.node != Patch::kNoNode && shape.is_leaf(patch.node);
    if (is_leaf && patch.sites.size() <= PatchTracer::kMaxSites) {
      for (unsigned left = trace_leaf(patch); left != 0; left &= left - 1) {
        splitter_.select_triangle(patch, shape.begin(patch.node) + std::countr_zero(left), part);
        descend(part, team, depth + 1);
      }
    } else {
      splitter_.split(patch, part, [&] { descend(part, team, depth + 1); });
    }
  }

  // Returns whether the patch is done.
  bool trace(const Patch& patch) {
    if (patch.sites.size() > PatchTracer::kMaxSites) return false;
    bool is_done = false;
    vectorised([&] {
      tracer_.load(patch.sites, triangles_[patch.triangle].corners[0] + patch.corners[0]);
      is_done = tracer_.trace(patch, writer_);
    });
    return is_done;
  }

  // Returns a bit for each triangle of the leaf that is still to do.
  unsigned trace_leaf(const Patch& leaf) {
    const KdShape& shape = triangles_.tree().shape();
    const std::size_t first = shape.begin(leaf.node);
    unsigned left = 0;
    vectorised([&] {
      tracer_.load(leaf.sites, triangles_[first].corners[0]);
      shape.for_each_item(leaf.node, [&](std::size_t k) {
        left |= !tracer_.trace(SubTriangle::whole(triangles_, k), writer_) << (k - first);
      });
    });
    return left;
  }

  const Triangles& triangles_;
  PatchSplitter splitter_;
  PatchTracer tracer_;
  PatchCutter cutter_;
  PartsWriter writer_;
  std::deque<Patch> parts_;  // One for each depth.
  std::size_t splits_ = 0;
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
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    cells.set(i, diagram.frame.anchored(diagram.sites[i]), moments[i]);
  }
}

// The borders of each cell as it sees them, in compressed rows.
class BorderRows {
 public:
  BorderRows(const std::vector<SurfaceParts>& found, std::size_t cells) : starts_(cells + 2) {
    const auto for_each_view = [&](auto visit) {
      for (const SurfaceParts& parts : found) {
        for (const Border& border : parts.shared_borders) {
          visit(border);
          visit(Border{border.other, border.site, border.length, border.mass});
        }
        for (const Border& border : parts.one_sided_borders) visit(border);
      }
    };
    // The sizes are counted two places ahead, so `starts_[cell + 1]` serves as the cell's cursor.
    for_each_view([&](const Border& border) { ++starts_[border.site + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    borders_.resize(starts_.back());
    for_each_view([&](const Border& border) { borders_[starts_[border.site + 1]++] = border; });
  }

  std::span<Border> of(std::size_t cell) {
    return {borders_.data() + starts_[cell], starts_[cell + 1] - starts_[cell]};
  }

 private:
  std::vector<std::size_t> starts_;
  Buffer<Border> borders_;
};

// Sums a cell's borders into one for each neighbour, and returns those, which come first.
std::span<Border> merge_by_neighbour(std::span<Border> borders) {
  constexpr std::size_t kWorthSorting = 32;
  const bool is_sorted = borders.size() > kWorthSorting;
  if (is_sorted) std::ranges::stable_sort(borders, {}, &Border::other);
  auto end = borders.begin();
  for (const Border& border : borders) {
    const auto first = is_sorted && end != borders.begin() ? end - 1 : borders.begin();
    const auto same = std::ranges::find(first, end, border.other, &Border::other);
    if (same == end) {
      *end++ = border;
    } else {
      same->length += border.length;
      same->mass += border.mass;
    }
  }
  return {borders.begin(), end};
}

// Sums the borders of each cell into one facet for each neighbour.
void add_borders(const std::vector<SurfaceParts>& found, Diagram<3>& diagram,
                 Buffer<double>& masses, Team& team) {
  FacetTable& table = diagram.facets;
  BorderRows rows(found, diagram.size());
  Buffer<std::uint32_t> degrees(diagram.size());
  constexpr std::size_t kCellsPerTask = 1024;
  team.for_ranges(diagram.size(), kCellsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) degrees[i] = merge_by_neighbour(rows.of(i)).size();
  });
  masses.resize(std::accumulate(degrees.begin(), degrees.end(), std::size_t{0}));
  double* mass = masses.data();
  FacetTable::Draft draft;
  for (std::size_t block = 0; block < table.block_count(); ++block) {
    team.poll_every(1024, block);
    draft.clear();
    for (std::size_t i = table.begin(block); i < table.end(block); ++i) {
      draft.reserve(degrees[i]);
      for (const Border& facet : rows.of(i).first(degrees[i])) {
        draft.put_if(true, {facet.other, 0}, facet.length);
        *mass++ = facet.mass;
      }
      draft.finish_cell();
    }
    table.make_room(block, draft);
    table.store(block, draft);
  }
  table.number_facets();
  std::vector<char> is_one_sided(diagram.size());
  for (const SurfaceParts& parts : found) {
    for (const Border& border : parts.one_sided_borders) {
      is_one_sided[border.site] = is_one_sided[border.other] = true;
    }
  }
  average_twins<2>(table, masses, [&](std::size_t i) { return is_one_sided[i]; }, team);
}

}  // namespace

std::optional<DensityIntegrals> restrict_to(const Triangles& triangles, Diagram<3>& diagram,
                                            const SurfaceRequest& request, Team& team) {
  std::vector<Patch> patches = first_patches(triangles, diagram, team);
  std::vector<SurfaceParts> found(patches.size());
  PerWorker<Worker> workers(team);
  team.for_each(patches.size(), [&](std::size_t k, int number) {
    found[k].wants_moments = request.moments;
    found[k].wants_overlaps = request.overlaps != nullptr;
    workers.get(number, triangles, diagram).run(std::move(patches[k]), found[k], team);
  });

  DensityIntegrals result;
  result.cells.allocate(diagram.size(), 3, request.moments);
  add_pieces(found, diagram, result.cells);
  for (std::size_t i = 0; i < request.floors.size(); ++i) {
    if (result.cells.masses[i] <= request.floors[i]) return std::nullopt;
  }
  add_borders(found, diagram, result.facet_masses, team);
  if (request.overlaps) {
    for (const SurfaceParts& parts : found) {
      std::ranges::copy(parts.overlaps, std::back_inserter(*request.overlaps));
    }
  }
  return result;
}

}  // namespace geomot
