// The passes over a mesh that remeshing is made of. Each keeps it valid and on its source.
//
// The edits are those of Botsch and Kobbelt, "A remeshing approach to multiresolution modeling"
// (2004): split long edges, collapse short ones, flip edges, and relax vertices tangentially.
// Unless they say otherwise, the passes return the number of edits that they made.
#pragma once

#include "remeshing/editor.hpp"

namespace geomot {

struct Job {
  Mesh& mesh;
  const Source& source;
  Team& team;
};

// ---- measuring.cpp ----

// Measures the distance between mesh and source at each face, both ways, and moves each vertex's
// curvature the share `trust` of the way to what that shows, or to `most`. Returns its mean over
// the surface.
double measure_curvatures(const Job& job, double trust, double most);

// Returns the distance, over the size, that this share of the faces and curve edges stay under.
double error_quantile(const Job& job, double share);

// ---- sizing.cpp ----

struct Sizing {
  double length;     // Of an edge where the source is flat and has size 1.
  double error;      // Edges are shorter where that keeps their distance from the source near this.
  double limit;      // Edits keep that distance under this. All three scale with the size.
  double max_error;  // These two bound the last two, whatever the size.
  double max_limit;
  double shortest;  // The error makes no edge shorter than this.
  double slope;     // Lengths grow by at most this much for each unit of distance.
};

// Gives each vertex its length and its limit. Returns the number of vertices that those call for.
double set_lengths(const Job& job, const Sizing& sizing);

// Faces with too small an angle, and the least length of edges that is worth it to mend them. A
// strip is a row of faces between two curves, which may be long and so cost many vertices.
struct Slivers {
  double angle;
  double shortest;
  double angle_in_strip;
  double shortest_in_strip;
};

// Asks for shorter edges at slivers, and returns their number. `length` is that of the `Sizing`.
std::size_t crowd_slivers(const Job& job, const Slivers& slivers, double length);

// ---- resizing.cpp ---- The first two stop after `budget` edits, and take the worst edges first.

// Splits edges that are over `ratio` times their length.
std::size_t split_edges(const Job& job, double ratio, std::size_t budget, const Guard& guard);

// Collapses edges that are under `ratio` times their length, unless that makes one over `longest`.
std::size_t collapse_edges(const Job& job, double ratio, double longest, std::size_t budget,
                           const Guard& guard);

// Splits edges that are over `ratio` times what the user asked for, which is `length` times the
// size, if all the new edges are shorter.
std::size_t bisect_edges(const Job& job, double ratio, double length, const Guard& guard);

// Collapses an edge of each face with an angle under `angle`, if that makes the faces better.
std::size_t collapse_slivers(const Job& job, double angle, const Guard& guard);

// ---- flipping.cpp ----

// Flips the edges for which that raises the smallest angle.
std::size_t flip_to_delaunay(const Job& job);

// Flips edges toward six faces at each vertex, or three on each side of a curve.
std::size_t even_valences(const Job& job);

// ---- smoothing.cpp ----

// Moves each vertex `relaxation` times the way to the centroid of its Voronoi cell. Returns the
// root mean square of those ways, in units of the lengths.
double relax_vertices(const Job& job, double relaxation);

// Moves the vertices that have an angle under `angle`, if that improves the shape of their faces.
std::size_t polish_vertices(const Job& job, double angle, const Guard& guard);

// ---- approaching.cpp ----

// Lowers the error of the faces that are over their limit, by moves and flips that make no angle
// smaller than `angle`. With `may_split`, it splits those for which that fails.
std::size_t approach_source(const Job& job, double angle, bool may_split);

// Splits the faces of the list, each in the way that leaves the least error.
std::size_t split_faces(const Job& job, std::vector<Id> faces);

// ---- untangling.cpp ----

// Parts faces from those that they cross, by moves and flips that make no angle smaller than
// `angle`, and under a bold guard by collapses too. `before` is a copy of the mesh. Returns the
// faces for which that failed.
std::vector<Id> untangle_faces(const Job& job, const IndexedSurface& before, std::vector<Id> faces,
                               double angle, const Guard& guard);

}  // namespace geomot
