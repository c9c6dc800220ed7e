"""Particle-mesh simulations whose linear field is known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import integrate

import geomot as gm
from geomot.cosmology.mesh import Mesh, periodic_box
from geomot.domains import frame_of

OMEGA_M = 0.31
START = 0.05  # The scale factor of the Zel'dovich start.


class Universe(NamedTuple):
    """Today's particles. Velocities are over a H, so they are redshift distortions."""

    positions: np.ndarray
    velocities: np.ndarray
    lattice: np.ndarray
    linear_density: np.ndarray


def hubble(a: float) -> float:
    return np.sqrt(OMEGA_M / a**3 + 1 - OMEGA_M)


def growth(a: float) -> float:
    """The linear growth factor, up to a constant."""
    return hubble(a) * integrate.quad(lambda x: (x * hubble(x)) ** -3, 0, a)[0]


def growth_rate(a: float) -> float:
    return np.log(growth(1.001 * a) / growth(a)) / np.log(1.001)


def simulate(
    n: int, side: float, seed: int, *, power: Callable | None = None, n_steps: int = 40
) -> Universe:
    """Leapfrog n³ particles to today in flat ΛCDM, with forces on a mesh twice as fine."""
    frame = frame_of(periodic_box(side))
    mesh = Mesh(frame, (2 * n,) * 3)
    early = growth(START) / growth(1)
    x, lattice, field = gm.cosmology.zeldovich_mock(
        n, boxsize=side, power=power, growth=early, rng=seed
    )
    momenta = frame.shortest(x - lattice) * START**2 * hubble(START) * growth_rate(START)
    squares = mesh.squared_wavenumbers()
    squares[0, 0, 0] = np.inf
    green = (-1.5 * OMEGA_M / squares).astype(np.float32)

    def forces() -> np.ndarray:
        density = mesh.paint(x).astype(np.float32) * (mesh.size / len(x))
        potential = mesh.synthesize(mesh.transform(density) * green)
        drops = [np.roll(potential, 1, k) - np.roll(potential, -1, k) for k in range(3)]
        return mesh.read(np.stack(drops, axis=-1), x) / (2 * mesh.steps)

    def integral(exponent: int, start: float, end: float) -> float:
        return integrate.quad(lambda a: 1 / (a**exponent * hubble(a)), start, end)[0]

    times = np.linspace(START**0.5, 1, n_steps + 1) ** 2
    kicks = np.r_[START, (times[1:] + times[:-1]) / 2, 1]
    for step in range(n_steps + 1):
        momenta += forces() * integral(2, kicks[step], kicks[step + 1])
        if step < n_steps:
            x = x + momenta * integral(3, times[step], times[step + 1])
    return Universe(frame.wrap(x), momenta, lattice, field / early)
