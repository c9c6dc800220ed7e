#include "remeshing/editor.hpp"

namespace geomot {
namespace {

// Whether a step goes far enough along a normal for the distance to the source to need a search.
bool may_stray(const Vec<3>& step, const Vec<3>& normal, double allowed) {
  constexpr double kShare = 0.7;
  return std::pow(dot(step, normal), 2) > std::pow(kShare * allowed, 2) * squared_norm(normal);
}

}  // namespace

std::optional<Place> Editor::place_after(Id v, const Vec<3>& step) const {
  const Vertex& vertex = mesh_.vertices[v];
  if (vertex.is_free()) {
    const IndexedSurface::Walk end = source_.walk(vertex, vertex.point + step);
    return end.is_blocked ? std::nullopt : std::optional(Place{{end.point, end.face}});
  }
  const Curves::Node& node = mesh_.curves.nodes[vertex.node];
  const Curves::Node& before = mesh_.curves.nodes[node.previous];
  const Curves::Node& after = mesh_.curves.nodes[node.next];
  const Vec<3> chord = mesh_.point(after.vertex) - mesh_.point(before.vertex);
  const double along = dot(step, chord) / greater(norm(chord), kTiny);
  const double arc =
      node.arc + clamped(along, 0.5 * (before.arc - node.arc), 0.5 * (after.arc - node.arc));
  return Place{mesh_.curves.at(arc), arc};
}

std::optional<Place> Editor::middle_of(Id a, Id b) const {
  if (const Id node = mesh_.feature_node(a, b); node != kNone) {
    const double arc = mesh_.curves.middle_after(node);
    return Place{mesh_.curves.at(arc), arc};
  }
  const Vec<3> middle = 0.5 * (mesh_.point(a) + mesh_.point(b));
  const double half = norm(mesh_.point(a) - middle);
  const auto& ring = mesh_.vertices[a].ring;
  const Wedge& wedge = *std::ranges::find_if(ring, [=](const Wedge& w) { return w.has(b); });
  const Triangle& triangle = mesh_.faces[wedge.face];
  const SurfacePoint home{source_.surface.facet(triangle.home).nearest(middle), triangle.home};

  constexpr double kNear = 0.3;  // In half edges. A walk that ends further off may be stuck.
  std::optional<SurfacePoint> best;
  double least = half;
  for (const Id end : {a, b, kNone}) {
    if (end != kNone && !mesh_.vertices[end].is_free()) continue;
    const auto walk = source_.walk(end == kNone ? home : mesh_.vertices[end], middle);
    if (walk.is_blocked || norm(walk.point - middle) >= least) continue;
    best = walk;
    least = norm(walk.point - middle);
    if (least < kNear * half) return Place{*best};
  }
  const Vec<3> normal = mesh_.shape(triangle.corners).normal;
  if (const auto found = source_.search(middle, least, triangle.patch, normal)) {
    // A patch may lie on both sides of a seam, and the way back into the face tells them apart.
    constexpr double kTowardApex = 0.25;
    const Vec<3> inside = middle + kTowardApex * (mesh_.point(wedge.other(b)) - middle);
    if (!source_.walk(*found, inside).is_blocked) best = found;
  }
  return best ? std::optional(Place{*best}) : std::nullopt;
}

// Of a free vertex. That of another is zero, since its faces lie in several patches.
Vec<3> Editor::normal_at(Id v) const {
  const Vertex& vertex = mesh_.vertices[v];
  auto sum = Vec<3>::filled(0);
  if (!vertex.is_free()) return sum;
  for (const Wedge& w : vertex.ring)
    sum += cross(mesh_.point(w.from) - vertex.point, mesh_.point(w.to) - vertex.point);
  return sum;
}

// The normal of a sliver is mostly noise, so a face may also turn to that of the faces `around`.
bool Editor::keeps_facing(const Shape& before, const Shape& after, const Vec<3>& around) const {
  if (guard_.cosine < 0 || before.is_degenerate()) return true;
  if (after.is_degenerate()) return false;
  return is_within(before.normal, after.normal, guard_.cosine) ||
         is_within(around, after.normal, guard_.cosine);
}

// Whether a curve stays near its source if a node moves to a place, or without one is removed.
bool Editor::keeps_curve(Id node, const std::optional<Place>& place) const {
  const Curves& curves = mesh_.curves;
  const Curves::Node& own = curves.nodes[node];
  const double from = curves.nodes[own.previous].arc;
  const double to = curves.nodes[own.next].arc;
  const Vec<3>& start = mesh_.point(curves.nodes[own.previous].vertex);
  const Vec<3>& end = mesh_.point(curves.nodes[own.next].vertex);
  const double after = place ? greater(curves.sag(from, start, place->arc, place->point),
                                       curves.sag(place->arc, place->point, to, end))
                             : curves.sag(from, start, to, end);
  const double limit = mesh_.vertices[own.vertex].limit;
  if (after <= guard_.slack * limit) return true;
  return after <=
         guard_.allowed(limit, greater(mesh_.sag_after(own.previous), mesh_.sag_after(node)));
}

bool Editor::is_near_source(const Vec<3>& point, double distance) const {
  return source_.surface.any_near(Bounds<3>{point, point}.padded(distance), [&](Id face) {
    return source_.surface.facet(face).squared_distance(point) <= distance * distance;
  });
}

bool Editor::try_move(Id v, const Place& place) {
  const Vertex& vertex = mesh_.vertices[v];
  // A face under the first aspect, which is its altitude over its base, may not get much thinner.
  constexpr double kPoorAspect = 0.14;
  constexpr double kLeastShareKept = 0.7;
  double error = 0;
  for (const Wedge& w : vertex.ring) {
    const Vec<3> side = mesh_.point(w.to) - mesh_.point(w.from);
    const Vec<3> before = cross(side, vertex.point - mesh_.point(w.from));
    const Vec<3> after = cross(side, place.point - mesh_.point(w.from));
    const double base = squared_norm(side) * squared_norm(side);
    if (squared_norm(after) < lesser(kPoorAspect * kPoorAspect * base,
                                     kLeastShareKept * kLeastShareKept * squared_norm(before))) {
      return false;
    }
    if (!is_within(before, after, guard_.cosine) &&
        !keeps_facing(mesh_.shape(vertex.point, w), mesh_.shape(place.point, w), normal_at(v))) {
      return false;
    }
    error = greater(error, mesh_.faces[w.face].error);
  }
  if (vertex.is_on_curve() && !keeps_curve(vertex.node, place)) return false;

  // No point of a face moves further than the vertex, so most faces need no measuring.
  const double way = norm(place.point - vertex.point);
  const auto is_safe = [&](const Wedge& w) {
    return mesh_.faces[w.face].error + way <= vertex.limit;
  };
  cavity_.clear();
  if (error + way > vertex.limit) {
    for (const Wedge& w : vertex.ring) {
      if (!is_safe(w)) cavity_.remove(mesh_, w.face);
    }
    for (const Wedge& w : vertex.ring) {
      cavity_.add(w.face, place.point, mesh_.point(w.from), mesh_.point(w.to));
    }
    if (!cavity_.assign_within(mesh_, guard_.allowed(vertex.limit, error))) return false;
  }
  for (const Wedge& w : vertex.ring) {
    if (mesh_.faces[w.face].first_sample != kNone) mesh_.faces[w.face].error += way;
  }
  cavity_.commit(mesh_);
  mesh_.move(v, place);
  return true;
}

std::optional<double> Editor::error_after_split(Id a, Id b, const Place& place) {
  if (mesh_.is_frozen(a, b)) return std::nullopt;
  const Vertex& start = mesh_.vertices[a];
  cavity_.clear();
  auto around = Vec<3>::filled(0);
  const bool is_feature = mesh_.feature_node(a, b) != kNone;
  for (const Wedge& w : start.ring) {
    if (!w.has(b)) continue;
    cavity_.remove(mesh_, w.face);
    if (!is_feature) around += mesh_.shape(start.point, w).normal;
  }
  // Where the mesh has passed over a fin or a slit, vertices on its walls would only crumple it.
  constexpr double kLeastAgreement = -0.1;
  const Vec<3> under = source_.surface.facet(place.face).normal();
  if (!guard_.is_bold() && cosine_between(around, under) < kLeastAgreement) return std::nullopt;
  Id new_face = mesh_.face_slots();
  for (const Wedge& w : start.ring) {
    if (!w.has(b)) continue;
    const Vec<3>& from = w.from == b ? place.point : mesh_.point(w.from);
    const Vec<3>& to = w.to == b ? place.point : mesh_.point(w.to);
    const Shape before = mesh_.shape(start.point, w);
    if (!keeps_facing(before, mesh_.shape(place.point, w), around)) return std::nullopt;
    if (!keeps_facing(before, Shape(start.point, from, to), around)) return std::nullopt;
    cavity_.add(w.face, place.point, mesh_.point(w.from), mesh_.point(w.to));
    cavity_.add(new_face++, start.point, from, to);
  }
  const double limit = lesser(start.limit, mesh_.vertices[b].limit);
  if (!cavity_.assign_within(mesh_, guard_.allowed(limit, cavity_.error_before())))
    return std::nullopt;
  return cavity_.error_after();
}

bool Editor::try_split(Id a, Id b, const Place& place) {
  if (!error_after_split(a, b, place)) return false;
  mesh_.split(a, b, place);
  cavity_.commit(mesh_);
  return true;
}

double Editor::collapse_merit(Id a, Id b, double longest) const {
  constexpr double kRefused = -1;
  const Vertex& gone = mesh_.vertices[a];
  const Vertex& kept = mesh_.vertices[b];
  if (gone.is_corner() || (gone.is_on_curve() && mesh_.feature_node(a, b) == kNone))
    return kRefused;
  double worst = 1;
  for (const Wedge& w : gone.ring) {
    if (w.has(b)) continue;
    const Shape before = mesh_.shape(gone.point, w);
    const Shape after = mesh_.shape(kept.point, w);
    const double most = 0.5 * longest * (kept.length + mesh_.vertices[w.from].length);
    if (after.squares[2] > greater(most * most, before.squares[2])) return kRefused;
    const bool is_steady =
        is_within(before.normal, after.normal, guard_.cosine) && !after.is_degenerate();
    if (!is_steady && !keeps_facing(before, after, normal_at(a))) return kRefused;
    worst = lesser(worst, after.sin2_min_angle());
  }
  return worst;
}

bool Editor::try_collapse(Id a, Id b) {
  const Vertex& gone = mesh_.vertices[a];
  if (!mesh_.can_collapse(a, b)) return false;
  if (gone.is_on_curve() && !keeps_curve(gone.node, std::nullopt)) return false;
  cavity_.clear();
  for (const Wedge& w : gone.ring) cavity_.remove(mesh_, w.face);
  for (const Wedge& w : gone.ring) {
    if (!w.has(b)) cavity_.add(w.face, mesh_.point(b), mesh_.point(w.from), mesh_.point(w.to));
  }
  const double allowed = guard_.allowed(gone.limit, cavity_.error_before());
  if (!cavity_.assign_within(mesh_, allowed)) return false;
  // The other way: the middle of a new edge is half as far from the old face as its new end.
  for (const Wedge& w : gone.ring) {
    if (w.has(b) ||
        !may_stray(mesh_.point(b) - gone.point, mesh_.shape(gone.point, w).normal, 2 * allowed))
      continue;
    if (!is_near_source(0.5 * (mesh_.point(b) + mesh_.point(w.from)), allowed)) return false;
  }
  mesh_.collapse(a, b);
  cavity_.commit(mesh_);
  return true;
}

bool Editor::try_flip(Id a, Wedge left, Wedge right) {
  if (!mesh_.can_flip(a, left, right)) return false;
  const Vec<3>& pa = mesh_.point(a);
  const Vec<3>& pb = mesh_.point(left.from);
  const Vec<3>& pc = mesh_.point(left.to);
  const Vec<3>& pd = mesh_.point(right.from);
  const Shape old_left(pa, pb, pc);
  const Shape old_right(pa, pd, pb);
  const Shape top(pa, pd, pc);
  const Shape bottom(pb, pc, pd);
  const Vec<3> facing = old_left.normal + old_right.normal;
  if (top.is_degenerate() || bottom.is_degenerate()) return false;
  if (dot(top.normal, facing) <= 0 || dot(bottom.normal, facing) <= 0) return false;
  // The new faces may meet at 60°, or as sharply as the old ones did.
  constexpr double kLeastCosine = 0.5;
  const bool has_bend = !old_left.is_degenerate() && !old_right.is_degenerate();
  const double before = has_bend ? cosine_between(old_left.normal, old_right.normal) : 1;
  if (cosine_between(top.normal, bottom.normal) < lesser(before, kLeastCosine)) return false;

  cavity_.clear();
  cavity_.remove(mesh_, left.face);
  cavity_.remove(mesh_, right.face);
  cavity_.add(left.face, pa, pd, pc);
  cavity_.add(right.face, pb, pc, pd);
  const double limit = lesser(mesh_.vertices[a].limit, mesh_.vertices[left.from].limit);
  const double allowed = guard_.allowed(limit, cavity_.error_before());
  if (!cavity_.assign_within(mesh_, allowed)) return false;
  if (may_stray(pc - pa, cross(pb - pa, pd - pc), allowed) &&
      !is_near_source(0.5 * (pc + pd), allowed))
    return false;
  mesh_.flip(a, left, right);
  cavity_.commit(mesh_);
  return true;
}

}  // namespace geomot
