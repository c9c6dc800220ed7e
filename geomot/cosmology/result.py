"""The result of `reconstruct`."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, frozen
from geomot._base.immutable import Immutable
from geomot._base.validation import as_number, as_points, as_shape
from geomot._engine import Frame
from geomot.cosmology.initial import InitialConditions, default_smoothing
from geomot.cosmology.linear import Flow, moved_within
from geomot.cosmology.model import Model
from geomot.semidiscrete import Transport


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Immutable):
    """Where today's matter came from. All positions and displacements are in real space.

    Attributes
    ----------
    transport : Transport
        From the early universe to the tracers, which are its first rows, and to any dust. Its cells
        are their Lagrangian patches.
    squeeze : ndarray, shape (3,)
        What coordinates were multiplied by for `transport`. It is 1, except along the line of sight
        of unbiased tracers in redshift space.
    frame : Frame
        The periodic box, or the box round the survey. It reaches from ``frame.origin`` to
        ``frame.corner``.
    smoothing : float
        The radius of the Gaussian that `shift` uses on the way back.
    """

    transport: Transport
    squeeze: Floats
    frame: Frame
    smoothing: float
    _model: Model

    @classmethod
    def of(cls, plan: Transport, model: Model, smoothing: float | None) -> Self:
        """Interpret a transport by its model.

        :meta private:
        """
        return cls(
            transport=plan,
            squeeze=model.squeeze,
            frame=model.frame,
            smoothing=default_smoothing(model) if smoothing is None else smoothing,
            _model=model,
        )

    @cached_property
    def initial_positions(self) -> Floats:
        """The centroid of each tracer's Lagrangian patch, inside the box."""
        centroids = self._initial.centroids[: self._model.count]
        return frozen(self.frame.wrap(centroids / self.squeeze))

    @cached_property
    def displacements(self) -> Floats:
        """The vector from each tracer's initial position to its present one."""
        count = self._model.count
        from_site = (self._model.points - self.transport.points[:count]) / self.squeeze
        return frozen(self._initial.displacements[:count] + from_site)

    @property
    def cost(self) -> float:
        """The mean squared distance that matter moved, dust included. See `Transport.cost`."""
        return self.transport.cost

    @property
    def spacing(self) -> float:
        """The mean distance between tracers, which is a good voxel size for `linear_density`."""
        return self._model.spacing

    def positions_at(self, growth: float) -> Floats:
        """Return the tracers as they were at an earlier time, on straight paths.

        Parameters
        ----------
        growth : float
            The linear growth factor then, over today's. With 1, the result is today's catalogue
            without its redshift distortions.

        Returns
        -------
        ndarray, shape (n, 3)
        """
        fraction = as_number("growth", growth, or_zero=True)
        return self.frame.wrap(self.initial_positions + fraction * self.displacements)

    def shift(self, points: ArrayLike, growth: float = 1.0) -> Floats:
        """Move any points with the matter, back from today or forward from the start.

        ``shift(data, -1)`` and ``shift(randoms, -1)`` are the catalogues for a pair counter.

        Parameters
        ----------
        points : array_like, shape (m, 3)
            Those that lie outside the box round a survey stay where they are.
        growth : float
            If it is negative, the points are observed positions. They lose their redshift
            distortion, and then go back by this fraction of the smoothed displacement of the matter
            that is there today. If it is positive, they are initial positions, and go forward by
            this fraction of the displacement of the patch that they lie in.

        Returns
        -------
        ndarray, shape (m, 3)
            The moved points, wrapped into a periodic box.

        Examples
        --------
        >>> import geomot as gm
        >>> today = gm.cosmology.zeldovich_mock(16, boxsize=200).positions
        >>> back = gm.cosmology.reconstruct(today, boxsize=200).shift(today, -1)
        >>> before = gm.cosmology.density_contrast(today, boxsize=200, n=4)
        >>> after = gm.cosmology.density_contrast(back, boxsize=200, n=4)
        >>> bool(after.std() < 0.3 * before.std())
        True
        """
        places = as_points("points", points, 3)
        fraction = as_number("growth", growth, above=-np.inf)
        with self._threads():
            if fraction < 0:
                return moved_within(self.frame, places, lambda seen: self._back(seen, -fraction))
            return moved_within(self.frame, places, lambda start: self._forward(start, fraction))

    def smoothed(self, smoothing: float) -> Self:
        """Return this reconstruction with another smoothing for `shift`, without a new solve.

        Parameters
        ----------
        smoothing : float
            The radius of the Gaussian. In a sparse catalogue, about 0.7 of `spacing` gives the
            sharpest acoustic peak.

        Returns
        -------
        Reconstruction
        """
        other = replace(self, smoothing=as_number("smoothing", smoothing, or_zero=True))
        other._set(_initial=self._initial)
        return other

    def linear_density(self, n: Any) -> Floats:
        """Return the initial density contrast of matter, grown linearly to today.

        It is the convergence of the displacements, corrected to second order in Lagrangian
        perturbation theory. The modes that the voxels can hold come with no window.

        Parameters
        ----------
        n : int, or three
            The number of voxels along each side of `frame`.

        Returns
        -------
        ndarray, shape (n, n, n)
            Element ``[i, j, k]`` is centred at ``((i, j, k) + 0.5) / n`` of the frame. It is zero
            outside a survey.

        References
        ----------
        F. R. Bouchet, S. Colombi, E. Hivon and R. Juszkiewicz, "Perturbative Lagrangian approach to
        gravitational instability", Astronomy and Astrophysics 296 (1995).
        """
        shape = as_shape(n, 3, bytes_each=50)
        with self._threads():
            return self._initial.linear_density(shape)

    def _threads(self) -> AbstractContextManager[None]:
        return self.transport.cells._threads()

    @cached_property
    def _initial(self) -> InitialConditions:
        return InitialConditions(self.transport, self._model)

    @cached_property
    def _flow(self) -> Flow:
        return self._initial.flow(self.smoothing)

    def _back(self, seen: Floats, fraction: float) -> Floats:
        if distortion := self._model.distortion:
            seen = distortion.undo(seen, 0.0)
        return self._flow.undo(seen, fraction)

    def _forward(self, starts: Floats, fraction: float) -> Floats:
        owners = self.transport.cells.locate(starts * self.squeeze)
        moves = np.where(owners[:, None] >= 0, self._initial.displacements[owners], 0.0)
        return starts + fraction * moves

    def __repr__(self) -> str:
        return f"Reconstruction({self._model.count:,} particles, cost={self.cost:.6g})"
