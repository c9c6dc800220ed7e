"""What an engine needs to know of a domain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats
from geomot._engine.frame import Frame
from geomot._engine.sampling import stratified_choice


class Density(ABC):
    """A measure within a frame. Points that are passed to it must be wrapped into the frame."""

    frame: Frame
    mass: float  # It must be exactly what the integrator gives for the whole frame.
    # The highest density. It counts as 1 in the kernels, which keeps their sums in range.
    unit = 1.0
    # A bound on how many of its pieces lie over one place, where their densities add up.
    max_layers = 1
    is_uniform = False  # Whether it is 1 all over the frame.
    # Whether its integrator takes the moments of most cells from those at unit density.
    reuses_unit_moments = False
    allows_caps = False  # Whether its cells can be capped by discs or balls.

    @property
    def has_blanks(self) -> bool:
        """Whether it may be zero in some part of the frame."""
        return not self.is_uniform

    @property
    def window(self) -> Frame:
        """The frame in the periods that the user gave."""
        return self.frame

    @property
    def outline(self) -> Any:
        """What it fills of its frame, or None if all: a shapely geometry, or a closed mesh."""
        return None

    @property
    @abstractmethod
    def integrator(self) -> _core.Integrator:
        """The kernel that integrates it over convex cells."""

    def contains(self, points: Floats) -> Bools:
        """Say which points lie in the domain."""
        return self.frame.contains(points)

    def has_mass(self, points: Floats) -> Bools:
        """Say at which points the density is known to be positive."""
        return self.contains(points)

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        """Draw points from the density to a power. Their order is not random."""

    def profile(self) -> Floats:
        """On a line, which needs no integrator, return the density on equal pixels in its unit."""
        raise NotImplementedError

    def face_centroids(self) -> Floats | None:
        """Return the centroid of each face, if the domain is a surface."""
        return None


class UniformDensity(Density):
    """Density 1 all over a frame."""

    is_uniform = True

    def __init__(self, frame: Frame, window: Frame | None = None) -> None:
        self.frame = frame
        self.mass = frame.volume
        self.allows_caps = frame.dim > 1
        self._window = window or frame

    @property
    def window(self) -> Frame:
        return self._window

    @property
    def integrator(self) -> _core.Integrator:
        return _core.Uniform2() if self.frame.dim == 2 else _core.Uniform3()

    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        return self.frame.sample(count, rng)

    def profile(self) -> Floats:
        return np.ones(1)


class PixelDensity(Density):
    """A density that is constant on each of the equal pixels or voxels that fill a frame."""

    def __init__(self, frame: Frame, values: Floats) -> None:
        self.frame = frame
        self.unit = float(values.max())
        self.values = values / self.unit
        self.mass = float(self.values.mean()) * self.unit * frame.volume
        self.allows_caps = frame.dim == 2

    @cached_property
    def has_blanks(self) -> bool:
        return not self.values.all()

    @cached_property
    def integrator(self) -> _core.Integrator:
        kind = _core.Grid2 if self.frame.dim == 2 else _core.Grid3
        return kind(self.values, self.frame.origin, self.frame.corner)

    def has_mass(self, points: Floats) -> Bools:
        shape = np.array(self.values.shape)
        pixels = np.clip(self.frame.count_edges(points - self.frame.origin) * shape, 0, shape - 1)
        return self.contains(points) & (self.values[tuple(pixels.astype(int).T)] > 0)

    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        cumulative = self._cumulative if power == 1 else np.cumsum(self.values**power)
        chosen = stratified_choice(cumulative, count, rng)
        pixels = np.stack(np.unravel_index(chosen, self.values.shape))
        places = (pixels.T + rng.random((count, self.frame.dim))) / self.values.shape
        return self.frame.origin + self.frame.combine_edges(places)

    def profile(self) -> Floats:
        return self.values

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.values)
