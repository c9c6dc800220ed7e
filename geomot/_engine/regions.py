"""A density that is constant on each of some polygons."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Bools, Floats, Indices
from geomot._engine.frame import Frame
from geomot._engine.sampling import sample_simplices
from geomot._engine.walls import WalledDensity, Walls
from geomot._mesh.polygons import ring_edges, triangulate
from geomot._mesh.simplices import cancel
from geomot._mesh.welding import weld


class PolygonDensity(WalledDensity):
    """Valid polygons with a mass each, which add up, or else their union at density 1."""

    allows_caps = True

    def __init__(self, polygons: NDArray[Any], masses: Floats | None, frame: Frame) -> None:
        self.frame = frame
        self._polygons = polygons
        if masses is None:
            self._layers = np.array([self.outline])
            densities = np.ones(1)
            self.mass = float(self.outline.area)
        else:
            self._layers = polygons[masses > 0]
            densities = masses[masses > 0] / shapely.area(self._layers)
            self.mass = float(masses.sum())
        self.unit = float(densities.max())
        self.max_layers = len(densities)
        self._densities = densities / self.unit

    @cached_property
    def outline(self) -> Any:
        polygons = self._polygons
        union = polygons[0] if len(polygons) == 1 else shapely.union_all(polygons)
        shapely.prepare(union)
        return union

    @property
    def walls(self) -> Walls:
        # The outline carries "inside", and each layer its density.
        jumps = np.r_[[[1, 0]], np.c_[np.zeros(len(self._layers)), self._densities]]
        points, starts, sources = ring_edges(np.array([self.outline, *self._layers]))
        vertices, numbers = weld(points)
        return Walls(vertices, *cancel(numbers[np.c_[starts, starts + 1]], jumps[sources]))

    def contains(self, points: Floats) -> Bools:
        return shapely.intersects_xy(self.outline, points)

    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        corners, sources = self._triangles
        return sample_simplices(
            corners, self._densities[sources, None] ** power * np.ones(3), count, rng
        )

    @cached_property
    def _triangles(self) -> tuple[Floats, Indices]:
        return triangulate(self._layers)
