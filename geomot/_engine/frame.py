"""The box or torus around a domain, in which sites compete."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._base.immutable import Immutable
from geomot._base.resources import thread_count
from geomot._base.validation import LONGEST, refuse_entries

# Beyond this ratio of sides, a thin cell cannot be told from an empty one.
MAX_ASPECT = 1e10
WALL_ROUNDING = 1e-13  # In periods.
# A periodic cell is clipped from a box about its site that reaches a little over half way round:
# this much of each period or, if they are skewed, of the sum of them all.
HALF_WIDTH = 0.75
SKEWED_HALF_WIDTH = 0.51


@dataclass(frozen=True, eq=False)
class Frame(Immutable):
    """The parallelepiped that the rows of `edges` span from `origin`.

    Its sides are walls or repeat. Only a frame that repeats on every axis may be skewed.
    """

    origin: Floats
    corner: Floats  # Opposite the origin.
    edges: Floats
    periodic: Bools

    @classmethod
    def between(cls, lower: Floats, upper: Floats, periodic: Bools | None = None) -> Self:
        """Return the box with these corners, if doubles can resolve cells in it."""
        sides = upper - lower
        refuse_entries("upper", upper, sides <= 0, "it must be above lower")
        least = max(1 / LONGEST, sides.max() / MAX_ASPECT)
        refuse_entries("upper", upper, sides < least, f"each side must be at least {least:g} long")
        repeats = np.zeros(len(sides), dtype=bool) if periodic is None else periodic
        return cls(lower, upper, np.diag(sides), repeats)

    @classmethod
    def around(cls, points: Floats, margin: float = 0.0) -> Self:
        """Return the bounding box, wider on each side by `margin` times its longest side."""
        by_axis = np.ascontiguousarray(points.T)
        lower = by_axis.min(axis=1)
        upper = by_axis.max(axis=1)
        pad = margin * (upper - lower).max()
        return cls.between(lower - pad, upper + pad)

    def equals(self, other: Self) -> bool:
        """Say whether two frames are the same."""
        return self is other or all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("origin", "edges", "periodic")
        )

    @property
    def dim(self) -> int:
        """The number of axes."""
        return len(self.origin)

    @cached_property
    def is_skewed(self) -> bool:
        """Whether the edges differ from the axes."""
        return bool((self.edges != np.diag(abs(self.edges.diagonal()))).any())

    @cached_property
    def volume(self) -> float:
        """Its length, area or volume."""
        skewed = self.is_skewed
        return float(abs(np.linalg.det(self.edges)) if skewed else self.edges.diagonal().prod())

    @cached_property
    def diameter(self) -> float:
        """A length that no two of its points are farther apart than."""
        return float(np.linalg.norm(abs(self.edges).sum(axis=0)))

    @cached_property
    def walls(self) -> tuple[Floats, Floats]:
        """The lower and upper walls, at infinity along periodic axes."""
        return (
            np.where(self.periodic, -np.inf, self.origin),
            np.where(self.periodic, np.inf, self.corner),
        )

    @cached_property
    def duals(self) -> Floats:
        """Rows whose products with a vector count the edges in it."""
        return np.linalg.inv(self.edges).T.astype(float)

    @cached_property
    def core(self) -> _core.Frame2 | _core.Frame3:
        """The same frame for the C++ kernels."""
        lengths = np.linalg.norm(self.edges, axis=1)
        # A cell lies within its site's Voronoi cell in the lattice of periods. For a reduced basis
        # that reaches at most dim / 2 periods, and a neighbour twice as far.
        half_widths = np.full(self.dim, SKEWED_HALF_WIDTH * lengths.sum())
        if not self.is_skewed:
            half_widths = HALF_WIDTH * lengths
        kind = _core.Frame2 if self.dim == 2 else _core.Frame3
        return kind(
            *self.walls,
            self.edges * self.periodic[:, None],
            self.duals,
            self.periodic * (self.dim if self.is_skewed else 1),
            np.where(self.periodic, half_widths, np.inf),
            self.volume,
        )

    def anchors(self, points: Floats) -> Floats:
        """Return the nearest point between the walls to each point: its *anchor*."""
        if self.periodic.all():
            return points
        lower, upper = self.walls
        if lower.max() <= points.min(initial=np.inf) and points.max(initial=-np.inf) <= upper.min():
            return points
        return np.clip(points, lower, upper)

    def wrap(self, points: Floats) -> Floats:
        """Move points by whole periods into the frame. Those inside keep every bit."""
        if not self.periodic.any():
            return points
        if self.is_skewed:
            # A point on a far wall goes to the near one, even if rounding put it just short.
            turns = np.floor(self.count_edges(points - self.origin) + WALL_ROUNDING)
            return points - self.combine_edges(turns)
        wrapped = points
        for axis in np.flatnonzero(self.periodic):
            origin = self.origin[axis]
            side = self.edges[axis, axis]
            offsets = points[:, axis] - origin
            outside = np.flatnonzero((offsets < 0) | (offsets >= side))
            if len(outside):
                wrapped = points.copy() if wrapped is points else wrapped
                moved = origin + offsets[outside] % side
                wrapped[outside, axis] = np.where(moved - origin < side, moved, origin)
        return wrapped

    def shortest(self, vectors: Floats) -> Floats:
        """Take whole periods off vectors, so that a small move across a periodic wall is small."""
        if not self.periodic.any():
            return vectors
        turns = np.rint(self.count_edges(vectors)) * self.periodic
        return vectors - self.combine_edges(turns)

    def contains(self, points: Floats) -> Bools:
        """Say which points lie between the walls."""
        return (self.anchors(points) == points).all(axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw points uniformly."""
        return self.origin + self.combine_edges(rng.random((count, self.dim)))

    def pixel_centres(self, shape: tuple[int, ...]) -> Floats:
        """Return the centres of the pixels that fill it, as rows in C order."""
        centres = np.broadcast_to(self.origin, (*shape, self.dim)).copy()
        for edge, index, count in zip(
            self.edges, np.indices(shape, sparse=True), shape, strict=True
        ):
            centres += ((index + 0.5) / count)[..., None] * edge
        return centres.reshape(-1, self.dim)

    def locate(self, sites: Floats, potentials: Floats, x: Floats) -> tuple[Indices, Floats]:
        """In 2D or 3D, do `Engine.locate`, which needs no density."""
        nearest, shifts = self.core.locate(sites, potentials, x, thread_count())
        return nearest, self.images(sites.take(nearest, axis=0), shifts)

    def images(self, points: Floats, shifts: NDArray[Any]) -> Floats:
        """Return points that are moved by whole periods."""
        return points + self.combine_edges(shifts) if self.periodic.any() else points

    def combine_edges(self, counts: NDArray[Any]) -> Floats:
        """Return the vectors that have the given coordinates in units of the edges."""
        return _transform(counts, self.edges)

    def count_edges(self, vectors: Floats) -> Floats:
        """Return the coordinates of vectors in units of the edges."""
        return _transform(vectors, self.duals.T)


def _transform(rows: NDArray[Any], matrix: Floats) -> Floats:
    """Return ``rows @ matrix`` without BLAS, whose threads would compete with the kernels' own."""
    result: Floats = rows * matrix.diagonal()
    for k, j in np.argwhere(matrix - np.diag(matrix.diagonal())):
        result[:, j] += rows[:, k] * matrix[k, j]
    return result
