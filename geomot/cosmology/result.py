"""The result of `reconstruct`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, frozen
from geomot._base.immutable import Immutable
from geomot._base.validation import as_number, as_points, as_shape
from geomot._engine import Frame
from geomot.cosmology.fields import deposit, synthesize, transform, wavenumbers
from geomot.domains import density_of
from geomot.semidiscrete import Transport

# A voxel with less of its volume deposited on it takes the displacement of the cell that it is in.
LEAST_COVER = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Immutable):
    """Where today's matter came from. All positions and displacements are in real space.

    Attributes
    ----------
    transport : Transport
        From the early universe to the particles. Its cells are their Lagrangian patches.
    squeeze : ndarray, shape (3,)
        What coordinates were multiplied by for `transport`: 1, except along a line of sight.
    frame : Frame
        The periodic box, or the box round the survey.
    """

    transport: Transport
    squeeze: Floats
    frame: Frame

    @cached_property
    def _centroids(self) -> Floats:
        """A particle of no mass has no cell, and stays where it is."""
        cells = self.transport.cells
        return np.where(cells.masses[:, None] > 0, cells.centroids, cells.points)

    @cached_property
    def initial_positions(self) -> Floats:
        """The centroid of each particle's patch, inside the box."""
        return frozen(self.frame.wrap(self._centroids / self.squeeze))

    @cached_property
    def displacements(self) -> Floats:
        """From each initial position to the present one."""
        return frozen((self.transport.points - self._centroids) * self.squeeze)

    @property
    def cost(self) -> float:
        """The mean squared distance that matter moved. See `Transport.cost`."""
        return self.transport.cost

    def positions_at(self, growth: float) -> Floats:
        """Return the particles when the growth factor was this fraction of today's.

        Parameters
        ----------
        growth : float

        Returns
        -------
        ndarray, shape (n, 3)
        """
        fraction = as_number("growth", growth, or_zero=True)
        return self.frame.wrap(self.initial_positions + fraction * self.displacements)

    def shift(self, points: ArrayLike, growth: float = 1.0) -> Floats:
        """Move each point by `growth` times the displacement of the patch that it lies in.

        With -1, randoms move back as in standard reconstruction. Points in no patch stay.

        Parameters
        ----------
        points : array_like, shape (m, 3)
        growth : float

        Returns
        -------
        ndarray, shape (m, 3)
        """
        places = as_points("points", points, 3)
        moves = as_number("growth", growth, above=-np.inf) * np.nan_to_num(self._moves(places))
        return self.frame.wrap(places + moves)

    def linear_density(self, n: Any) -> Floats:
        """Return the initial density contrast, grown linearly to today, on `n` voxels a side.

        It is minus the divergence of the displacements. Element ``[i, j, k]`` is centred at
        ``((i, j, k) + 0.5) / n`` of the box. It is zero outside a survey and along its edge.

        Parameters
        ----------
        n : int, or three

        Returns
        -------
        ndarray, shape (n, n, n)
        """
        shape, frame = as_shape(n, 3, bytes_each=150), self.frame
        sides = frame.corner - frame.origin
        covers = self.transport.cells.volumes * (np.prod(shape) / (sides * self.squeeze).prod())
        values = np.c_[covers, covers[:, None] * self.displacements]
        cover, *sums = deposit(frame, shape, self.initial_positions, values)
        field = np.array(sums) / np.maximum(cover, LEAST_COVER)
        if (bare := cover < LEAST_COVER).any():
            field[:, bare] = self._moves(frame.pixel_centres(shape).reshape(*shape, 3)[bare]).T
        if frame.periodic.all():
            slopes = wavenumbers(shape, sides, nyquist=False)
            parts = zip(slopes, np.nan_to_num(field), strict=True)
            return synthesize(sum(-1j * k * transform(part) for k, part in parts), shape)
        if min(shape) < 2:
            raise ValueError(f"n is {n}; a survey needs at least 2 voxels a side")
        places = frame.pixel_centres(shape).reshape(-1, 3) * self.squeeze
        field[:, ~density_of(self.transport.cells.domain).has_mass(places).reshape(shape)] = np.nan
        return np.nan_to_num(
            -sum(np.gradient(field[k], sides[k] / shape[k], axis=k) for k in range(3))
        )

    def _moves(self, places: Floats) -> Floats:
        owners = self.transport.cells.locate(places * self.squeeze)
        return np.where(owners[:, None] >= 0, self.displacements[owners], np.nan)

    def __repr__(self) -> str:
        return f"Reconstruction({len(self.transport.points):,} particles, cost={self.cost:.6g})"
