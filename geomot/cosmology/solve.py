"""From a catalogue to the transport problem that undoes its clustering."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.monitoring import Callback, Iteration, as_callback
from geomot._base.resources import honours_workers
from geomot._base.validation import as_count, as_number, as_points, as_shares
from geomot.cosmology.checkpoints import Checkpoint
from geomot.cosmology.fields import periodic_box
from geomot.cosmology.result import Reconstruction
from geomot.domains import Box, Grid, Solid, frame_of
from geomot.errors import ConvergenceError
from geomot.semidiscrete import transport


@honours_workers
def reconstruct(
    positions: ArrayLike,
    masses: ArrayLike | None = None,
    *,
    boxsize: ArrayLike | None = None,
    domain: Box | Grid | Solid | None = None,
    fill: float = 1.0,
    tol: float = 1e-3,
    growth_rate: float = 0.0,
    line_of_sight: int = 2,
    checkpoint: str | os.PathLike[str] | None = None,
    max_iter: int | None = None,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Reconstruction:
    """Find where each particle's matter lay when the universe was uniform.

    Parameters
    ----------
    positions : array_like, shape (n, 3)
        They may repeat, and lie on or past the edge of the box.
    masses : array_like, shape (n,), optional
        In any unit; equal by default.
    boxsize : float, or three
        The sides of a periodic box with a corner at the origin.
    domain : Solid, Grid or Box
        In place of `boxsize`, a survey volume. A density on it is the selection function.
    fill : float
        The fraction of all matter that the particles hold. The rest is dust. It needs a box.
    tol : float
        The largest relative error in the mass of a patch.
    growth_rate : float
        For positions in redshift space, ``f = d ln D / d ln a``.
    line_of_sight : int
        The axis of the redshift distortion.
    checkpoint : path, optional
        Written after each Newton step. If it exists, the solve resumes from it.
    max_iter, workers, callback, progress
        As for `transport`.

    Returns
    -------
    Reconstruction

    Raises
    ------
    ConvergenceError
        If `tol` is missed.
    ValueError
        If `checkpoint` is another kind of file, or belongs to other input. It is left as it is.

    References
    ----------
    Y. Brenier and others, "Reconstruction of the early Universe as a convex optimization problem",
    Monthly Notices of the Royal Astronomical Society 346 (2003).

    B. Lévy, R. Mohayaee and S. von Hausegger, "A fast semidiscrete optimal transport algorithm for
    a unique reconstruction of the early Universe", the same journal, 506 (2021).

    Examples
    --------
    >>> import geomot as gm
    >>> past = gm.cosmology.reconstruct([[4, 5, 5], [6, 5, 5]], boxsize=10)
    >>> past.initial_positions[:, 0].round(2)
    array([2.5, 7.5])
    """
    if (boxsize is None) == (domain is None):
        raise ValueError("give either boxsize, for a periodic box, or domain, for a survey volume")
    volume = domain if boxsize is None else periodic_box(boxsize)
    if not isinstance(volume, Box | Grid | Solid) or volume.dim != 3:
        raise TypeError(f"domain is {volume!r}; it must be a Solid, a 3D Grid or a 3D Box")
    if as_count("line_of_sight", line_of_sight, least=0) > 2:
        raise ValueError(f"line_of_sight is {line_of_sight}; it must be 0, 1 or 2")
    # Redshifts stretch displacements by 1 + f along one axis. After this change of coordinates
    # they are a gradient again, which is what optimal transport finds.
    squeeze = np.ones(3)
    squeeze[line_of_sight] = (1 + as_number("growth_rate", growth_rate, or_zero=True)) ** -0.5
    points = as_points("positions", positions, 3) * squeeze
    shares = as_shares(masses, len(points), "masses")
    squeezed, numbers = _scaled(volume, squeeze)
    fill = as_number("fill", fill, at_most=1)
    store = None if checkpoint is None else Checkpoint(checkpoint, points, shares, fill, *numbers)

    callback = as_callback(callback)

    def after_step(step: Iteration) -> None:
        if store:
            store.save(step.weights)
        if callback:
            callback(step)

    try:
        plan = transport(
            squeezed,
            points,
            None if masses is None else shares,
            fill=fill,
            tol=tol,
            max_iter=max_iter,
            init=store.load() if store else None,
            callback=after_step if store else callback,
            progress=progress,
        )
    except ConvergenceError as error:
        error.result = Reconstruction(error.result, squeeze, frame_of(volume))
        raise
    return Reconstruction(plan, squeeze, frame_of(volume))


def _scaled(volume: Box | Grid | Solid, factors: Floats) -> tuple[Any, list[Any]]:
    """Return a domain that is stretched along the axes, and the arrays that define it."""
    if isinstance(volume, Box):
        box = Box(volume.lower * factors, volume.upper * factors, periodic=list(volume.periodic))
        return box, [box.lower, box.upper, box.periodic]
    if isinstance(volume, Grid):
        box, numbers = _scaled(volume.box, factors)
        return Grid(volume.values, box), [volume.values, *numbers]
    solid = volume.stretched(factors)
    densities = [] if solid.corner_densities is None else [solid.corner_densities]
    return solid, [solid.vertices, solid.faces, *densities]
