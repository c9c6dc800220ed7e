"""Density fields in a periodic box, and their spectra."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums
from geomot._base.validation import LONGEST, as_floats, as_points, as_shape, as_shares
from geomot.cosmology.mesh import Mesh, periodic_box
from geomot.domains import frame_of

FFT_ROUNDING = 1e-14  # Relative to the largest value of a field.


class Spectrum(NamedTuple):
    """A statistic in shells of wavenumber.

    Attributes
    ----------
    k : ndarray, shape (m,)
        The mean wavenumber of each shell.
    values : ndarray, shape (m,)
        The power or the correlation coefficient.
    n_modes : ndarray, shape (m,)
        The number of Fourier modes in each shell.
    """

    k: Floats
    values: Floats
    n_modes: Floats


def density_contrast(
    positions: ArrayLike, masses: ArrayLike | None = None, *, boxsize: ArrayLike, n: Any
) -> Floats:
    """Return the density contrast of particles in a periodic box, by cloud-in-cell assignment.

    Parameters
    ----------
    positions : array_like, shape (m, 3)
        They are wrapped into the box.
    masses : array_like, shape (m,), optional
        Masses or weights, in any unit. They are equal by default.
    boxsize : float, or three
        The sides of the box, which has a corner at the origin.
    n : int, or three
        The number of voxels along each side.

    Returns
    -------
    ndarray, shape (n, n, n)
        The density over its mean, less 1. Element ``[i, j, k]`` is centred at
        ``((i, j, k) + 0.5) / n`` of the box.

    References
    ----------
    R. W. Hockney and J. W. Eastwood, "Computer Simulation Using Particles" (1988), chapter 5.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.cosmology.density_contrast([[1, 1, 1]], boxsize=4, n=(2, 1, 1)).ravel()
    array([ 1., -1.])
    """
    mesh = Mesh(frame_of(periodic_box(boxsize)), as_shape(n, 3, bytes_each=32))
    points = as_points("positions", positions, 3)
    return mesh.paint(points, as_shares(masses, len(points), "masses")) * mesh.size - 1


def power_spectrum(
    field: ArrayLike, other: ArrayLike | None = None, *, boxsize: ArrayLike
) -> Spectrum:
    """Return the power of a periodic field, or its cross power with `other`, in volume units.

    Shells are one fundamental frequency wide and end at the Nyquist frequency. Neither shot noise
    nor the window of the mass assignment is removed.

    Parameters
    ----------
    field, other : array_like, shape (nx, ny, nz)
        Values on voxels that fill the box.
    boxsize : float, or three
        The sides of the box.

    Returns
    -------
    Spectrum
        The power P(k), averaged over each shell.

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> gm.cosmology.power_spectrum(np.ones((4, 4, 4)), boxsize=100).n_modes
    array([18., 35.])
    """
    first = as_floats("field", field, limit=LONGEST)
    if first.ndim != 3 or min(first.shape) < 2:
        raise ValueError(f"field has shape {first.shape}; it must have 3 axes of at least 2 voxels")
    mesh = Mesh(frame_of(periodic_box(boxsize)), first.shape)
    sides = mesh.sides
    modes = other_modes = mesh.transform(first)
    if other is not None:
        second = as_floats("other", other, limit=LONGEST)
        if second.shape != first.shape:
            raise ValueError(f"other has shape {second.shape}; it must have shape {first.shape}")
        other_modes = mesh.transform(second)
    power = (modes * other_modes.conj()).real * (sides.prod() / first.size**2)
    k = np.sqrt(mesh.squared_wavenumbers())
    # A mode stands for its conjugate too, unless the real transform lists that as well.
    counts = np.broadcast_to(1.0 + (mesh.wavenumbers(nyquist=False)[2] > 0), k.shape)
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
        Values on voxels that fill the box.
    boxsize : float, or three
        The sides of the box.

    Returns
    -------
    Spectrum
        The coefficient r(k): the cross power over the geometric mean of the two auto powers.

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
