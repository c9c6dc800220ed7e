#include "geodesics/sight_lines.hpp"

#include <queue>

#include "base/compressed_rows.hpp"
#include "geodesics/offset_tree.hpp"

namespace geomot {

Lists::Lists(std::span<const std::int32_t> pairs, int row_column, std::size_t rows) {
  sort_into_rows(
      pairs.size() / 2, rows, [&](std::size_t k) { return pairs[2 * k + row_column]; },
      [&](std::size_t k) { return pairs[2 * k + 1 - row_column]; }, starts_, items_);
}

SolidGeodesics::SolidGeodesics(std::span<const double> nodes, std::span<const std::int32_t> corners,
                               std::span<const std::int32_t> neighbours,
                               std::span<const std::int32_t> incidences,
                               std::span<const std::int32_t> links, std::span<const double> apart,
                               std::span<const std::int32_t> order)
    : corners_(corners.begin(), corners.end()),
      neighbours_(neighbours.begin(), neighbours.end()),
      cells_at_(incidences, 0, nodes.size() / 3),
      nodes_on_(incidences, 1, corners.size() / 4),
      links_(links, 0, nodes.size() / 3),
      order_(order.begin(), order.end()),
      ranks_(order.size()),
      ordered_places_(apart.size()) {
  for (std::size_t k = 0; k < order.size(); ++k) {
    ranks_[order[k]] = k;
    Vec<3>::load(&apart[3 * order[k]]).store(&ordered_places_[3 * k]);
  }
  for (std::size_t k = 0; k < nodes.size(); k += 3) nodes_.push_back(Vec<3>::load(&nodes[k]));
  for (std::size_t k = 0; k < corners.size(); k += 4) cells_.emplace_back(nodes, &corners[k]);
}

// Covers the segment with a chain of cells that touch.
bool SolidGeodesics::sees(std::int32_t from, std::int32_t to) const {
  const Vec<3> start = nodes_[from];
  const Vec<3> step = nodes_[to] - start;
  double covered = 0;
  std::int32_t cell = -1;
  int exit_face = 0;
  const auto extends = [&](std::int32_t candidate) {
    const Tetrahedron::Chord chord = cells_[candidate].chord(start, step);
    if (chord.entry > covered || chord.exit <= covered) return false;
    covered = chord.exit;
    cell = candidate;
    exit_face = chord.exit_face;
    return true;
  };
  // Every cell round the start holds a little of the segment, by its slack.
  std::ranges::for_each(cells_at_[from], extends);
  if (cell < 0) return false;
  while (covered < 1) {
    const std::int32_t across = neighbours_[4 * cell + exit_face];
    if (across >= 0 && extends(across)) continue;
    // The segment has left the solid, or passes through an edge or a vertex.
    const auto extends_round = [&](std::int32_t corner) {
      return std::ranges::any_of(cells_at_[corner], extends);
    };
    if (std::ranges::none_of(std::span(corners_).subspan(4 * cell, 4), extends_round)) return false;
  }
  // Where cells overlap, the segment may have reached the place but not the node.
  return std::ranges::count(cells_at_[to], cell) > 0;
}

class SolidGeodesics::Search {
 public:
  Search(const SolidGeodesics& solid, std::span<const double> offsets, Team& team)
      : solid_(solid),
        found_(offsets, solid.size()),
        parents_(found_.seeds),
        last_tried_(solid.size(), -1),
        is_settled_(solid.size()),
        tree_(solid.ordered_places_, team, [&](std::size_t k) {
          return found_.seeds[solid.order_[k]] >= 0 || is_bend(solid.order_[k]);
        }) {
    for (std::size_t vertex = 0; vertex < offsets.size(); ++vertex) {
      if (offsets[vertex] == kInfinity) continue;
      queue_.emplace(offsets[vertex], vertex);
      tree_.insert(solid.ranks_[vertex], offsets[vertex]);
    }
  }

  Distances run(Team& team) && {
    constexpr std::size_t kPollInterval = 4;
    for (std::size_t step = 0; !queue_.empty(); ++step) {
      team.poll_every(kPollInterval, step);
      const std::int32_t node = queue_.top().second;
      queue_.pop();
      if (!is_settled_[node]) settle(node);
    }
    return std::move(found_);
  }

 private:
  using Event = std::pair<double, std::int32_t>;

  bool is_bend(std::int32_t node) const { return !solid_.links_[node].empty(); }

  double value_by(std::int32_t parent, std::int32_t node) const {
    return found_.values[parent] + norm(solid_.nodes_[parent] - solid_.nodes_[node]);
  }

  bool link(std::int32_t parent, std::int32_t node) {
    if (!found_.improve(node, value_by(parent, node), found_.seeds[parent])) return false;
    parents_[node] = parent;
    queue_.emplace(found_.values[node], node);
    return true;
  }

  bool link_if_seen(std::int32_t parent, std::int32_t node) {
    if (last_tried_[node] == parent || !found_.is_shorter(node, value_by(parent, node))) {
      return false;
    }
    last_tried_[node] = parent;
    return solid_.sees(parent, node) && link(parent, node);
  }

  // Slides the last bend along the reflex edges while that shortens the path.
  void slide_bend(std::int32_t node) {
    const auto is_better = [&](std::int32_t bend) { return link_if_seen(bend, node); };
    while (std::ranges::any_of(solid_.links_[parents_[node]], is_better)) continue;
  }

  // Parents that no neighbour has are mostly near. So the search goes outward, and gives up when a
  // few were out of sight.
  void search_for_parent(std::int32_t node) {
    constexpr int kMaxMisses = 8;  // Raising it to 32 changed no test case by 0.01%.
    int misses = 0;
    tree_.scan(
        solid_.ranks_[node],
        [&](double value) { return misses < kMaxMisses && found_.is_shorter(node, value); },
        [&](std::size_t k) { misses += !link_if_seen(solid_.order_[k], node); });
  }

  void settle(std::int32_t node) {
    slide_bend(node);
    search_for_parent(node);
    is_settled_[node] = true;
    if (is_bend(node)) tree_.insert(solid_.ranks_[node], found_.values[node]);
    for (const std::int32_t cell : solid_.cells_at_[node]) {
      for (const std::int32_t other : solid_.nodes_on_[cell]) {
        if (!is_settled_[other] && !link_if_seen(parents_[node], other)) link(node, other);
      }
    }
  }

  const SolidGeodesics& solid_;
  Distances found_;
  std::vector<std::int32_t> parents_;  // Where each node's path last bends or starts.
  std::vector<std::int32_t> last_tried_;
  std::vector<char> is_settled_;
  OffsetTree tree_;  // The seeds, and the settled nodes on reflex edges.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> queue_;
};

Distances SolidGeodesics::transform(std::span<const double> offsets, Team& team) const {
  return Search(*this, offsets, team).run(team);
}

}  // namespace geomot
