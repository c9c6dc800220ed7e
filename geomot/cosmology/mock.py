"""A universe in which every particle has moved in a straight line."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.validation import (
    Seed,
    as_generator,
    as_number,
    as_shape,
    as_vector,
    check_not_negative,
)
from geomot.cosmology.fields import periodic_box, synthesize, transform, wavenumbers
from geomot.domains import frame_of

SHAPE_PARAMETER = 0.21
SPECTRAL_INDEX = 0.96
SIGMA_8 = 0.81


class Mock(NamedTuple):
    """`positions` now, `initial_positions` on a lattice, and today's `linear_density` there."""

    positions: Floats
    initial_positions: Floats
    linear_density: Floats


def zeldovich_mock(
    n: Any,
    *,
    boxsize: ArrayLike,
    power: Callable[[Floats], ArrayLike] | None = None,
    growth: float = 1.0,
    rng: Seed = None,
) -> Mock:
    """Displace a lattice by a Gaussian field, in Zel'dovich's approximation.

    Parameters
    ----------
    n : int, or three
        Particles along each side.
    boxsize : float, or three
    power : callable, optional
        The linear power at an array of wavenumbers. The default is that of cold dark matter today
        (Bardeen, Bond, Kaiser and Szalay, 1986), for lengths in Mpc/h.
    growth : float
        Multiplies the field.
    rng : int or Generator, optional

    Returns
    -------
    Mock

    References
    ----------
    Ya. B. Zel'dovich, "Gravitational instability: an approximate theory for large density
    perturbations", Astronomy and Astrophysics 5 (1970).

    Examples
    --------
    >>> import geomot as gm
    >>> gm.cosmology.zeldovich_mock(8, boxsize=100).positions.shape
    (512, 3)
    """
    box, shape = periodic_box(boxsize), as_shape(n, 3, bytes_each=150)
    k = np.sqrt(sum(each**2 for each in wavenumbers(shape, box.upper)))
    slopes = wavenumbers(shape, box.upper, nyquist=False)
    kept = (k > 0) & (k == np.sqrt(sum(each**2 for each in slopes)))
    powers = as_vector("power(k)", (power or cold_dark_matter)(k[kept]), kept.sum())
    amplitudes = np.zeros(k.shape)
    amplitudes[kept] = np.sqrt(check_not_negative("power(k)", powers) * np.prod(shape) / box.mass)
    modes = (
        transform(as_generator(rng).normal(size=shape)) * amplitudes * as_number("growth", growth)
    )
    potential = modes / np.where(kept, k, 1) ** 2
    moves = np.stack([synthesize(1j * each * potential, shape).ravel() for each in slopes], axis=1)
    lattice = frame_of(box).pixel_centres(shape).reshape(-1, 3)
    return Mock(frame_of(box).wrap(lattice + moves), lattice, synthesize(modes, shape))


def cold_dark_matter(k: Floats) -> Floats:
    """Return the power whose deviation in spheres of radius 8 is `SIGMA_8`."""

    def unscaled(k: Floats) -> Floats:
        q = k / SHAPE_PARAMETER
        damping = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
        return k**SPECTRAL_INDEX * (np.log1p(2.34 * q) / (2.34 * q)) ** 2 / np.sqrt(damping)

    logs, step = np.linspace(-7, 4, 4000, retstep=True)
    probes = np.exp(logs)
    x = 8 * probes
    window = 3 * (np.sin(x) - x * np.cos(x)) / x**3
    variance = step * (probes**3 * unscaled(probes) * window**2).sum() / (2 * np.pi**2)
    return SIGMA_8**2 / variance * unscaled(k)
