"""Tetrahedra, through which paths run straight except where they bend round a reflex edge.

Exact shortest paths among polyhedra are NP-hard (Canny and Reif, 1987). So bends are kept to
Steiner points, whose spacing is halved until the cost settles. Straight-line distances are never
longer than the true ones, and give a lower bound that is exact in a convex solid.
"""

import math
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from geomot import _core
from geomot._base.arrays import Floats, Indices, component_labels, ranges, spatial_order
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._mesh.tetrahedra import TetrahedralMesh
from geomot.flows.elements import Elements
from geomot.flows.envelopes import lowest_cones
from geomot.flows.meshes.column_generation import Bracket, Distances, Master
from geomot.flows.meshes.space import LEAST_HEIGHT, MOST_FOR_TOL, MeshSpace

BYTES_PER_CELL = 4000
BYTES_PER_STEINER_POINT = 500
# Between Steiner points, in distances from there to the nearest vertex off their edge.
SPACINGS = (1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64)
# A path may miss its bend by half a spacing, and so be longer by an eighth of its square. Only from
# here on is that too little for the cost to seem settled by chance.
WIDEST_SETTLED_SPACING = 1 / 8
SETTLED = 3e-3  # The most that the last halving may save. The next would save a quarter of that.
PRICING_GAP = 1e-3  # Well under that, so that it does not hide the savings.
MAX_BISECTIONS = 14  # Of one edge.
COMPONENT_SPACING = 8  # In sizes of the mesh.


class SolidSpace(MeshSpace):
    """Tetrahedra that meet in whole faces, edges or vertices."""

    def __init__(self, vertices: Floats, tetrahedra: Indices, *, discrete: bool) -> None:
        check_size("tetrahedra", len(tetrahedra), BYTES_PER_CELL)
        self.source = (vertices, tetrahedra)
        self.discrete = discrete
        self.shape = (len(vertices),)
        mesh = self._mesh = TetrahedralMesh.of(vertices, tetrahedra)
        self.points = mesh.points
        self.scale = float(mesh.scale)
        self.rows = mesh.rows
        self.nodes = mesh.nodes
        self.labels = component_labels(self.nodes.max() + 1, *mesh.edge_ends.T)
        self.elements = _linear_elements(mesh, self.labels)
        if discrete:
            return
        self._edges = mesh.edge_ends[mesh.edges == np.arange(len(mesh.edges))]
        self._reflex = np.flatnonzero(mesh.is_reflex())
        # Components are moved apart, so that no straight line from another is the shortest.
        components = np.unique(self.labels[: len(self.points)], return_inverse=True)[1]
        self._shifts = np.outer(COMPONENT_SPACING * components, [1, 0, 0])
        self._order = spatial_order(self.points + self._shifts)

    def _in_space(self, vectors: Floats) -> Floats:
        return vectors.T

    def _narrow(
        self, bracket: Bracket, vectors: Floats, tol: float, record: Record
    ) -> tuple[float, float]:
        master = Master(bracket, self.points, self._edges, self.labels[: len(self.points)])
        is_exact = len(self.rows) <= MOST_FOR_TOL and not len(self._reflex)
        target = min(tol, PRICING_GAP) if is_exact else PRICING_GAP
        for spacing in SPACINGS:
            before = bracket.upper
            gap = master.improve(partial(self._transform, self._paths(spacing)), target, record)
            saving = 1 - bracket.upper / before
            has_settled = spacing <= WIDEST_SETTLED_SPACING and saving <= SETTLED
            if has_settled or bracket.gap <= SETTLED or not len(self._reflex):
                return bracket.upper, gap if is_exact or gap > target else 0.0
        return bracket.upper, max(saving, gap)

    def _transform(self, paths: _core.SolidGeodesics, offsets: Floats) -> Distances:
        count = len(self.points)
        apart = self.points + self._shifts
        cones = self._order[np.isfinite(offsets[self._order])]
        straight = np.empty(count)
        straight[self._order] = lowest_cones(
            apart[self._order], apart[cones], offsets[cones], periods=np.zeros(3)
        )[0]
        values, seeds = paths.transform(offsets)
        return Distances(values[:count], seeds[:count], lipschitz=straight)

    def _paths(self, spacing: float) -> _core.SolidGeodesics:
        """Return the kernel, with Steiner points on the reflex edges."""
        mesh = self._mesh
        ends = mesh.edge_ends[self._reflex]
        owners, places = _steiner_points(self.points, ends, spacing)
        numbers = len(self.points) + np.arange(len(owners))

        # A Steiner point lies on every cell round its edge.
        counts = np.bincount(self._reflex[owners], minlength=len(mesh.edges))
        starts = len(self.points) + counts.cumsum() - counts
        cells = np.arange(len(mesh.cells))
        on_edges = ranges(starts[mesh.edges], counts[mesh.edges])
        incidences = np.r_[
            np.c_[mesh.cells.ravel(), cells.repeat(4)],
            np.c_[on_edges, cells.repeat(6).repeat(counts[mesh.edges])],
        ]

        # Each edge is a chain from one end, through its Steiner points, to the other.
        edges = np.arange(len(ends))
        chains = np.r_[edges, owners, edges]
        order = np.argsort(chains, kind="stable")
        nodes = np.r_[ends[:, 0], numbers, ends[:, 1]][order]
        links = np.c_[nodes[:-1], nodes[1:]][np.diff(chains[order]) == 0]
        places = np.r_[self.points, places]
        apart = places + np.r_[self._shifts, self._shifts[ends[owners, 0]]]
        return _core.SolidGeodesics(
            places,
            mesh.cells,
            mesh.neighbours,
            incidences,
            np.r_[links, links[:, ::-1]],
            apart,
            spatial_order(apart),
        )


