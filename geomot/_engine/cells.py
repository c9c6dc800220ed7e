"""Laguerre cells as the solvers see them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count


class Moments(Protocol):
    """Integrals over each cell. Centroids and costs are empty unless they were asked for."""

    masses: Floats
    centroids: Floats  # Flat.
    costs: Floats


class Contacts(NamedTuple):
    """Each facet between two cells, once."""

    pairs: Indices  # The two sites.
    shifts: Indices  # Of the second, in periods.
    sizes: Floats
    distances: Floats


class Cells(ABC):
    """The cells of distinct sites in a frame, and a density's integrals over them, in its unit."""

    @property
    @abstractmethod
    def moments(self) -> Moments:
        """The integrals of the density."""

    @property
    @abstractmethod
    def frame_volumes(self) -> Floats:
        """The volume of each cell, inside the domain or not."""

    @property
    def volumes(self) -> Floats:
        """The volume of each cell inside the domain."""
        return self.frame_volumes

    @abstractmethod
    def contacts(self) -> Contacts:
        """List the facets that are more than rounding."""

    @abstractmethod
    def conductances(self, scale: float, *, exact: bool) -> tuple[Any, Any, Any]:
        """Return compressed rows of each facet's mass over twice its sites' distance, scaled.

        They are in single precision, unless they must be `exact`.
        """

    @property
    def kernel(self) -> _core.Diagram:
        """The convex cells in the frame, from which outlines are made in 2D and 3D."""
        raise NotImplementedError

    def realignment(self, sites: Floats, potentials: Floats, scale: float) -> tuple[Any, Floats]:
        """In 2D and 3D, predict `conductances` for moved sites, and each cell's loss of mass."""
        raise NotImplementedError

    def rim_masses(self) -> Floats:
        """Return the mass on the sphere that caps each cell."""
        raise NotImplementedError

    def without_empty(self, potentials: Floats) -> Floats:
        """Return potentials that leave the sites of empty cells out of a search."""
        return np.where(self.frame_volumes > 0, potentials, -np.inf)


@dataclass(frozen=True, eq=False)
class KernelCells(Cells):
    """Cells in 2D or 3D, as the C++ kernels return them."""

    diagram: _core.Diagram
    integrals: _core.DensityIntegrals | None  # None if the density is 1 all over the frame.

    @property
    def moments(self) -> Moments:
        return self.diagram.integrals if self.integrals is None else self.integrals.cells

    @property
    def frame_volumes(self) -> Floats:
        return self.diagram.integrals.masses

    @property
    def volumes(self) -> Floats:
        if self.integrals is None or self.integrals.volumes.size == 0:
            return self.frame_volumes
        return self.integrals.volumes

    def contacts(self) -> Contacts:
        return Contacts(*self.diagram.contacts(self.integrals))

    def conductances(self, scale: float, *, exact: bool) -> tuple[Any, Any, Any]:
        kernel = self.diagram.exact_conductances if exact else self.diagram.conductances
        return kernel(self.integrals, scale, thread_count())

    @property
    def kernel(self) -> _core.Diagram:
        return self.diagram

    def realignment(self, sites: Floats, potentials: Floats, scale: float) -> tuple[Any, Floats]:
        return self.diagram.realignment(self.integrals, sites, potentials, scale, thread_count())

    def rim_masses(self) -> Floats:
        assert self.integrals is not None
        return self.integrals.rim_masses
