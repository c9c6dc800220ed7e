"""Coordinates, the linear power and the correlation function, against independent routes."""

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.cosmology import FlatLambdaCDM
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from geomot.cosmology import cartesian_to_sky, correlation_function, linear_power, sky_to_cartesian


@pytest.mark.parametrize("omega_m", [0.1, 0.31, 1])
def test_positions_are_those_of_astropy(omega_m, rng):
    ra, dec = rng.uniform([0, -90], [360, 90], (50, 2)).T
    redshift = np.geomspace(1e-4, 20, 50)
    distances = FlatLambdaCDM(H0=100, Om0=omega_m).comoving_distance(redshift)
    expected = SkyCoord(ra * units.deg, dec * units.deg, distances).cartesian.xyz.value.T
    positions = sky_to_cartesian(ra, dec, redshift, omega_m=omega_m)
    assert_allclose(positions, expected, rtol=1e-8)
    assert_allclose(cartesian_to_sky(positions, omega_m=omega_m), [ra, dec, redshift], rtol=1e-8)
    radians = np.radians([ra, dec]) * units.rad
    assert_allclose(sky_to_cartesian(*radians, redshift, omega_m=omega_m), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("sky", "message"),
    [
        (([0], [91], [1]), r"dec\[0\] is 91"),
        (([0, 0], [0, 0], [1, -0.1]), r"redshift\[1\] is -0.1"),
        (([0], [0], [3000]), "divide it by c"),
        (([0, 0], [0, 0, 0], [1]), "must be the same"),
    ],
)
def test_impossible_coordinates_are_named(sky, message):
    with pytest.raises(ValueError, match=message):
        sky_to_cartesian(*sky, omega_m=0.3)


def test_the_linear_power_has_its_peak_at_the_sound_horizon():
    """Planck's sound horizon is 147 Mpc, and r² ξ peaks a few per cent beyond it."""
    k, step = np.linspace(1e-4, 3, 30_000, retstep=True)
    r = np.arange(80.0, 130)
    power = linear_power(k, h=0.674, omega_m=0.315) * np.exp(-(k**2))
    xi = step * np.sinc(np.outer(r, k) / np.pi) @ (k**2 * power) / (2 * np.pi**2)
    assert r[np.argmax(r**2 * xi)] == pytest.approx(1.03 * 147 * 0.674, rel=0.02)


@pytest.mark.parametrize("boxsize", [None, 100])
def test_the_correlation_function_is_that_of_exact_pair_counts(boxsize, rng):
    randoms = rng.uniform(0, 100, (3000, 3))
    data = rng.uniform(0, 100, (1500, 3))
    masses = 1 + np.sin(2 * np.pi * data[:, 0] / 100)
    edges = np.arange(12, 48, 3)
    catalogues = {"D": (data, masses / masses.sum()), "R": (randoms, np.full(3000, 1 / 3000))}

    def pairs(first, second):
        (a, u), (b, v) = catalogues[first], catalogues[second]
        counts = KDTree(a, boxsize=boxsize).count_neighbors(
            KDTree(b, boxsize=boxsize), edges, weights=(u, v)
        )
        return np.diff(counts)

    exact = (pairs("D", "D") - 2 * pairs("D", "R")) / pairs("R", "R") + 1
    found = correlation_function(data, randoms, edges, masses=masses, boxsize=boxsize)
    assert exact.max() > 0.3
    assert_allclose(found.values, exact, atol=0.03)
