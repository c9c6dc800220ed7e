"""Triangle meshes, on which exact geodesics give both bounds."""

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, component_labels, in_space, row_dots
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.flows.elements import Elements
from geomot.flows.meshes.column_generation import Bracket, Distances, Master
from geomot.flows.meshes.conforming import ConformingFlows
from geomot.flows.meshes.space import LEAST_HEIGHT, MOST_FOR_TOL, WIDEST_GAP, MeshSpace

BYTES_PER_FACE = 4000
BYTES_PER_WINDOW = 100
# A conforming flow this close spares the search for geodesics, which takes many times as long as
# all else on a fine mesh. Halfway between the bounds is then within 0.76% of the truth.
WIDEST_CONFORMING_GAP = 0.015


class SurfaceSpace(MeshSpace):
    """Triangles, with a frame along and across the longest side of each."""

    def __init__(self, vertices: Floats, faces: Indices, *, discrete: bool) -> None:
        check_size("faces", len(faces), BYTES_PER_FACE)
        self.source = (vertices, faces)
        self.discrete = discrete
        self.shape = (len(vertices),)
        welded = HalfedgeMesh.of(in_space(vertices), faces)
        self.points = welded.points
        self.scale = float(welded.scale)
        self.rows = welded.rows
        self.nodes = welded.nodes
        self.labels = component_labels(self.nodes.max() + 1, *welded.halfedges.T)
        self._frames, self.elements = _linear_elements(welded, self.labels)
        if discrete:
            return
        self._edges = welded.halfedges[welded.edges == np.arange(len(welded.edges))]
        self._conforming = ConformingFlows(self.points, self.elements)
        is_singular = welded.branches()
        is_singular[welded.halfedges[welded.twins < 0]] = True
        self._geodesics = _core.SurfaceGeodesics(
            self.points, welded.faces, welded.edges, is_singular
        )

    def _in_space(self, vectors: Floats) -> Floats:
        return np.einsum("km,kmi->mi", vectors, self._frames)

    def _narrow(
        self, bracket: Bracket, vectors: Floats, tol: float, record: Record
    ) -> tuple[float, float]:
        is_large = len(self.rows) > MOST_FOR_TOL
        if is_large:
            widest = WIDEST_CONFORMING_GAP
            bracket.offer_cost(
                self._conforming.cost(bracket.excess, vectors, bracket.potential, widest)
            )
            if bracket.gap <= widest:
                return (bracket.lower + bracket.upper) / 2, 0.0
        target = max(tol, WIDEST_GAP) if is_large else tol
        master = Master(bracket, self.points, self._edges, self.labels[: len(self.points)])
        gap = master.improve(self._transform, target, record)
        return (bracket.lower + bracket.upper) / 2, 0.0 if is_large and gap <= target else gap

    def _transform(self, offsets: Floats) -> Distances:
        values, seeds = self._geodesics.transform(
            offsets, lambda count: check_size("the search for geodesics", count, BYTES_PER_WINDOW)
        )
        return Distances(values, seeds, lipschitz=values)


def _linear_elements(mesh: HalfedgeMesh, labels: Indices) -> tuple[Floats, Elements]:
    """Return the two axes of each face, and the elements in those frames."""
    longest = mesh.lengths.reshape(-1, 3).argmax(axis=1)
    corners = np.take_along_axis(mesh.faces, (longest[:, None] + np.arange(3)) % 3, 1).T
    base, apex = mesh.points[corners[1:]] - mesh.points[corners[0]]
    length = np.sqrt(row_dots(base, base))
    foot = row_dots(apex, base) / length**2  # Of the altitude, as a fraction of the base.
    altitude = apex - foot[:, None] * base
    height = np.maximum(np.sqrt(row_dots(altitude, altitude)), LEAST_HEIGHT * length)
    frames = np.array([base / length[:, None], altitude / height[:, None]])
    slopes = [
        [-1 / length, (foot - 1) / height],
        [1 / length, -foot / height],
        [np.zeros_like(length), 1 / height],
    ]
    return frames, Elements(corners, np.array(slopes), length * height / 2, labels)
