"""The box or torus around a domain, in which sites compete."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot.arrays import Bools, Floats, Indices
from geomot.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Frame(Immutable):
    """The parallelepiped that the rows of `edges` span from `origin`.

    Its sides are walls or repeat. Only a frame that repeats on every axis may be skewed.
    """

    origin: Floats
    corner: Floats  # Opposite the origin.
    edges: Floats
    periodic: Bools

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
        half_widths = np.full(self.dim, 0.51 * lengths.sum()) if self.is_skewed else 0.75 * lengths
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
        """Return the nearest point between the walls to each point."""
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
            return points - self.combine_edges(
                np.floor(self.count_edges(points - self.origin) + 1e-13)
            )
        wrapped = points
        for axis in np.flatnonzero(self.periodic):
            origin, side = self.origin[axis], self.edges[axis, axis]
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

    def locate(
        self, sites: Floats, levels: Floats, x: Floats, workers: int
    ) -> tuple[Indices, Floats]:
        """Return the site of least power at each point, and the place of its nearest image.

        Sites and points must be wrapped. A level of minus infinity leaves a site out.
        """
        if self.dim == 1:
            order, cuts = self.cut_line(sites, levels)
            offsets = x - self.origin
            shifts = np.floor((offsets - cuts[0]) / self.volume) * self.periodic
            alive = np.flatnonzero(np.diff(cuts) > 0)
            places = (offsets - shifts * self.volume)[:, 0]
            nearest = order[alive[np.searchsorted(cuts[alive[1:]], places)]]
        else:
            nearest, shifts = self.core.locate(sites, levels, x, workers)
        images = sites.take(nearest, axis=0)
        return nearest, images + self.combine_edges(shifts) if self.periodic.any() else images

    def bisect_line(self, x: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """Return where each of ascending sites ties with the next, and how far that one is.

        Places are relative to the origin. On a circle, the first site follows the last.
        """
        anchors = self.anchors(x[:, None])[:, 0]
        gaps, steps = (np.diff(v, append=v[0]) for v in (x, anchors))
        gaps[-1] += self.volume
        steps[-1] += self.volume
        count = len(x) - (not self.periodic[0])
        offsets = steps * (steps + 2 * np.roll(x - anchors, -1)) + levels - np.roll(levels, -1)
        return (anchors - self.origin)[:count] + offsets[:count] / (2 * gaps[:count]), gaps[:count]

    def cut_line(self, sites: Floats, levels: Floats) -> tuple[Indices, Floats]:
        """Return the sites that are present from left to right, and the ends of their cells.

        Where ties come in the wrong order, isotonic regression pools them into the true one.
        """
        from scipy.optimize import isotonic_regression

        present = np.flatnonzero(levels > -np.inf)
        order = present[np.argsort(sites[present, 0])]
        ties, gaps = self.bisect_line(sites[order, 0], levels[order])
        length, count = self.volume, len(order)
        if self.periodic[0]:
            thrice = np.r_[ties - length, ties, ties + length]
            return order, isotonic_regression(thrice, weights=np.tile(gaps, 3)).x[
                count - 1 : 2 * count
            ]
        inner = isotonic_regression(ties, weights=gaps).x if count > 1 else ties
        return order, np.r_[0, np.clip(inner, 0, length), length]

    def combine_edges(self, counts: NDArray[Any]) -> Floats:
        """Return the vectors that have the given coordinates in units of the edges."""
        return _transform(counts, self.edges)

    def count_edges(self, vectors: Floats) -> Floats:
        """Return the coordinates of vectors in units of the edges."""
        return _transform(vectors, self.duals.T)


def spatial_order(points: Floats, workers: int) -> Indices:
    """Return an order in which aligned runs of points are the nodes of a k-d tree."""
    return np.argsort(points[:, 0]) if points.shape[1] == 1 else _core.kd_order(points, workers)


def _transform(rows: NDArray[Any], matrix: Floats) -> Floats:
    """Return ``rows @ matrix`` without BLAS, whose threads would compete with the kernels' own."""
    result: Floats = rows * matrix.diagonal()
    for k, j in np.argwhere(matrix - np.diag(matrix.diagonal())):
        result[:, j] += rows[:, k] * matrix[k, j]
    return result
