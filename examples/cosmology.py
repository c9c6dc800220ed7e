"""
The baryon acoustic peak
========================

A mock galaxy survey, from sky coordinates to a sharper peak, beside the standard method.

The mock has more baryons and stronger clustering than the real universe, so that the peak and its
blurring stand out in a small survey. Its galaxies are unbiased.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from geomot import cosmology

OMEGA_M = 0.31
GROWTH_RATE = 0.75
SIDE = 620  # Of the mock, in Mpc/h. The observer is at its corner.
LATTICE = 48  # Particles along its side.
SCATTER = 2.5  # Of galaxies about their particles, which hides the lattice.
VOXELS = 48
rng = np.random.default_rng(0)


def power(k: np.ndarray) -> np.ndarray:
    """Return the linear power of the mock."""
    return cosmology.linear_power(k, omega_m=OMEGA_M, omega_b=0.12, sigma_8=1.0)


def in_survey(points: np.ndarray) -> np.ndarray:
    """Say which points lie in the footprint and the range of redshifts."""
    ra, dec, redshift = cosmology.cartesian_to_sky(points, omega_m=OMEGA_M)
    return (abs(ra - 45) < 42) & (abs(dec - 45) < 42) & (abs(redshift - 0.125) < 0.075)


def observed(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the catalogue of RA, Dec and redshift."""
    return cosmology.cartesian_to_sky(points[in_survey(points)], omega_m=OMEGA_M)


# Make the survey. Velocities stretch each displacement along the line of sight.
mock = cosmology.zeldovich_mock(LATTICE, boxsize=SIDE, power=power, rng=rng)
moves = (mock.positions - mock.initial_positions + SIDE / 2) % SIDE - SIDE / 2
rays = mock.positions / np.linalg.norm(mock.positions, axis=1, keepdims=True)
distortions = GROWTH_RATE * (moves * rays).sum(axis=1, keepdims=True) * rays
galaxy_sky = observed(rng.normal(mock.positions + distortions, SCATTER))
random_sky = observed(rng.uniform(0, SIDE, (8 * LATTICE**3, 3)))

# Reconstruct it in both ways.
galaxies = cosmology.sky_to_cartesian(*galaxy_sky, omega_m=OMEGA_M)
randoms = cosmology.sky_to_cartesian(*random_sky, omega_m=OMEGA_M)
survey = {"randoms": randoms, "growth_rate": GROWTH_RATE, "line_of_sight": "radial"}
past = cosmology.reconstruct(galaxies, **survey, progress=sys.stderr.isatty())
standard = cosmology.reconstruct_standard(galaxies, **survey, smoothing=10)

figure, (sky, field, peak) = plt.subplots(1, 3, figsize=(15, 4.6), layout="constrained")
lower, upper = past.frame.origin, past.frame.corner
density = past.linear_density(VOXELS)
plane = VOXELS // 4
height = lower[2] + (plane + 0.5) / VOXELS * (upper[2] - lower[2])
extent = (lower[0], upper[0], lower[1], upper[1])
sky.scatter(*galaxies[abs(galaxies[:, 2] - height) < 15, :2].T, s=2, color="#22303c", lw=0)
sky.set(title="A slab of the survey", xlabel="Mpc/h", aspect="equal")
sky.axis(extent)
limit = 3 * density[density != 0].std()
style = {"cmap": "RdBu_r", "clim": (-limit, limit), "interpolation": "bicubic"}
field.imshow(density[..., plane].T, origin="lower", extent=extent, **style)
field.set(title="Its reconstructed linear field", xlabel="Mpc/h")

edges = np.arange(44, 141, 6)
r, xi = cosmology.correlation_function(galaxies, randoms, edges)
peak.plot(r, r**2 * xi, color="grey", label="observed")
for label, method in (("standard", standard), ("optimal transport", past)):
    r, xi = cosmology.correlation_function(
        method.shift(galaxies, -1), randoms, edges, shifted_randoms=method.shift(randoms, -1)
    )
    peak.plot(r, r**2 * xi, label=label)
peak.set(title="The acoustic peak", xlabel="r, Mpc/h", ylabel="r² ξ(r)")
peak.legend()

Path("out").mkdir(exist_ok=True)
figure.savefig("out/cosmology.png", dpi=110)
