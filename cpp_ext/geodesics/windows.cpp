#include "geodesics/windows.hpp"

#include <numbers>
#include <queue>

#include "base/compressed_rows.hpp"

namespace geomot {
namespace {

// Added to every length, so that each face has an area (Sharp and Crane, 2020).
constexpr double kMollifier = 1e-14;
constexpr double kFlatAngle = 1e-7;  // A vertex with less excess angle casts no shadow.
constexpr std::size_t kUnguardedWindows = 1 << 18;
constexpr std::size_t kPollInterval = 4096;

std::int32_t next(std::int32_t halfedge) { return halfedge + (halfedge % 3 == 2 ? -2 : 1); }
std::int32_t previous(std::int32_t halfedge) { return halfedge + (halfedge % 3 == 0 ? 2 : -1); }

// The straight rays from an unfolded source through an interval of a half-edge, in its frame.
struct Window {
  Vec<2> source;
  double begin;
  double end;
  double offset;  // The value at the source.
  std::int32_t halfedge;
  std::int32_t seed;

  double value_at(const Vec<2>& point) const { return offset + norm(point - source); }

  // Cuts off the rays that lose to a path along the edge from either of its ends.
  bool trim(double length, double at_tail, double at_head) {
    begin = greater(begin, lost_length(source[0], at_tail));
    end = lesser(end, length - lost_length(length - source[0], at_head));
    return begin < end;
  }

 private:
  // Solves `offset + |(x, 0) - source| = rival + x`, where the source is `along` the edge.
  double lost_length(double along, double rival) const {
    if (rival == kInfinity) return 0;
    const double lead = rival + kTie - offset;
    if (lead + along <= 0) return kInfinity;
    return (along - lead) / 2 + source[1] * source[1] / (2 * (lead + along));
  }
};

// The shortest path so far that crosses a half-edge to its apex.
struct Split {
  double value = kInfinity;
  double crossing = 0;
};

class Propagation {
 public:
  Propagation(const SurfaceGeodesics& mesh, std::span<const double> offsets)
      : mesh_(mesh), found_(offsets, offsets.size()), splits_(mesh.halfedges.size()) {
    for (std::size_t vertex = 0; vertex < offsets.size(); ++vertex) {
      if (offsets[vertex] < kInfinity) events_.emplace(offsets[vertex], ~std::int32_t(vertex));
    }
  }

  Distances run(const SurfaceGeodesics::Guard& guard, Team& team) && {
    std::size_t allowed = kUnguardedWindows;
    for (std::size_t step = 0; !events_.empty(); ++step) {
      team.poll_every(kPollInterval, step);
      if (windows_.size() > allowed) {
        allowed *= 2;
        guard(allowed);
      }
      const auto [value, item] = events_.top();
      events_.pop();
      if (item >= 0) {
        free_slots_.push_back(item);
        cross_face(windows_[item]);
      } else if (value == found_.values[~item]) {
        leave_vertex(~item);
      }
    }
    return std::move(found_);
  }

 private:
  // A value, and either the slot of a window or the complement of a vertex.
  using Event = std::pair<double, std::int32_t>;
  struct IsLater {
    bool operator()(const Event& a, const Event& b) const { return a.first > b.first; }
  };

  std::int32_t tail(std::int32_t halfedge) const { return mesh_.halfedges[halfedge].tail; }
  double length(std::int32_t halfedge) const { return mesh_.halfedges[halfedge].length; }
  double at_tail(std::int32_t halfedge) const { return found_.values[tail(halfedge)]; }

  bool trim(Window& window) const {
    const std::int32_t side = window.halfedge;
    return window.trim(length(side), at_tail(side), at_tail(next(side)));
  }

  void reach(std::int32_t vertex, double value, std::int32_t seed) {
    if (found_.improve(vertex, value, seed)) events_.emplace(value, ~vertex);
  }

  void leave_vertex(std::int32_t vertex) {
    const double value = found_.values[vertex];
    const std::int32_t seed = found_.seeds[vertex];
    for (auto k = mesh_.starts[vertex]; k < mesh_.starts[vertex + 1]; ++k) {
      const std::int32_t out = mesh_.outgoing[k];
      const std::int32_t opposite = next(out);
      reach(tail(opposite), value + length(out), seed);
      reach(tail(previous(out)), value + length(previous(out)), seed);
      if (seed == vertex || mesh_.is_pseudo_source[vertex]) {
        leave_face({mesh_.halfedges[opposite].apex, 0, length(opposite), value, opposite, seed});
      }
    }
  }

  // Passes a window whose source is above its half-edge to the other faces on that edge.
  void leave_face(Window window) {
    if (!trim(window)) return;
    const double key = window.value_at({clamped(window.source[0], window.begin, window.end), 0});
    const std::int32_t side = window.halfedge;
    for (std::int32_t other = mesh_.halfedges[side].sibling; other != side;
         other = mesh_.halfedges[other].sibling) {
      Window entering = window;
      entering.halfedge = other;
      entering.source[1] = -window.source[1];
      if (tail(other) != tail(side)) {
        entering.source[0] = length(side) - window.source[0];
        entering.begin = length(side) - window.end;
        entering.end = length(side) - window.begin;
      }
      if (free_slots_.empty()) {
        free_slots_.push_back(windows_.size());
        windows_.emplace_back();
      }
      windows_[free_slots_.back()] = entering;
      events_.emplace(key, free_slots_.back());
      free_slots_.pop_back();
    }
  }

