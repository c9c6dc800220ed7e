"""The two-point correlation function on large scales, from pair counts by FFT."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from geomot._base.arrays import Floats
from geomot._base.resources import check_memory, honours_workers
from geomot._base.validation import as_floats, as_points, as_shares
from geomot._engine import Frame
from geomot.cosmology.mesh import Mesh, periodic_box
from geomot.domains import frame_of

LEAST_PAIRS = 1e-12  # A smaller fraction of all pairs is the rounding of the FFT.
BYTES_PER_VOXEL = 60


class Correlation(NamedTuple):
    """A correlation function in bins of separation.

    Attributes
    ----------
    r : ndarray, shape (m,)
        The mean separation of the pairs of randoms in each bin.
    values : ndarray, shape (m,)
        The monopole ξ(r). Both are NaN in a bin without pairs.
    """

    r: Floats
    values: Floats


@honours_workers
def correlation_function(
    data: ArrayLike,
    randoms: ArrayLike,
    edges: ArrayLike,
    *,
    shifted_randoms: ArrayLike | None = None,
    masses: ArrayLike | None = None,
    random_masses: ArrayLike | None = None,
    boxsize: ArrayLike | None = None,
    workers: int | None = None,
) -> Correlation:
    """Estimate the correlation function as (D - S)² / R², with pairs counted on a mesh.

    D, S and R are the data, the shifted randoms and the randoms. A voxel is as wide as the
    narrowest bin, so the result is smoothed on that scale, and within two voxels of zero it counts
    each point with itself. This suits the acoustic peak. For small scales, use a pair counter.

    Parameters
    ----------
    data : array_like, shape (n, 3)
        The tracers, which may have been shifted.
    randoms : array_like, shape (m, 3)
        The randoms as they were before any shift.
    edges : array_like, shape (bins + 1,)
        Ascending separations.
    shifted_randoms : array_like, shape (m, 3), optional
        The randoms after the shift. Without them, this is the estimator of Landy and Szalay.
    masses, random_masses : array_like, shape (n,) and (m,), optional
        The weights of the data and of the randoms.
    boxsize : float, or three, optional
        The sides of the box, if it is periodic.
    workers : int, optional
        The number of threads.

    Returns
    -------
    Correlation
        The separations and ξ.

    References
    ----------
    S. D. Landy and A. S. Szalay, "Bias and variance of angular correlation functions", The
    Astrophysical Journal 412 (1993).

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> data, randoms = np.random.default_rng(0).uniform(0, 100, (2, 10_000, 3))
    >>> r, xi = gm.cosmology.correlation_function(data, randoms, [20, 30, 40])
    >>> bool(abs(xi).max() < 0.01)
    True
    """
    bins = as_floats("edges", edges)
    if bins.ndim != 1 or len(bins) < 2 or bins[0] < 0 or (np.diff(bins) <= 0).any():
        raise ValueError(f"edges is {bins}; it must be two or more ascending separations")
    points = as_points("data", data, 3)
    still = moved = as_points("randoms", randoms, 3)
    if shifted_randoms is not None:
        moved = as_points("shifted_randoms", shifted_randoms, 3)
        if len(moved) != len(still):
            raise ValueError(f"shifted_randoms has {len(moved)} rows; it must have {len(still)}")
    shares = as_shares(masses, len(points), "masses")
    random_shares = as_shares(random_masses, len(still), "random_masses")

    mesh = _mesh(bins, boxsize, [points, still, moved])
    lags = [fft.fftfreq(count) * side for count, side in zip(mesh.shape, mesh.sides, strict=True)]
    separations = np.sqrt(sum(lag**2 for lag in np.meshgrid(*lags, indexing="ij", sparse=True)))

    def pairs(field: Floats) -> Floats:
        return mesh.synthesize(abs(mesh.transform(field)) ** 2)

    def binned(counts: Floats) -> Floats:
        return np.histogram(separations, bins, weights=counts)[0]

    excess = pairs(mesh.paint(points, shares) - mesh.paint(moved, random_shares))
    expected = pairs(mesh.paint(still, random_shares))
    totals = binned(expected)
    totals[totals < LEAST_PAIRS] = np.nan
    return Correlation(r=binned(expected * separations) / totals, values=binned(excess) / totals)


def _mesh(bins: Floats, boxsize: ArrayLike | None, catalogues: list[Floats]) -> Mesh:
    """Return the box, or else one that is so wide that no pair in a bin wraps round it."""
    step = np.diff(bins).min()
    if boxsize is not None:
        frame = frame_of(periodic_box(boxsize))
        if bins[-1] > frame.corner.min() / 2:
            raise ValueError(f"edges reach {bins[-1]:g}; they must end within half of the box")
        _check_bins(frame.corner, step)
        return Mesh.with_spacing(frame, step)
    lower = np.min([each.min(axis=0) for each in catalogues], axis=0) - step
    upper = np.max([each.max(axis=0) for each in catalogues], axis=0) + step
    sides = upper - lower + bins[-1]
    _check_bins(sides, step)
    shape = tuple(fft.next_fast_len(int(n) + 1) for n in sides / step)
    return Mesh(Frame.between(lower, lower + step * np.array(shape), np.ones(3, bool)), shape)


def _check_bins(sides: Floats, step: float) -> None:
    check_memory(
        f"bins of {step:.3g} are too narrow for a box of {sides.max():.4g}: its voxels need",
        BYTES_PER_VOXEL * np.maximum(sides / step, 1).prod(),
        "widen the narrowest bin, or use a pair counter",
    )
