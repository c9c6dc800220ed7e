// Decomposes a flow on a lattice into paths, and pulls each of them taut.
#pragma once

#include <stdexcept>
#include <utility>
#include <vector>

#include "flows/lattice.hpp"

namespace geomot {

// A polyline through open voxels, with its ends fixed. Its bends start at nodes of the lattice.
class TautPath {
 public:
  using Triple = Lattice::Triple;

  // `nodes` are positions in half voxels, of which each sees the next.
  TautPath(const Lattice& lattice, std::span<const Triple> nodes) : lattice_(lattice) {
    for (const Triple& node : nodes) {
      if (std::ranges::any_of(node, [](int x) { return std::abs(x) > kFarthest; })) break;
      points_.push_back({kPerHalf * node[0], kPerHalf * node[1], kPerHalf * node[2]});
    }
  }

  // Drops bends and slides the rest, by coordinate descent. Returns the length that this saves.
  double pull(Team& team) {
    const double first = length();
    double now = first;
    if (points_.size() > 2 && sees(points_.front(), points_.back())) {
      return (first - distance(points_.front(), points_.back())) / kPerHalf;
    }
    for (std::size_t sweep = 0; points_.size() > 2; ++sweep) {
      team.poll_every(kSweepsPerPoll, sweep);
      while (drop_bends()) continue;
      for (std::size_t k = 1; k + 1 < points_.size(); ++k) {
        for (int axis = 0; axis < 3; ++axis) slide(k, axis);
      }
      if (length() >= (1 - kSettled) * now) cut_corners();
      const double before = std::exchange(now, length());
      if (now >= (1 - kSettled) * before) break;
    }
    return (first - now) / kPerHalf;
  }

 private:
  static constexpr int kBits = 8;  // A voxel is two to this power long.
  static constexpr int kPerHalf = 1 << (kBits - 1);
  static constexpr int kFarthest = 1 << (30 - kBits);  // Beyond it, offsets could overflow.
  static constexpr double kSettled = 3e-5;             // The saving of a sweep, over the length.
  static constexpr std::size_t kSweepsPerPoll = 4;
  static constexpr int kMostHalvings = 4;  // Of a slide or cut that is blocked.

  static Triple offset(const Triple& from, const Triple& to) {
    return Lattice::moved(to, Lattice::reversed(from));
  }

  double distance(const Triple& from, const Triple& to) const {
    return std::sqrt(lattice_.squared_length(offset(from, to)));
  }

  bool sees(const Triple& from, const Triple& to) const {
    return lattice_.sees<kBits>(from, offset(from, to));
  }

  // Elsewhere a path could slip between voxels that share only an edge or a vertex.
  bool is_inside_or_on_reflex_edge(Triple point) const {
    for (std::int32_t& x : point) x = 2 * (x >> kBits) + !Lattice::is_on_side<kBits>(x);
    return lattice_.node_at(point) != Lattice::kNone;
  }

  double length() const {
    double sum = 0;
    for (std::size_t k = 1; k < points_.size(); ++k) sum += distance(points_[k - 1], points_[k]);
    return sum;
  }

  // At most every other one, so that a straight run takes a logarithmic number of calls.
  bool drop_bends() {
    const std::size_t count = points_.size();
    std::size_t kept = 1;
    for (std::size_t k = 1; k < count; ++k) {
      if (k + 1 < count && sees(points_[kept - 1], points_[k + 1])) ++k;
      points_[kept++] = points_[k];
    }
    points_.resize(kept);
    return kept < count;
  }

  // A bend may stand for several on other edges, and then cannot slide to any of them.
  void cut_corners() {
    for (std::size_t k = 1; k + 1 < points_.size(); ++k) {
      const Triple before = points_[k - 1], bend = points_[k], after = points_[k + 1];
      for (int halvings = 1; halvings <= kMostHalvings; ++halvings) {
        const auto towards = [&](Triple end) {
          for (int axis = 0; axis < 3; ++axis) {
            end[axis] = (bend[axis] + ((end[axis] - bend[axis]) >> halvings)) | 1;
          }
          return end;
        };
        const Triple first = towards(before), second = towards(after);
        const double cut =
            distance(before, first) + distance(first, second) + distance(second, after);
        if (cut >= distance(before, bend) + distance(bend, after)) break;
        if (!(sees(first, second) && sees(before, first) && sees(second, after))) continue;
        points_[k] = second;
        points_.insert(points_.begin() + k++, first);
        break;
      }
    }
  }

  // The best place on a line is where the two segments, unfolded about it, are straight.
  void slide(std::size_t k, int axis) {
    const Triple &before = points_[k - 1], &after = points_[k + 1];
    Triple& bend = points_[k];
    if (Lattice::is_on_side<kBits>(bend[axis])) return;
    const auto from_line = [&](Triple point) {
      point[axis] = bend[axis];
      return distance(point, bend);
    };
    const double share = from_line(before) / (from_line(before) + from_line(after) + kTiny);
    double step = before[axis] + share * (after[axis] - before[axis]) - bend[axis];
    const auto length_by = [&](const Triple& at) {
      return distance(before, at) + distance(at, after);
    };
    for (int halvings = 0; halvings <= kMostHalvings; ++halvings, step /= 2) {
      Triple moved = bend;
      moved[axis] = static_cast<std::int32_t>(std::floor(bend[axis] + step)) | 1;  // On no side.
      if (length_by(moved) >= length_by(bend)) return;
      if (is_inside_or_on_reflex_edge(moved) && sees(before, moved) && sees(moved, after)) {
        bend = moved;
        return;
      }
    }
  }

  const Lattice& lattice_;
  std::vector<Triple> points_;
};

struct LoadedArc {
  std::int32_t tail, head;
  Lattice::Triple offset;
  double amount;
};

// The mass times length that taut paths save over a flow on a forest of arcs.
inline double saving_of_taut_paths(const Lattice& lattice, std::vector<LoadedArc> arcs,
                                   Team& team) {
  std::vector<double> excess(lattice.node_count());
  std::vector<std::vector<LoadedArc*>> leaving(excess.size());  // Those that still carry mass.
  for (LoadedArc& arc : arcs) {
    if (!(arc.amount > 0)) continue;
    excess[arc.tail] += arc.amount;
    excess[arc.head] -= arc.amount;
    leaving[arc.tail].push_back(&arc);
  }
  constexpr std::size_t kPathsPerPoll = 16;
  std::size_t paths = 0;
  double saving = 0;
  std::vector<LoadedArc*> path;
  std::vector<Lattice::Triple> positions;
  for (std::int32_t source = 0; source < lattice.node_count(); ++source) {
    while (excess[source] > 0 && !leaving[source].empty()) {
      team.poll_every(kPathsPerPoll, paths++);
      path.clear();
      positions.assign(1, lattice.position(source));
      double amount = excess[source];
      std::int32_t end = source;
      while (excess[end] >= 0 && !leaving[end].empty()) {
        if (path.size() == arcs.size()) throw std::invalid_argument("the arcs have a cycle");
        LoadedArc* const arc = path.emplace_back(leaving[end].back());
        positions.push_back(Lattice::moved(positions.back(), arc->offset));
        amount = lesser(amount, arc->amount);
        end = arc->head;
      }
      if (excess[end] < 0) amount = lesser(amount, -excess[end]);
      excess[source] -= amount;
      excess[end] += amount;
      for (LoadedArc* const arc : path) {
        arc->amount -= amount;
        if (arc->amount == 0) leaving[arc->tail].pop_back();
      }
      saving += amount * TautPath(lattice, positions).pull(team);
    }
  }
  return saving;
}

}  // namespace geomot
