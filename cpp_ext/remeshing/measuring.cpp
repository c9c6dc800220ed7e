// Measures the distance between the mesh and its source, from face to face.
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

constexpr std::size_t kItemsPerPoll = 4096;

// Hands each sample that has slid off its face to the nearest of those at the nearest corner, and
// sets every face's error to its true value.
void measure_samples(const Job& job) {
  Mesh& mesh = job.mesh;
  std::vector<Facet> facets(mesh.faces.size());
  mesh.for_each_face([&](Id f) {
    facets[f] = mesh.facet(mesh.faces[f].corners);
    mesh.faces[f].error = 0;
  });
  std::vector<std::pair<Id, Id>> moved;
  mesh.for_each_face([&](Id f) {
    job.team.poll_every(kItemsPerPoll, f);
    for (Id* link = &mesh.faces[f].first_sample; *link != kNone;) {
      Sample& sample = mesh.samples[*link];
      const Barycentric weights = facets[f].barycentric(sample.point);
      double least = facets[f].squared_distance(sample.point);
      Id owner = f;
      if (!facets[f].holds(weights)) {
        const auto corner = std::ranges::max_element(weights) - weights.begin();
        for (const Wedge& w : mesh.vertices[mesh.faces[f].corners[corner]].ring) {
          if (w.face == f || mesh.faces[w.face].is_frozen()) continue;
          const double square = facets[w.face].squared_distance(sample.point);
          if (square >= least) continue;
          least = square;
          owner = w.face;
        }
      }
      mesh.faces[owner].error = greater(mesh.faces[owner].error, std::sqrt(least));
      if (owner == f) {
        link = &sample.next;
      } else {
        moved.emplace_back(std::exchange(*link, sample.next), owner);
      }
    }
  });
  for (const auto& [sample, owner] : moved) {
    mesh.samples[sample].next = std::exchange(mesh.faces[owner].first_sample, sample);
  }
}

// The distance from a face's centroid to the source, which also brings its home up to date.
double measure_centroid(const Job& job, Triangle& triangle) {
  const Mesh& mesh = job.mesh;
  const auto [a, b, c] = triangle.corners;
  const Vec<3> centroid = 1.0 / 3 * (mesh.point(a) + mesh.point(b) + mesh.point(c));
  SurfacePoint start{job.source.surface.facet(triangle.home).corner(0), triangle.home};
  for (const Id v : triangle.corners) {
    if (mesh.vertices[v].is_free()) start = mesh.vertices[v];
  }
  const IndexedSurface::Walk end = job.source.walk(start, centroid);
  triangle.home = end.face;
  const double distance = norm(end.point - centroid);
  // A walk that got stuck overstates it, so a search checks any that the samples do not bear out.
  const double plausible = greater(2 * triangle.error, 0.5 * mesh.limit(triangle.corners));
  if (distance <= plausible) return distance;
  return norm(job.source.surface.nearest(centroid, end.face).point - centroid);
}

}  // namespace

double measure_curvatures(const Job& job, double trust, double most) {
  Mesh& mesh = job.mesh;
  measure_samples(job);
  struct Measure {
    double error = 0;
    double squared_width = 0;
    double area = 0;
  };
  std::vector<Measure> by_face(mesh.faces.size());
  job.team.for_ranges(mesh.faces.size(), kItemsPerPoll, [&](std::size_t begin, std::size_t end) {
    for (std::size_t f = begin; f < end; ++f) {
      Triangle& triangle = mesh.faces[f];
      if (triangle.is_gone() || triangle.is_frozen()) continue;
      const Shape shape = mesh.shape(triangle.corners);
      by_face[f] = {greater(triangle.error, measure_centroid(job, triangle)),
                    shape.least_altitude() / (kEquilateralAltitude * kEquilateralAltitude),
                    norm(shape.normal)};
    }
  });

  // A long face bends across its width, if at all. One face that is far off counts in part.
  constexpr double kShareOfPeak = 0.6;
  std::vector<double> measured(mesh.vertices.size());
  std::vector<double> areas(mesh.vertices.size());
  for (Id v = 0; v < mesh.vertex_slots(); ++v) {
    Measure sum;
    double peak = 0;
    for (const Wedge& w : mesh.vertices[v].ring) {
      sum.error += by_face[w.face].error;
      sum.squared_width += by_face[w.face].squared_width;
      areas[v] += by_face[w.face].area;
      peak = greater(peak, by_face[w.face].error);
    }
    const double error = greater(sum.error, kShareOfPeak * peak * mesh.vertices[v].ring.size());
    measured[v] = lesser(error / (sum.squared_width + kTiny), most);
  }
  mesh.for_each_curve_edge([&](Id node, Id a, Id b) {
    const double arc = 2 * (mesh.curves.middle_after(node) - mesh.curves.nodes[node].arc);
    const double curvature = mesh.sag_after(node) / (arc * arc + kTiny);
    for (const Id v : {a, b}) measured[v] = clamped(curvature, measured[v], most);
  });

  double weighted = 0;
  double total = kTiny;
  for (Id v = 0; v < mesh.vertex_slots(); ++v) {
    Vertex& vertex = mesh.vertices[v];
    if (vertex.ring.empty()) continue;
    // The mean over the neighbours takes out the noise, but may not flatten a peak.
    constexpr double kShareKept = 0.7;
    double around = measured[v];
    for (const Wedge& w : vertex.ring) around += measured[w.from];
    const double smooth = greater(around / (vertex.ring.size() + 1), kShareKept * measured[v]);
    vertex.curvature += trust * (smooth - vertex.curvature);
    weighted += areas[v] * vertex.curvature;
    total += areas[v];
  }
  return weighted / total;
}

double error_quantile(const Job& job, double share) {
  Mesh& mesh = job.mesh;
  measure_samples(job);
  const auto size = [&](Id v) { return job.source.size_at(mesh.vertices[v]); };
  std::vector<double> errors;
  mesh.for_each_face(
      [&](Id f) { errors.push_back(mesh.faces[f].error / size(mesh.faces[f].corners[0])); });
  mesh.for_each_curve_edge(
      [&](Id node, Id a, Id) { errors.push_back(mesh.sag_after(node) / size(a)); });
  if (errors.empty()) return 0;
  const auto nth = errors.begin() + static_cast<std::ptrdiff_t>(share * (errors.size() - 1));
  std::ranges::nth_element(errors, nth);
  return *nth;
}

}  // namespace geomot
