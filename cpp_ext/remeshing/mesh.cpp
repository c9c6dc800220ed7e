#include "remeshing/mesh.hpp"

namespace geomot {

void Mesh::add_face(const Face& corners, Id patch, Id home) {
  faces.push_back({corners, patch, home});
  attach(face_slots() - 1, corners);
}

void Mesh::add_sample(const SurfacePoint& place, Id face) {
  const auto number = static_cast<Id>(samples.size());
  samples.push_back({place.point, place.face, std::exchange(faces[face].first_sample, number)});
}

void Mesh::move(Id v, const Place& place) {
  constexpr double kNoticeable = 0.006;  // Of the length.
  Vertex& vertex = vertices[v];
  if (squared_norm(place.point - vertex.point) > std::pow(kNoticeable * vertex.length, 2)) {
    vertex.pending = Vertex::kAll;
    for (const Wedge& w : vertex.ring)
      vertices[w.from].pending = vertices[w.to].pending = Vertex::kAll;
  }
  vertex.point = place.point;
  vertex.face = place.face;
  if (vertex.is_on_curve()) curves.nodes[vertex.node].arc = place.arc;
}

Id Mesh::split(Id a, Id b, const Place& place) {
  const Id middle = vertex_slots();
  Vertex vertex{{place.point, place.face}};
  for (const auto field : {&Vertex::length, &Vertex::limit, &Vertex::curvature, &Vertex::crowding,
                           &Vertex::strictness}) {
    vertex.*field = 0.5 * (vertices[a].*field + vertices[b].*field);
  }
  constexpr double kFar = 3;  // In lengths. What crowds the ends does not reach so far.
  if (const Id node = feature_node(a, b); node != kNone) {
    vertex.node = curves.insert_after(node, middle, place.arc);
  } else if (stretch(a, b) > kFar) {
    vertex.crowding = 0;
  }
  constexpr std::size_t kUsualValence = 8;
  vertex.ring.reserve(kUsualValence);
  vertices.push_back(std::move(vertex));
  ++count;
  scratch_.clear();
  std::ranges::copy_if(vertices[a].ring, std::back_inserter(scratch_),
                       [=](const Wedge& w) { return w.has(b); });
  for (const Wedge& w : scratch_) {
    detach(w.face);
    attach(w.face, {middle, w.from, w.to});
    const Face half = {a, w.from == b ? middle : w.from, w.to == b ? middle : w.to};
    add_face(half, faces[w.face].patch, faces[w.face].home);
  }
  return middle;
}

bool Mesh::can_collapse(Id a, Id b) const {
  const Vertex& gone = vertices[a];
  if (gone.is_corner()) return false;
  if (gone.is_on_curve()) {
    if (feature_node(a, b) == kNone) return false;
    const Curves::Node& node = curves.nodes[gone.node];
    const Id before = curves.nodes[node.previous].vertex;
    const Id after = curves.nodes[node.next].vertex;
    if (feature_node(before, after) != kNone || is_frozen(before, after)) return false;
  }
  const auto is_apex = [&](Id c) {
    return std::ranges::any_of(gone.ring, [=](const Wedge& w) { return w.has(b) && w.has(c); });
  };
  for (const Wedge& w : gone.ring) {
    if (w.has(b)) continue;
    const bool from_shared = are_joined(b, w.from);
    const bool to_shared = are_joined(b, w.to);
    if ((from_shared && !is_apex(w.from)) || (to_shared && !is_apex(w.to))) return false;
    const auto is_twin = [&](const Wedge& x) { return x.has(w.from) && x.has(w.to); };
    if (from_shared && to_shared && std::ranges::any_of(vertices[b].ring, is_twin)) return false;
  }
  return true;
}

void Mesh::collapse(Id a, Id b) {
  if (vertices[a].is_on_curve()) curves.remove(vertices[a].node);
  --count;
  for (const auto field : {&Vertex::crowding, &Vertex::strictness}) {
    vertices[b].*field = greater(vertices[a].*field, vertices[b].*field);
  }
  for (const Wedge& w : std::exchange(vertices[a].ring, {})) {
    detach(w.face);
    if (!w.has(b)) attach(w.face, {b, w.from, w.to});
  }
}

bool Mesh::can_flip(Id a, const Wedge& left, const Wedge& right) const {
  return feature_node(a, left.from) == kNone && !is_frozen(a, left.from) && left.to != right.from &&
         !are_joined(left.to, right.from);
}

void Mesh::flip(Id a, Wedge left, Wedge right) {
  detach(left.face);
  detach(right.face);
  attach(left.face, {a, right.from, left.to});
  attach(right.face, {left.from, left.to, right.from});
}

void Mesh::compact(Team& team) {
  std::vector<Id> alive;
  std::vector<double> points;
  for (Id v = 0; v < vertex_slots(); ++v) {
    if (vertices[v].ring.empty()) continue;
    alive.push_back(v);
    points.insert(points.end(), point(v).coordinates, point(v).coordinates + 3);
  }
  std::vector<Id> order(alive.size());
  kd_order<3>(points.data(), order, team);
  std::vector<Id> numbers(vertices.size(), kNone);
  std::vector<Vertex> kept;
  kept.reserve(alive.size());
  for (const Id k : order) {
    numbers[alive[k]] = static_cast<Id>(kept.size());
    kept.push_back(vertices[alive[k]]);  // A copy puts the rings in order too.
  }
  vertices = std::move(kept);
  for (Curves::Node& node : curves.nodes) {
    if (node.vertex != kNone) node.vertex = numbers[node.vertex];
  }

  std::vector<Id> face_numbers(faces.size(), kNone);
  const std::vector<Triangle> old_faces = std::exchange(faces, {});
  const std::vector<Sample> old_samples = std::exchange(samples, {});
  faces.reserve(2 * count);
  samples.reserve(old_samples.size());
  for (Vertex& vertex : vertices) {
    for (Wedge& w : vertex.ring) {
      if (face_numbers[w.face] == kNone) {
        face_numbers[w.face] = face_slots();
        faces.push_back(old_faces[w.face]);
        for (Id& corner : faces.back().corners) corner = numbers[corner];
        Id k = std::exchange(faces.back().first_sample, kNone);
        for (; k != kNone; k = old_samples[k].next) {
          add_sample({old_samples[k].point, old_samples[k].face}, face_slots() - 1);
        }
      }
      w = {face_numbers[w.face], numbers[w.from], numbers[w.to]};
    }
  }
}

void Mesh::attach(Id face, const Face& corners) {
  faces[face].corners = corners;
  for (int k = 0; k < 3; ++k) {
    vertices[corners[k]].ring.push_back({face, corners[(k + 1) % 3], corners[(k + 2) % 3]});
    vertices[corners[k]].pending = Vertex::kAll;
  }
}

void Mesh::detach(Id face) {
  for (const Id v : faces[face].corners) {
    std::vector<Wedge>& ring = vertices[v].ring;
    const auto found = std::ranges::find(ring, face, &Wedge::face);
    if (found == ring.end()) continue;
    *found = ring.back();
    ring.pop_back();
  }
  faces[face].corners[0] = kNone;
}

}  // namespace geomot
