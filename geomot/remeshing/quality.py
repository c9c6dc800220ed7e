"""How well shaped a remeshing is, and how close to its input."""

from dataclasses import dataclass

import numpy as np

from geomot._base.arrays import Floats, Indices, in_space
from geomot._engine.elements import SurfaceDensity
from geomot.remeshing.crossings import crossing_edges

PROBES = 50_000


@dataclass(frozen=True)
class Quality:
    """How well shaped a remeshing is, and how close to its input.

    Attributes
    ----------
    min_angle, max_angle : float
        In degrees.
    mean_q, min_q : float
        Q is the inradius over the longest side, scaled so that an equilateral triangle has 1.
    hausdorff, rms : float
        The largest and the root mean square distance, in the mesh's units, from the vertices and
        50,000 samples of each mesh to the other.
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
    pair = [
        SurfaceDensity(in_space(vertices), faces, None),
        SurfaceDensity(in_space(source_vertices), source_triangles, None),
    ]
    distances = np.concatenate([_distances(*pair), _distances(*pair[::-1])])
    figures = (
        angles.min(),
        angles.max(),
        q.mean(),
        q.min(),
        distances.max(),
        np.sqrt(np.mean(distances**2)),
    )
    crossings = crossing_edges(in_space(vertices), faces)
    return Quality(*(*np.array(figures).tolist(), len(crossings)))


def _distances(source: SurfaceDensity, target: SurfaceDensity) -> Floats:
    probes = np.r_[source.sample(PROBES, np.random.default_rng(0)), source.used_vertices()]
    nearest = target.closest(probes)[0]
    return np.linalg.norm(nearest - probes, axis=1)
