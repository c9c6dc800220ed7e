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
from geomot.cosmology.mesh import Mesh, periodic_box
from geomot.cosmology.power import cold_dark_matter
from geomot.domains import frame_of


class Mock(NamedTuple):
    """A mock universe, and the initial conditions that it grew from.

    Attributes
    ----------
    positions : ndarray, shape (m, 3)
        The particles today.
    initial_positions : ndarray, shape (m, 3)
        Their Lagrangian coordinates, which are the centres of the voxels.
    linear_density : ndarray, shape (n, n, n)
        The initial density contrast on those voxels, grown linearly to today.
    """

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
        The sides of a periodic box with a corner at the origin.
    power : callable, optional
        The linear power at an array of wavenumbers. The default is that of cold dark matter today
        (Bardeen, Bond, Kaiser and Szalay, 1986), for lengths in Mpc/h. It has no acoustic peak;
        `linear_power` has one.
    growth : float
        The linear growth factor, which multiplies the field.
    rng : int or Generator, optional
        The seed of the field.

    Returns
    -------
    Mock
        The particles, their lattice and the linear field.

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
    frame = frame_of(periodic_box(boxsize))
    mesh = Mesh(frame, as_shape(n, 3, bytes_each=150))
    k = np.sqrt(mesh.squared_wavenumbers())
    slopes = mesh.wavenumbers(nyquist=False)
    # A mode at a Nyquist frequency has no gradient, so it is left out.
    kept = (k > 0) & (k == np.sqrt(sum(each**2 for each in slopes)))
    powers = as_vector("power(k)", (power or cold_dark_matter)(k[kept]), kept.sum())
    amplitudes = np.zeros(k.shape)
    amplitudes[kept] = np.sqrt(check_not_negative("power(k)", powers) * mesh.size / frame.volume)
    white_noise = as_generator(rng).normal(size=mesh.shape)
    modes = mesh.transform(white_noise) * amplitudes * as_number("growth", growth)
    potential = modes / np.where(kept, k, 1) ** 2
    moves = np.stack([mesh.synthesize(1j * each * potential).ravel() for each in slopes], axis=1)
    lattice = frame.pixel_centres(mesh.shape)
    return Mock(
        positions=frame.wrap(lattice + moves),
        initial_positions=lattice,
        linear_density=mesh.synthesize(modes),
    )
