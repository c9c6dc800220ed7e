"""Particle-mesh simulations whose linear field is known, and catalogues drawn from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, sparse, spatial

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
    side: float

    @property
    def mesh(self) -> Mesh:
        return Mesh(frame_of(periodic_box(self.side)), self.linear_density.shape)


class Catalogue(NamedTuple):
    """What an observer has: the arguments of a reconstruction."""

    positions: np.ndarray
    masses: np.ndarray | None
    options: dict[str, Any]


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
    return Universe(frame.wrap(x), momenta, lattice, field / early, side)


def bias_of(universe: Universe, points: np.ndarray, weights: np.ndarray) -> float:
    """The cross power of tracers with matter over the power of matter, for k under 0.09 h/Mpc."""
    box = {"boxsize": universe.side}
    matter = gm.cosmology.density_contrast(universe.positions, n=32, **box)
    tracers = gm.cosmology.density_contrast(points, weights, n=32, **box)
    k, auto, n_modes = gm.cosmology.power_spectrum(matter, **box)
    cross = gm.cosmology.power_spectrum(matter, tracers, **box).values
    return float((cross * n_modes)[k < 0.09].sum() / (auto * n_modes)[k < 0.09].sum())


def local_density(universe: Universe, scale: float) -> np.ndarray:
    mesh = universe.mesh
    return mesh.read(mesh.smooth(mesh.paint(universe.positions), scale), universe.positions)


def galaxy_odds(universe: Universe) -> np.ndarray:
    """Galaxies avoid voids, and follow matter where it is dense."""
    squares = local_density(universe, 2) ** 2
    return squares / (squares + 3**2)


def drawn(universe: Universe, odds: np.ndarray, number_density: float, seed: int) -> np.ndarray:
    """Return a mask of the particles that host a tracer."""
    expected = odds * (number_density * universe.side**3 / odds.sum())
    return np.random.default_rng(seed).random(len(odds)) < expected


def sample(universe: Universe, odds: np.ndarray, number_density: float, seed: int) -> Catalogue:
    rows = drawn(universe, odds, number_density, seed)
    bias = 1.0 if np.ptp(odds) == 0 else bias_of(universe, universe.positions, odds)
    return Catalogue(universe.positions[rows], None, {"boxsize": universe.side, "bias": bias})


def halos(universe: Universe) -> Catalogue:
    """Friends-of-friends groups of five or more, linked at a quarter of the spacing."""
    mesh = universe.mesh
    tree = spatial.KDTree(universe.positions, boxsize=universe.side)
    pairs = tree.query_pairs(mesh.steps[0] / 4, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), (tree.n, tree.n))
    groups = sparse.csgraph.connected_components(links, directed=False)[1]
    _, first, counts = np.unique(groups, return_index=True, return_counts=True)
    offsets = mesh.frame.shortest(universe.positions - universe.positions[first][groups])
    means = np.stack([np.bincount(groups, column) / counts for column in offsets.T], axis=1)
    centres = mesh.frame.wrap(universe.positions[first] + means)[counts >= 5]
    masses = counts[counts >= 5]
    options = {"boxsize": universe.side, "bias": bias_of(universe, centres, masses)}
    return Catalogue(centres, masses, options)


def in_redshift_space(
    universe: Universe, odds: np.ndarray, number_density: float, seed: int
) -> Catalogue:
    seen = universe._replace(positions=universe.positions + universe.velocities * [0, 0, 1])
    options = sample(universe, odds, number_density, seed).options
    rows = drawn(universe, odds, number_density, seed)
    return Catalogue(seen.positions[rows], None, options | {"growth_rate": growth_rate(1)})


def completeness(points: np.ndarray, side: float) -> np.ndarray:
    """A cone from the corner of the box, in which the density peaks at 0.7 of its side."""
    r = np.linalg.norm(points, axis=1) / side
    in_cone = points.sum(axis=1) / (3**0.5 * side) > 0.85 * r
    return in_cone * (r > 0.3) * (r < 1.05) * np.exp(-(((r - 0.7) / 0.4) ** 2))


def survey(universe: Universe, number_density: float, seed: int) -> Catalogue:
    """Galaxies with radial distortions, and 20 randoms for each."""
    rng = np.random.default_rng(seed + 1)
    odds = galaxy_odds(universe)
    rows = drawn(universe, odds, number_density, seed)
    places = universe.positions[rows]
    rays = places / np.linalg.norm(places, axis=1, keepdims=True)
    seen = places + (universe.velocities[rows] * rays).sum(axis=1, keepdims=True) * rays
    randoms = rng.uniform(0, universe.side, (20 * len(seen), 3))
    seen, randoms = (
        x[rng.random(len(x)) < completeness(x, universe.side)] for x in (seen, randoms)
    )
    options = {"randoms": randoms, "bias": bias_of(universe, universe.positions, odds)}
    return Catalogue(
        seen, None, options | {"growth_rate": growth_rate(1), "line_of_sight": "radial"}
    )
