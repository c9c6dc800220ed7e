"""A density that is constant on each of some polygons."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._engine.frame import Frame
from geomot._engine.sampling import sample_enclosure, sample_simplices, stratified_choice
from geomot._engine.walls import WalledDensity, Walls
from geomot._mesh.polygons import ring_edges, triangulate
from geomot._mesh.simplices import cancel, enclose
from geomot._mesh.welding import weld

# A polygon with more vertices takes longer to triangulate than to sample within its walls,
MANY_VERTICES = 200
# unless its mean edge is this many times its mean width, so that boxes are slow to close in on it.
HAIRLINE = 100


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
        densities = self._densities**power
        areas = shapely.area(self._layers)
        intricate = list(self._enclosures)
        masses = densities * areas
        totals = np.cumsum(np.r_[masses[intricate], np.delete(masses, intricate).sum()])
        *counts, rest = np.bincount(stratified_choice(totals, count, rng), minlength=len(totals))
        found = [
            sample_enclosure(self._enclosures[row], areas[row], share, rng)
            for row, share in zip(intricate, counts, strict=True)
            if share
        ]
        if rest:
            corners, sources = self._triangles
            found.append(
                sample_simplices(corners, densities[sources, None] * np.ones(3), rest, rng)
            )
        return np.concatenate(found)

    @cached_property
    def _enclosures(self) -> dict[int, _core.Enclosure2]:
        """The walls of each layer that is not worth triangulating, by its row."""
        sizes = shapely.get_num_coordinates(self._layers)
        is_wide = shapely.length(self._layers) ** 2 < HAIRLINE * sizes * shapely.area(self._layers)
        found = {}
        for row in np.flatnonzero((sizes > MANY_VERTICES) & is_wide).tolist():
            points, starts, _ = ring_edges(self._layers[[row]])
            found[row] = enclose(points, np.c_[starts, starts + 1], np.ones((len(starts), 2)))
        return found

    @cached_property
    def _triangles(self) -> tuple[Floats, Indices]:
        """The triangles of the other layers, and the row of each one's layer."""
        rows = np.delete(np.arange(len(self._layers)), list(self._enclosures))
        corners, sources = triangulate(self._layers[rows])
        return corners, rows[sources]
