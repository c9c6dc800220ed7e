"""Training pairs for flow matching (Lipman and others, 2023)."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import honours_workers
from geomot._base.validation import Seed, as_choice, as_generator, as_number
from geomot.discrete.clouds import as_cloud
from geomot.discrete.plans import solve
from geomot.discrete.stochastic import SampledTransport


class Batch(NamedTuple):
    """A model of `times` and `points` is fitted to `velocities`. `targets` are rows of the data."""

    times: Floats
    points: Floats
    velocities: Floats
    targets: Indices


@honours_workers
def flow_matching_batch(
    noise: ArrayLike,
    data: ArrayLike | SampledTransport,
    *,
    pairing: str = "minibatch",
    sigma: float = 0.0,
    rng: Seed = None,
    workers: int | None = None,
) -> Batch:
    """Pair each row of noise with a data point, and take a random time on the line between them.

    Parameters
    ----------
    noise : array_like, shape (n, d)
    data : array_like of shape (m, d), or SampledTransport
        The result of `from_sampler` gives the semi-discrete pairing, whatever `pairing` is.
    pairing : {"minibatch", "independent"}
        By the exact plan between the noise and as many data points, or at random.
    sigma : float
        The part of the noise that is left at time 1.
    rng : int or Generator, optional
        By default the seed follows from the noise, so a script repeats and its batches differ.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Batch

    References
    ----------
    Lipman, Chen, Ben-Hamu, Nickel and Le (2023), Flow matching for generative modeling.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.flow_matching_batch([0, 1], [7, 5]).velocities.ravel()
    array([5., 6.])
    """
    starts = as_cloud("noise", noise)
    random = as_generator(zlib.crc32(starts.data) if rng is None else rng)
    shrink = 1 - as_number("sigma", sigma, or_zero=True, at_most=1)
    if isinstance(data, SampledTransport):
        ends = data.points
        targets = data.locate(as_cloud("noise", starts, ends.shape[1]))
    else:
        ends = as_cloud("data", data, starts.shape[1])
        targets = random.choice(len(ends), len(starts), replace=len(ends) < len(starts))
        if as_choice("pairing", pairing, ("minibatch", "independent")) == "minibatch":
            targets = targets[np.ravel(solve(starts, ends[targets]).plan.argmax(axis=1))]
    times = random.random(len(starts))
    velocities = ends[targets] - shrink * starts
    points = starts + times[:, None] * velocities
    return Batch(times=times, points=points, velocities=velocities, targets=targets)
