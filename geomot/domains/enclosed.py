"""The base of domains that a set of segments or triangles encloses."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

from geomot import _core
from geomot.arrays import Bools, Floats, Indices
from geomot.domains.base import Domain
from geomot.validation import as_workers


class Enclosed(Domain):
    """A domain with walls, across which "inside" and a constant density jump."""

    @property
    @abstractmethod
    def _walls(self) -> tuple[Floats, Indices, Floats]:
        """Vertices, walls, and what "inside" and the density drop by along each wall's normal."""

    @cached_property
    def _enclosure(self) -> _core.Enclosure2:
        return enclose(*self._walls)

    @property
    def _integrator(self) -> _core.Integrator:
        return self._enclosure

    def contains(self, points: Floats) -> Bools:
        """Say which of some points lie in the domain."""
        return self._enclosure.levels_at(points, as_workers(None))[:, 0] > 0.5

    def has_mass(self, points: Floats) -> Bools:
        """Say at which of some points the density is positive."""
        return self._enclosure.levels_at(points, as_workers(None))[:, 1] > 0


def enclose(vertices: Floats, walls: Indices, jumps: Floats) -> _core.Enclosure2:
    """Return the kernel for a set of walls."""
    kind = _core.Enclosure2 if vertices.shape[1] == 2 else _core.Enclosure3
    return kind(vertices[walls], jumps, as_workers(None))