def _steiner_points(points: Floats, ends: Indices, spacing: float) -> tuple[Indices, Floats]:
    """Bisect edges to a spacing. Return each new point's edge and place, in order along them."""
    tree = KDTree(points)
    starts = points[ends[:, 0]]
    steps = points[ends[:, 1]] - starts
    lengths = np.linalg.norm(steps, axis=1)
    # The pieces that are left to look at, by their edge and the fraction at their middle.
    edges = np.arange(len(ends))
    middles = np.full(len(ends), 0.5)
    owners = edges[:0]
    fractions = middles[:0]
    for width in 0.5 ** np.arange(MAX_BISECTIONS):
        check_size("Steiner points", len(owners) + len(edges), BYTES_PER_STEINER_POINT)
        distances, nearest = tree.query(starts[edges] + middles[:, None] * steps[edges], k=3)
        is_end = (nearest[:, :, None] == ends[edges, None]).any(axis=2)
        is_long = width * lengths[edges] > spacing * np.where(is_end, np.inf, distances).min(axis=1)
        owners = np.r_[owners, edges[is_long]]
        fractions = np.r_[fractions, middles[is_long]]
        edges = edges[is_long].repeat(2)
        middles = np.add.outer(middles[is_long], [-width / 4, width / 4]).ravel()
    order = np.lexsort([fractions, owners])
    owners = owners[order]
    return owners, starts[owners] + fractions[order, None] * steps[owners]


def _linear_elements(mesh: TetrahedralMesh, labels: Indices) -> Elements:
    """Return the elements. A sliver is thickened along its short singular vectors."""
    arms = mesh.points[mesh.cells[:, 1:]] - mesh.points[mesh.cells[:, :1]]
    # The determinant is the product of the singular values, none of which is over the norm.
    is_thin = abs(np.linalg.det(arms)) < LEAST_HEIGHT * np.linalg.norm(arms, axis=(1, 2)) ** 3
    left, values, right = np.linalg.svd(arms[is_thin])
    arms[is_thin] = left * np.maximum(values, LEAST_HEIGHT * values[:, :1])[:, None] @ right
    slopes = np.linalg.inv(arms).T
    volumes = abs(np.linalg.det(arms)) / math.factorial(3)
    return Elements(mesh.cells.T, np.r_[-slopes.sum(axis=0)[None], slopes], volumes, labels)
