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
from geomot._engine.sampling import stratified_choice
from geomot._mesh.simplices import cancel, enclose, enclosed_volumes, signed_sizes

# A solid that fills less of its bounding box is not sampled by rejection from the box.
LEAST_FILLED = 0.02
MAX_BATCH = 2**20  # Of trial points.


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
        found = np.empty((0, 3))
        filled = self.mass / self.frame.volume
        while len(found) < count:
            expected = (count - len(found)) / max(filled, LEAST_FILLED)
            batch = min(int(1.2 * expected) + 64, MAX_BATCH)
            if filled < LEAST_FILLED:
                trials = self._sample_chords(batch // 10 + 64, rng)
            else:
                trials = self.frame.sample(batch, rng)
            found = np.r_[found, trials[self.contains(trials)]]
        return found[:count]

    def _sample_chords(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw evenly from rays into the solid, up to twice as far as they stay in it.

        Rays that enter by Lambert's cosine law cover the inside evenly.
        """
        corners = self.vertices[self.faces]
        corners = corners[stratified_choice(np.cumsum(signed_sizes(corners)), 4 * count, rng)]
        entries = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), len(corners)), corners)
        inward = np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])
        directions = _normalized(
            _normalized(inward) + _normalized(rng.standard_normal(inward.shape))
        )

        # Each ray starts just past rounding, and doubles in length until it leaves.
        lengths = np.full(
            len(corners), 1e-13 * (self.frame.diameter + abs(self.frame.origin).max())
        )
        rays = np.arange(len(corners))
        while len(rays):
            rays = rays[self.contains(entries[rays] + lengths[rays, None] * directions[rays])]
            lengths[rays] *= 2
        rays = rng.permutation(stratified_choice(np.cumsum(lengths), count, rng))
        return entries[rays] + (lengths[rays] * rng.random(count))[:, None] * directions[rays]


def _normalized(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
