// The passes over a mesh that remeshing is made of. Each keeps it valid and on its source.
//
// The edits are those of Botsch and Kobbelt, "A remeshing approach to multiresolution modeling"
// (2004): split long edges, collapse short ones, flip edges, and relax vertices tangentially.
#pragma once

#include "remeshing/mesh.hpp"

namespace geomot {

// Gives each vertex the length `scale * size`, lowered until it grows by at most `slope` for each
// unit of distance. Returns the number of vertices that those lengths call for.
double set_lengths(Mesh& mesh, double scale, double slope, Team& team);

// The next two stop after `budget` edits, take the worst edges first, and return the edits made.
// No face may turn by an angle whose cosine is under `cosine`, unless that is negative.

// Splits edges that are over `ratio` times their length.
std::size_t split_edges(Mesh& mesh, const Source& source, double ratio, std::size_t budget,
                        double cosine, Team& team);

// Collapses edges that are under `ratio` times their length, unless that makes one over `longest`.
std::size_t collapse_edges(Mesh& mesh, double ratio, double longest, std::size_t budget,
                           double cosine, Team& team);

// Flips edges toward the Delaunay triangulation, or else toward six faces at each vertex.
std::size_t flip_edges(Mesh& mesh, bool by_valence, Team& team);

// Moves each vertex the fraction `relaxation` of the way to the centroid of its Voronoi cell.
// Returns the root mean square of those ways, in units of the lengths.
double relax_vertices(Mesh& mesh, const Source& source, double relaxation, Team& team);

// Moves the vertices that have an angle under `angle`, if that improves the shape of their faces.
std::size_t polish_vertices(Mesh& mesh, const Source& source, double angle, Team& team);

}  // namespace geomot
