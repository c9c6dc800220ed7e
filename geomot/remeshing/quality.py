"""How well shaped a remeshing is, and how close to its input."""

from dataclasses import dataclass

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, in_space
from geomot._base.resources import thread_count
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.halfedges import HalfedgeMesh

PROBES = 50_000
RESOLUTION = 1e-8  # Of the mesh's size. The largest distance is not sought below it.


@dataclass(frozen=True)
class Quality:
    """How well shaped a remeshing is, and how close to its input.

    Attributes
    ----------
    min_angle, max_angle : float
        In degrees.
    mean_q, min_q : float
        Q is the inradius over the longest side, scaled so that an equilateral triangle has 1.
    hausdorff : float
        The largest distance from a point of either mesh to the other, in the mesh's units. It is
        proven to be at most 1% under the true value.
    rms : float
        The root mean square distance from the vertices and 50,000 samples of each to the other.
    n_crossings : int
        The edges that pass through a face.
    """

    min_angle: float
    max_angle: float
    mean_q: float
    min_q: float
    hausdorff: float
    rms: float
    n_crossings: int


def corner_angles(vertices: Floats, faces: Indices) -> Floats:
    """Return the angle at each corner of each face, in degrees."""
    corners = in_space(vertices)[faces]
    ahead, behind = (np.roll(corners, shift, axis=1) - corners for shift in (-1, 1))
    sines = np.linalg.norm(np.cross(ahead, behind), axis=2)
    return np.degrees(np.arctan2(sines, (ahead * behind).sum(axis=2)))


def measure(
    vertices: Floats, faces: Indices, source_vertices: Floats, source_triangles: Indices
) -> Quality:
    """Return the angles and Q of a mesh, and its distance to the input."""
    angles = corner_angles(vertices, faces)
    halves = np.radians(angles) / 2
    # The inradius is 4 R times the product of these sines, and a side is 2 R sin(angle).
    q = (
        4
        * 3**0.5
        * np.sin(halves).prod(axis=1)
        / np.maximum(np.sin(2 * halves).max(axis=1), 1e-300)
    )
    source = HalfedgeMesh.of(in_space(source_vertices), source_triangles)
    mesh = source.with_faces((in_space(vertices) - source.origin) / source.scale, faces)
    pairs = [(mesh, source), (source, mesh)]
    largest = max(a.surface.distance_to(b.surface, RESOLUTION, thread_count()) for a, b in pairs)
    new, old = (SurfaceDensity(each.points, each.faces, None) for each in (mesh, source))
    squares = np.r_[_distances(new, mesh.points, old), _distances(old, source.points, new)] ** 2
    return Quality(
        min_angle=float(angles.min()),
        max_angle=float(angles.max()),
        mean_q=float(q.mean()),
        min_q=float(q.min()),
        hausdorff=largest * float(source.scale),
        rms=float(np.sqrt(squares.mean()) * source.scale),
        n_crossings=len(_crossing_edges(mesh)),
    )


def _distances(source: SurfaceDensity, vertices: Floats, target: SurfaceDensity) -> Floats:
    probes = np.r_[source.sample(PROBES, np.random.default_rng(0)), vertices]
    return np.linalg.norm(target.closest(probes)[0] - probes, axis=1)


def _crossing_edges(mesh: HalfedgeMesh) -> Indices:
    """Return the two vertices of each edge that passes through a face."""
    edges = np.sort(mesh.halfedges[mesh.edges == np.arange(len(mesh.edges))], axis=1)
    triangles = _core.Triangles(mesh.points[mesh.faces], np.ones(mesh.faces.shape), thread_count())
    return edges[triangles.pierced_by(mesh.points[edges].reshape(-1, 6), thread_count()) > 0]
