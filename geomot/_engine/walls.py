"""Densities that oriented segments or triangles enclose."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._base.resources import thread_count
from geomot._engine.density import Density
from geomot._engine.frame import Frame
from geomot._engine.sampling import sample_enclosure
from geomot._mesh.simplices import cancel, enclose, enclosed_volumes


class Walls(NamedTuple):
    """Oriented faces, with what "inside" and the density drop by along the normal of each."""

    vertices: Floats
    faces: Indices
    jumps: Floats

    def outward(self) -> tuple[Floats, Indices]:
        """Return the faces between inside and outside, each as often as "inside" drops by."""
        drops = self.jumps[:, 0]
        faces = np.where(drops[:, None] > 0, self.faces, self.faces[:, ::-1])
        return self.vertices, faces.repeat(abs(drops).astype(int), axis=0)


class WalledDensity(Density):
    """A density whose support has walls, so that a point is placed by casting a ray."""

    reuses_unit_moments = True

    @property
    @abstractmethod
    def walls(self) -> Walls:
        """Where the support ends, or a constant density jumps."""

    @property
    @abstractmethod
    def outline(self) -> Any:
        """The support, to which exported cells are cut."""

    @cached_property
    def enclosure(self) -> _core.Enclosure2:
        """The kernel for the walls."""
        return enclose(*self.walls)

    @property
    def integrator(self) -> _core.Integrator:
        return self.enclosure

    def contains(self, points: Floats) -> Bools:
        return self.enclosure.values_at(points, thread_count())[:, 0] > 0.5

    def contains_rows(self, starts: Floats, axis: int, step: float, length: int) -> Bools:
        """Do `contains` for rows of `length` points that lie `step` apart along an axis."""
        firsts = _core.run_starts(self.enclosure, starts, axis, step, length)
        rows, places = np.divmod(firsts, length)
        points = starts.take(rows, axis=0)
        points[:, axis] += places * step
        runs = np.diff(firsts, append=len(starts) * length)
        return self.contains(points).repeat(runs).reshape(-1, length)

    def has_mass(self, points: Floats) -> Bools:
        return self.enclosure.values_at(points, thread_count())[:, 1] > 0


class ShellDensity(WalledDensity):
    """Density 1 inside triangles that wind once round it."""

    def __init__(self, vertices: Floats, faces: Indices, frame: Frame) -> None:
        self.vertices = vertices
        self.faces = faces
        self.frame = frame
        self.mass = float(enclosed_volumes(vertices, faces).sum())

    @property
    def walls(self) -> Walls:
        return Walls(self.vertices, self.faces, np.ones((len(self.faces), 2)))

    @cached_property
    def outline(self) -> tuple[Floats, Indices]:
        # The two copies of a wall between bodies that touch cancel.
        return Walls(self.vertices, *cancel(self.faces, self.walls.jumps)).outward()

    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        return sample_enclosure(self.enclosure, self.mass, count, rng)
