"""The result of a remeshing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices, in_space
from geomot._base.monitoring import Iterative
from geomot._base.validation import as_numbers
from geomot._engine.elements import SurfaceDensity
from geomot.domains.mesh_arguments import TriangleMesh, Triangles
from geomot.remeshing.crossings import crossing_edges

if TYPE_CHECKING:
    import trimesh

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


@dataclass(frozen=True, eq=False, repr=False)
class Remeshing(Iterative, TriangleMesh):
    """A new mesh of a surface, and where its vertices are on the old one.

    Attributes
    ----------
    vertices : ndarray, shape (n, d)
    faces : ndarray of int, shape (m, 3)
    source_faces : ndarray of int, shape (n,)
        The input triangle that each vertex lies on.
    barycentric : ndarray, shape (n, 3)
        Its coordinates in that triangle.
    converged, n_iter, residual, history
        Of the Lloyd steps. The residual is the root mean square distance from vertices to their
        centroids, in edge lengths. The mesh has the right topology either way. `converged` is
        also False if thin walls cross each other for want of vertices.
    """

    vertices: Floats
    faces: Indices
    source_faces: Indices
    barycentric: Floats
    _source_vertices: Floats
    _source_triangles: Indices
    _colours: NDArray[np.uint8] | None

    def _as_triangles(self) -> Triangles:
        return Triangles(self.vertices, self.faces)

    def transfer(self, vertex_values: ArrayLike) -> Floats:
        """Interpolate values, with a row for each input vertex, at the new vertices.

        Parameters
        ----------
        vertex_values : array_like, shape (input vertices, ...)

        Returns
        -------
        ndarray, shape (n, ...)
        """
        values = as_numbers("vertex_values", vertex_values)
        if values.shape[:1] != (len(self._source_vertices),):
            raise ValueError(
                f"vertex_values has shape {values.shape}; it must have a row for each of the "
                f"input's {len(self._source_vertices)} vertices"
            )
        corners = values[self._source_triangles[self.source_faces]]
        return np.einsum("nk,nk...->n...", self.barycentric, corners)

    def to_trimesh(self) -> trimesh.Trimesh:
        """Return the mesh, with the input's vertex colours if it had any.

        Returns
        -------
        trimesh.Trimesh
        """
        import trimesh

        colours: Any = self._colours
        if colours is not None:
            colours = np.rint(self.transfer(colours)).astype(np.uint8)
        return trimesh.Trimesh(
            in_space(self.vertices), self.faces.copy(), vertex_colors=colours, process=False
        )

    @cached_property
    def angles(self) -> Floats:
        """The angle at each corner of each face, in degrees."""
        corners = in_space(self.vertices)[self.faces]
        ahead, behind = (np.roll(corners, shift, axis=1) - corners for shift in (-1, 1))
        sines = np.linalg.norm(np.cross(ahead, behind), axis=2)
        return np.degrees(np.arctan2(sines, (ahead * behind).sum(axis=2)))

    @cached_property
    def quality(self) -> Quality:
        """Angles, Q and the distance to the input."""
        halves = np.radians(self.angles) / 2
        # The inradius is 4 R times the product of these sines, and a side is 2 R sin(angle).
        q = (
            4
            * 3**0.5
            * np.sin(halves).prod(axis=1)
            / np.maximum(np.sin(2 * halves).max(axis=1), 1e-300)
        )
        pair = [
            SurfaceDensity(in_space(self.vertices), self.faces, None),
            SurfaceDensity(in_space(self._source_vertices), self._source_triangles, None),
        ]
        distances = np.concatenate([_distances(*pair), _distances(*pair[::-1])])
        figures = (
            self.angles.min(),
            self.angles.max(),
            q.mean(),
            q.min(),
            distances.max(),
            np.sqrt(np.mean(distances**2)),
        )
        crossings = crossing_edges(in_space(self.vertices), self.faces)
        return Quality(*(*np.array(figures).tolist(), len(crossings)))

    def __repr__(self) -> str:
        return f"Remeshing({len(self.vertices)} vertices, {len(self.faces)} faces)"


def _distances(source: SurfaceDensity, target: SurfaceDensity) -> Floats:
    probes = np.r_[source.sample(PROBES, np.random.default_rng(0)), source.used_vertices()]
    nearest = target.closest(probes)[0]
    return np.linalg.norm(nearest - probes, axis=1)
