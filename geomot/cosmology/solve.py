"""Monge-Ampère-Kantorovich reconstruction, from the user's arguments to the result."""

import os

from numpy.typing import ArrayLike

from geomot._base.monitoring import Callback, Iteration, as_callback
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number
from geomot.cosmology.catalogue import Catalogue
from geomot.cosmology.checkpoints import Checkpoint, Progress
from geomot.cosmology.groups import linking_length
from geomot.cosmology.initial import check_fields_fit
from geomot.cosmology.model import defining_numbers, grouped, pose
from geomot.cosmology.result import Reconstruction
from geomot.cosmology.sight import LineOfSight, RedshiftSpace
from geomot.domains import Box, Grid, Solid
from geomot.errors import ConvergenceError
from geomot.semidiscrete import transport
from geomot.semidiscrete.solve import GO_ON, TRY_LBFGS


@honours_workers
def reconstruct(
    positions: ArrayLike,
    masses: ArrayLike | None = None,
    *,
    boxsize: ArrayLike | None = None,
    domain: Box | Grid | Solid | None = None,
    randoms: ArrayLike | None = None,
    random_masses: ArrayLike | None = None,
    bias: float = 1.0,
    smoothing: float | None = None,
    growth_rate: float = 0.0,
    line_of_sight: LineOfSight = 2,
    observer: ArrayLike = (0, 0, 0),
    tol: float = 1e-3,
    checkpoint: str | os.PathLike[str] | None = None,
    max_iter: int | None = None,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Reconstruction:
    """Find where the matter of particles, halos or galaxies lay when the universe was uniform.

    Until streams cross, the map from Lagrangian to Eulerian coordinates is nearly the gradient of a
    convex function. It is then the optimal transport from a uniform density to today's matter.
    Biased tracers hold ``1 / bias`` of that matter. A lattice of dust holds the rest, and fills the
    box round a survey.

    Parameters
    ----------
    positions : array_like, shape (n, 3)
        Comoving positions, as observed. They may repeat, and lie on or past the edge of a box.
    masses : array_like, shape (n,), optional
        Masses or weights, in any unit. They are equal by default.
    boxsize : float, or three
        The sides of a periodic box with a corner at the origin.
    domain : Solid, Grid or Box
        In place of `boxsize`, a survey volume. A density on it is the selection function.
    randoms : array_like, shape (m, 3)
        In place of either, unclustered points that follow the selection function of a survey.
    random_masses : array_like, shape (m,), optional
        The weights of the randoms, in any unit.
    bias : float
        The linear bias of the weighted tracers. It may be under 1.
    smoothing : float, optional
        The radius of the Gaussian that smooths the displacements of `Reconstruction.shift`. The
        default is 0.4 mean spacings of the tracers over `bias`, which favours the small scales of
        the linear field. For the sharpest acoustic peak in a sparse catalogue, take 0.7 spacings.
    growth_rate : float
        For positions in redshift space, ``f = d ln D / d ln a``. It is at most 5.
    line_of_sight : {0, 1, 2, "x", "y", "z", "radial"}
        The axis of the redshift distortions, or the direction from `observer`. The default is the
        z axis, even with `randoms`, so give ``"radial"`` for a survey on the sky.
    observer : array_like, shape (3,)
        Where radial lines of sight meet.
    tol : float
        The largest relative error in the mass of a Lagrangian patch. In a catalogue of 10,000 or
        more, tracers within 0.1 mean spacings of each other may share a patch. Under 1e-3, that
        length shrinks with the square root of `tol`.
    checkpoint : path, optional
        A file that is written after each Newton step. If it exists, the solve resumes from it.
    max_iter, workers, callback, progress
        As for `transport`.

    Returns
    -------
    Reconstruction
        The displacements, from which it gives shifted catalogues and the linear density.

    Raises
    ------
    ConvergenceError
        If `tol` is missed.
    ValueError
        If `checkpoint` is another kind of file, or belongs to other input. It is left as it is.
        Also if the randoms do not match the positions, or these are not in the unit of their box.

    See Also
    --------
    reconstruct_standard : The linear method, for comparison.

    References
    ----------
    Y. Brenier and others, "Reconstruction of the early Universe as a convex optimization problem",
    Monthly Notices of the Royal Astronomical Society 346 (2003).

    B. Lévy, R. Mohayaee and S. von Hausegger, "A fast semidiscrete optimal transport algorithm for
    a unique reconstruction of the early Universe", the same journal, 506 (2021).

    F. Nikakhtar, R. K. Sheth, B. Lévy and R. Mohayaee, "Optimal transport reconstruction of baryon
    acoustic oscillations", Physical Review Letters 129 (2022).

    Examples
    --------
    >>> import geomot as gm
    >>> past = gm.cosmology.reconstruct([[4, 5, 5], [6, 5, 5]], boxsize=10)
    >>> past.initial_positions[:, 0].round(2)
    array([2.5, 7.5])
    """
    catalogue = Catalogue.checked(
        positions,
        masses,
        boxsize=boxsize,
        domain=domain,
        randoms=randoms,
        random_masses=random_masses,
    )
    space = RedshiftSpace.checked(growth_rate, line_of_sight, observer)
    bias = as_number("bias", bias)
    if smoothing is not None:
        smoothing = as_number("smoothing", smoothing, or_zero=True)
    tol = as_number("tol", tol)
    callback = as_callback(callback)
    store = None
    if checkpoint is not None:
        store = Checkpoint(checkpoint, *defining_numbers(catalogue, space, bias))

    problem = pose(catalogue, space, bias)
    del catalogue  # The solve needs the memory of the randoms.
    check_fields_fit(problem.model, len(problem.points))
    linking = linking_length(problem.model.count, problem.model.spacing, tol)
    init = None
    if store and (saved := store.load(len(problem.points))):
        init = saved.weights
        linking = min(linking, saved.linking_length)
    problem = grouped(problem, linking)

    def after_step(step: Iteration) -> None:
        if store:
            store.save(Progress(step.weights, linking))
        if callback:
            callback(step)

    try:
        plan = transport(
            problem.domain,
            problem.points,
            problem.shares,
            tol=tol,
            max_iter=max_iter,
            init=init,
            callback=after_step if store else callback,
            progress=progress,
        )
    except ConvergenceError as error:
        message = str(error).replace(GO_ON, "raise max_iter; with a checkpoint, the solve resumes")
        error.args = (message.replace(TRY_LBFGS, ""),)
        error.result = Reconstruction.of(error.result, problem.model, smoothing)
        raise
    return Reconstruction.of(plan, problem.model, smoothing)