  void cross_face(Window window) {
    if (!trim(window)) return;
    const std::int32_t base = window.halfedge;
    const Vec<2> apex = mesh_.halfedges[base].apex;
    const Vec<2> source = window.source;
    const double to_apex = source[0] + (apex[0] - source[0]) * source[1] / (source[1] - apex[1]);

    // A path that misses the window bends at its end, so rounding can leave no vertex in a gap.
    const Vec<2> gate = {clamped(to_apex, window.begin, window.end), 0};
    const double value = window.value_at(gate) + norm(apex - gate);
    reach(tail(previous(base)), value, window.seed);

    // "One angle, one split": no ray crosses a shorter path to the apex.
    double left_end = lesser(to_apex, window.end);
    double right_begin = greater(to_apex, window.begin);
    Split& split = splits_[base];
    if (value < split.value) {
      split = {value, gate[0]};
    } else if (split.value + kTie < window.value_at(apex)) {
      left_end = lesser(left_end, split.crossing);
      right_begin = greater(right_begin, split.crossing);
    }

    const Vec<2> origin = {0, 0};
    const Vec<2> head = {length(base), 0};
    if (window.begin < left_end) {
      leave_face(projected(window, window.begin, left_end, previous(base), apex, origin));
    }
    if (right_begin < window.end) {
      leave_face(projected(window, right_begin, window.end, next(base), head, apex));
    }
  }

  // The rays of a window between `begin` and `end`, on the `side` that runs `from` a point `to`
  // another. The window is empty if rounding has put its source beyond that side.
  Window projected(Window window, double begin, double end, std::int32_t side, const Vec<2>& from,
                   const Vec<2>& to) const {
    const Vec<2> axis = (1 / length(side)) * (to - from);
    const auto in_frame = [&](const Vec<2>& point) {
      return Vec<2>{dot(axis, point - from), cross(axis, point - from)};
    };
    const Vec<2> source = in_frame(window.source);
    const auto hit = [&](double x) {
      const Vec<2> gate = in_frame({x, 0});
      const double stretch = source[1] / greater(source[1] - gate[1], kTiny);
      return clamped(source[0] + (gate[0] - source[0]) * stretch, 0, length(side));
    };
    // Both other sides run against the base.
    window.begin = hit(end);
    window.end = source[1] > 0 ? hit(begin) : window.begin;
    window.source = source;
    window.halfedge = side;
    return window;
  }

  const SurfaceGeodesics& mesh_;
  Distances found_;
  std::vector<Split> splits_;
  std::vector<Window> windows_;
  std::vector<std::int32_t> free_slots_;
  std::priority_queue<Event, std::vector<Event>, IsLater> events_;
};

// Where the apex is over a base of length `c`, at `b` from its tail and `a` from its head.
Vec<2> apex_of(double a, double b, double c) {
  const double heron = (a + b + c) * (b - a + c) * (a - b + c) * (a + b - c);
  return {((b - a) * (b + a) + c * c) / (2 * c), std::sqrt(greater(heron, kTiny)) / (2 * c)};
}

}  // namespace

SurfaceGeodesics::SurfaceGeodesics(std::span<const double> points,
                                   std::span<const std::int32_t> faces,
                                   std::span<const std::int32_t> edges,
                                   std::span<const bool> is_singular)
    : halfedges(faces.size()), is_pseudo_source(is_singular.size()) {
  const auto tail_point = [&](std::int32_t k) { return Vec<3>::load(&points[3 * faces[k]]); };
  const auto count = static_cast<std::int32_t>(faces.size());
  for (std::int32_t k = 0; k < count; ++k) {
    halfedges[k].length = norm(tail_point(next(k)) - tail_point(k)) + kMollifier;
    halfedges[k].tail = faces[k];
    halfedges[k].sibling = k;
    std::swap(halfedges[k].sibling, halfedges[edges[k]].sibling);
  }
  std::vector<double> angles(is_singular.size());
  for (std::int32_t k = 0; k < count; ++k) {
    Halfedge& base = halfedges[k];
    base.apex = apex_of(halfedges[next(k)].length, halfedges[previous(k)].length, base.length);
    angles[base.tail] += std::atan2(base.apex[1], base.apex[0]);
  }
  for (std::size_t vertex = 0; vertex < angles.size(); ++vertex) {
    const bool is_saddle = angles[vertex] > 2 * std::numbers::pi + kFlatAngle;
    is_pseudo_source[vertex] = is_saddle || is_singular[vertex];
  }
  sort_into_rows(
      faces.size(), angles.size(), [&](std::size_t k) { return faces[k]; },
      [](std::size_t k) { return k; }, starts, outgoing);
}

Distances SurfaceGeodesics::transform(std::span<const double> offsets, const Guard& guard,
                                      Team& team) const {
  return Propagation(*this, offsets).run(guard, team);
}

}  // namespace geomot
