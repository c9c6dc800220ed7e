"""The base of all domains, and the way from a domain to its engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Bools, Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import Seed, as_count, as_generator, as_number, as_points
from geomot._engine import Backend, Density, Engine, Frame
from geomot._engine.engine import VolumeEngine
from geomot._engine.line import LineEngine

BYTES_PER_SAMPLE = 300


class Domain(Immutable, ABC):
    """A shape with a density on it. A subclass is a frozen dataclass, whose fields are pickled."""

    @property
    def mass(self) -> float:
        """The integral of the density."""
        return self._density.mass

    @property
    def dim(self) -> int:
        """The number of coordinates of a point."""
        return self._density.frame.dim

    @property
    def rank(self) -> int:
        """The dimension of the domain itself, which is 2 for a surface in space."""
        return self._make_engine(Backend()).rank

    def contains(self, points: ArrayLike) -> Bools:
        """Say which points lie in the domain. On a surface in space, all that are near it do.

        Parameters
        ----------
        points : array_like, shape (n, d)

        Returns
        -------
        ndarray of bool, shape (n,)
        """
        if not np.size(points):
            return np.zeros(0, dtype=bool)
        density = self._density
        return density.contains(density.frame.wrap(as_points("points", points, self.dim)))

    def sample(self, count: int, rng: Seed = None, *, power: float = 1.0) -> Floats:
        """Draw points from the density to a power. Their order is not random.

        Parameters
        ----------
        count : int
        rng : int or numpy.random.Generator, optional
            By default the seed is fixed.
        power : float

        Returns
        -------
        ndarray, shape (count, d)
        """
        check_size("count", as_count("count", count), BYTES_PER_SAMPLE)
        return self._density.sample(count, as_generator(rng), as_number("power", power, at_most=10))

    @abstractmethod
    def _make_density(self) -> Density:
        """Return the domain in the form that an engine takes."""

    def _make_engine(self, backend: Backend) -> Engine:
        """Return the engine that cuts its cells."""
        if self.dim == 1:
            return LineEngine(self._density, backend)
        return VolumeEngine(self._density, backend)

    @cached_property
    def _density(self) -> Density:
        return self._make_density()


def engine_for(domain: Domain, backend: Backend | None = None) -> Engine:
    """Return the engine of a domain, by default on the threads of this process."""
    return domain._make_engine(backend or Backend())


def density_of(domain: Domain) -> Density:
    """Return the density of a domain, which is built once."""
    return domain._density


def frame_of(domain: Domain) -> Frame:
    """Return the box or torus that holds a domain."""
    return domain._density.frame
