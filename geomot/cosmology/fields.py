"""Fields on voxels, and their spectra. Voxel ``[i, j, k]`` is centred at ``(i, j, k) + 0.5``."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from geomot._base.arrays import Floats, group_sums
from geomot._base.resources import thread_count
from geomot._base.validation import (
    LONGEST,
    as_floats,
    as_points,
    as_shape,
    as_shares,
    refuse_entries,
)
from geomot._engine import Frame
from geomot.domains import Box, frame_of

FFT_ROUNDING = 1e-14  # Relative to the largest value of a field.


class Spectrum(NamedTuple):
    """By shell of wavenumber: the mean `k`, the `values`, and `n_modes`, the Fourier modes."""

    k: Floats
    values: Floats
    n_modes: Floats


def periodic_box(boxsize: ArrayLike) -> Box:
    """Return the box from the origin to one side, or three."""
    sides = as_floats("boxsize", boxsize, limit=LONGEST)
    if sides.shape not in ((), (3,)):
        raise ValueError(f"boxsize has shape {sides.shape}; it must be one number or three")
    refuse_entries("boxsize", sides, sides <= 0, "it must be positive")
    return Box(np.zeros(3), np.full(3, sides), periodic=True)


def wavenumbers(shape: tuple[int, ...], sides: Floats, *, nyquist: bool = True) -> list[Floats]:
    """Return the components of k, to broadcast against a real transform.

    A derivative has no sign at the Nyquist frequency, so ``nyquist=False`` makes that zero.
    """
    found = []
    for axis, count in enumerate(shape):
        turns = np.rint((fft.rfftfreq if axis == 2 else fft.fftfreq)(count, 1 / count))
        found.append(2 * np.pi / sides[axis] * turns * (nyquist | (2 * abs(turns) != count)))
    return list(np.meshgrid(*found, indexing="ij", sparse=True))


def transform(field: Floats) -> Any:
    """Return the Fourier modes of a real field."""
    return fft.rfftn(field, workers=thread_count())


def synthesize(modes: Any, shape: tuple[int, ...]) -> Floats:
    """Undo `transform`."""
    return fft.irfftn(modes, shape, workers=thread_count())


def deposit(frame: Frame, shape: tuple[int, ...], points: Floats, values: Floats) -> Floats:
    """Share each row of `values` among the eight nearest voxels, by cloud-in-cell weights."""
    lower, ahead = np.divmod(
        (points - frame.origin) / (frame.corner - frame.origin) * shape - 0.5, 1
    )
    first, shares = lower.T.astype(np.int64), (1 - ahead.T, ahead.T)
    modes: Any = ["wrap" if repeats else "clip" for repeats in frame.periodic]
    sums = np.zeros((values.shape[1], np.prod(shape)))
    for i, j, k in product((0, 1), repeat=3):
        voxels = np.ravel_multi_index((first[0] + i, first[1] + j, first[2] + k), shape, modes)
        weights = shares[i][0] * shares[j][1] * shares[k][2]
        for row, column in zip(sums, values.T, strict=True):
            row += group_sums(voxels, weights * column, len(row))
    return sums.reshape(-1, *shape)


def density_contrast(
    positions: ArrayLike, masses: ArrayLike | None = None, *, boxsize: ArrayLike, n: Any
) -> Floats:
    """Return the density of particles over its mean, less 1, on `n` voxels a side.

    Parameters
    ----------
    positions : array_like, shape (m, 3)
    masses : array_like, shape (m,), optional
    boxsize : float, or three
    n : int, or three

    Returns
    -------
    ndarray, shape (n, n, n)

    Examples
    --------
    >>> import geomot as gm
    >>> gm.cosmology.density_contrast([[1, 1, 1]], boxsize=4, n=(2, 1, 1)).ravel()
    array([ 1., -1.])
    """
    frame, points = frame_of(periodic_box(boxsize)), as_points("positions", positions, 3)
    shares = as_shares(masses, len(points), "masses")
    sums = deposit(frame, as_shape(n, 3, bytes_each=32), frame.wrap(points), shares[:, None])[0]
    return sums * sums.size - 1


def power_spectrum(
    field: ArrayLike, other: ArrayLike | None = None, *, boxsize: ArrayLike
) -> Spectrum:
    """Return the power of a periodic field, or its cross power with `other`, in volume units.

    Shells are one fundamental frequency wide and end at the Nyquist frequency. Neither shot noise
    nor the window of a deposit is removed.

    Parameters
    ----------
    field, other : array_like, shape (nx, ny, nz)
    boxsize : float, or three

    Returns
    -------
    Spectrum

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> gm.cosmology.power_spectrum(np.ones((4, 4, 4)), boxsize=100).n_modes
    array([18., 35.])
    """
    first, sides = as_floats("field", field, limit=LONGEST), periodic_box(boxsize).upper
    if first.ndim != 3 or min(first.shape) < 2:
        raise ValueError(f"field has shape {first.shape}; it must have 3 axes of at least 2 voxels")
    modes = other_modes = transform(first)
    if other is not None:
        second = as_floats("other", other, limit=LONGEST)
        if second.shape != first.shape:
            raise ValueError(f"other has shape {second.shape}; it must have shape {first.shape}")
        other_modes = transform(second)
    power = (modes * other_modes.conj()).real * (sides.prod() / first.size**2)
    k = np.sqrt(sum(each**2 for each in wavenumbers(first.shape, sides)))
    # A mode stands for its conjugate too, unless the real transform lists that as well.
    counts = np.broadcast_to(1.0 + (wavenumbers(first.shape, sides, nyquist=False)[2] > 0), k.shape)
    last = np.rint((first.shape / sides).min() * sides.max() / 2)
    shells = np.rint(k * sides.max() / (2 * np.pi))
    kept = (shells > 0) & (shells <= last)
    rows = np.c_[k[kept], power[kept], np.ones(kept.sum())] * counts[kept][:, None]
    sums = group_sums(shells[kept].astype(int), rows)
    k_sums, power_sums, n_modes = sums[sums[:, 2] > 0].T
    return Spectrum(k_sums / n_modes, power_sums / n_modes, n_modes)


def cross_correlation(field: ArrayLike, other: ArrayLike, *, boxsize: ArrayLike) -> Spectrum:
    """Return the correlation of two periodic fields by scale. It is 0 where one has no power.

    Parameters
    ----------
    field, other : array_like, shape (nx, ny, nz)
    boxsize : float, or three

    Returns
    -------
    Spectrum

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> noise = np.random.default_rng(0).normal(size=(4, 4, 4))
    >>> gm.cosmology.cross_correlation(noise, -2 * noise, boxsize=100).values
    array([-1., -1.])
    """
    cross = power_spectrum(field, other, boxsize=boxsize)
    scales = _amplitudes(field, boxsize) * _amplitudes(other, boxsize)
    return cross._replace(values=cross.values / np.where(scales > 0, scales, np.inf))


def _amplitudes(field: ArrayLike, boxsize: ArrayLike) -> Floats:
    """Return the root of the power in each shell, or zero where that is only rounding."""
    values = np.asarray(field, dtype=float)
    amplitudes = np.sqrt(power_spectrum(values, boxsize=boxsize).values)
    white_noise = (
        FFT_ROUNDING * abs(values).max() * np.sqrt(periodic_box(boxsize).mass / values.size)
    )
    return np.where(amplitudes > white_noise, amplitudes, 0)
