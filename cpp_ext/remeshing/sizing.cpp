// The length that edges should have, from place to place.
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

constexpr std::size_t kItemsPerPoll = 4096;

// Makes lengths rise from those of the queue by at most the slope or, with a `sign` of -1, fall.
void grade(const Job& job, std::vector<Id> queue, double slope, double sign) {
  constexpr double kWorthPassingOn = 0.01;
  Mesh& mesh = job.mesh;
  for (std::size_t k = 0; k < queue.size(); ++k) {
    job.team.poll_every(kItemsPerPoll, k);
    const Vertex& vertex = mesh.vertices[queue[k]];
    for (const Wedge& w : vertex.ring) {
      for (const Id v : {w.from, w.to}) {
        Vertex& other = mesh.vertices[v];
        const double excess =
            sign * (other.length - vertex.length) - kWorthPassingOn * other.length;
        const double square = slope * slope * squared_norm(other.point - vertex.point);
        if (excess <= 0 || excess * excess <= square) continue;
        other.length = vertex.length + sign * std::sqrt(square);
        queue.push_back(v);
      }
    }
  }
}

// Lengths next to frozen faces are those of their edges. Returns the vertices there.
std::vector<Id> match_frozen_edges(Mesh& mesh) {
  std::vector<Id> matched;
  for (Id v = 0; v < mesh.vertex_slots(); ++v) {
    Vertex& vertex = mesh.vertices[v];
    if (!vertex.is_corner()) continue;
    double sum = 0;
    int count = 0;
    for (const Wedge& w : vertex.ring) {
      if (mesh.faces[w.face].is_frozen()) continue;
      for (const Id other : {w.from, w.to}) {
        if (!mesh.is_frozen(v, other)) continue;
        sum += norm(mesh.point(other) - vertex.point);
        ++count;
      }
    }
    if (count == 0) continue;
    vertex.length = sum / count;
    matched.push_back(v);
  }
  return matched;
}

// The number of equilateral faces of the right size that have the area of this one.
double faces_needed(const Mesh& mesh, const Face& c) {
  const double length =
      (mesh.vertices[c[0]].length + mesh.vertices[c[1]].length + mesh.vertices[c[2]].length) / 3;
  return norm(mesh.shape(c).normal) / (kEquilateralAltitude * length * length);
}

}  // namespace

double set_lengths(const Job& job, const Sizing& sizing) {
  Mesh& mesh = job.mesh;
  std::vector<Id> all;
  std::vector<double> before(mesh.vertices.size());
  for (Id v = 0; v < mesh.vertex_slots(); ++v) {
    Vertex& vertex = mesh.vertices[v];
    if (vertex.ring.empty()) continue;
    before[v] = vertex.length;
    const double size = job.source.size_at(vertex);
    const double flat_length = size * sizing.length;
    // The densities of vertices that the length and the error call for add up as squares.
    const double for_length = 1 / (flat_length * flat_length);
    const double error = lesser(size * sizing.error, sizing.max_error) / vertex.strictness;
    const double for_error = vertex.curvature / error;
    const double length = 1 / std::sqrt(std::sqrt(for_length * for_length + for_error * for_error));
    vertex.length =
        greater(length, lesser(flat_length, size * sizing.shortest / vertex.strictness));
    if (vertex.crowding * vertex.length > sizing.length)
      vertex.length = sizing.length / vertex.crowding;
    vertex.limit = lesser(size * sizing.limit, sizing.max_limit) / vertex.strictness;
    all.push_back(v);
  }
  grade(job, std::move(all), sizing.slope, 1);
  const std::vector<Id> matched = match_frozen_edges(mesh);
  for (const double sign : {1, -1}) grade(job, matched, sizing.slope, sign);

  constexpr double kNoticeable = 0.02;
  for (Id v = 0; v < mesh.vertex_slots(); ++v) {
    Vertex& vertex = mesh.vertices[v];
    if (std::fabs(vertex.length - before[v]) > kNoticeable * before[v])
      vertex.pending = Vertex::kAll;
  }

  double faces = 0;
  for (const Triangle& triangle : mesh.faces) {
    if (!triangle.is_gone() && !triangle.is_frozen())
      faces += faces_needed(mesh, triangle.corners) - 1;
  }
  return mesh.count + faces / 2;
}

std::size_t crowd_slivers(const Job& job, const Slivers& slivers, double length) {
  // An angle of 30° has sides of twice the altitude. The faces round one may be at fault too, so
  // its sides are no more than halved at a time.
  constexpr double kLengthPerAltitude = 2;
  constexpr double kLeastShare = 0.5;
  constexpr double kMarginInStrip = 0.7;
  constexpr double kHopeless = 0.25;  // A strip that needs this share of the least length is left.
  Mesh& mesh = job.mesh;
  const double least = squared_sine(slivers.angle);
  const double least_in_strip = squared_sine(slivers.angle_in_strip);
  std::size_t count = 0;
  mesh.for_each_face([&](Id f) {
    const Face& c = mesh.faces[f].corners;
    const Shape shape = mesh.shape(c);
    const bool is_strip = std::ranges::none_of(c, [&](Id v) { return mesh.vertices[v].is_free(); });
    if (shape.sin2_min_angle() >= (is_strip ? least_in_strip : least)) return;
    const auto tip = std::ranges::min_element(shape.squares) - shape.squares;
    const auto is_kept = [&](Id other) {
      return mesh.feature_node(c[tip], other) != kNone || mesh.is_frozen(c[tip], other);
    };
    if (is_kept(c[(tip + 1) % 3]) && is_kept(c[(tip + 2) % 3])) return;  // An acute corner.
    const double altitude = std::sqrt(shape.least_altitude());
    double wanted =
        greater(kLengthPerAltitude * altitude, kLeastShare * std::sqrt(shape.longest()));
    if (is_strip) {
      wanted = kMarginInStrip * altitude / std::tan(slivers.angle_in_strip);
      if (wanted < kHopeless * slivers.shortest_in_strip) return;
    }
    wanted = greater(wanted, is_strip ? slivers.shortest_in_strip : slivers.shortest);
    if (wanted * wanted >= shape.longest()) return;
    for (const Id v : c)
      mesh.vertices[v].crowding = greater(mesh.vertices[v].crowding, length / wanted);
    ++count;
  });
  return count;
}

}  // namespace geomot
