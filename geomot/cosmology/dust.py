"""Sites that stand for all matter: the tracers, and dust for the matter that they do not trace.

Tracers of linear bias b have the contrast b δ. With 1 / b of the mass, and the rest spread evenly,
the whole has the contrast δ of matter. Outside a survey all mass is dust.
"""

import numpy as np
from scipy import ndimage

from geomot._base.arrays import Bools, Floats
from geomot.cosmology.mesh import Mesh
from geomot.cosmology.selection import BLOCK, Tracers

LEAST_DUST = 0.02  # Of a voxel's mass. Less is left to the tracers, since tiny cells slow Newton.
# The tracers that make up for negative dust lie within about this many mean spacings of it,
SETTLING_SCALE = 0.8
LEAST_KEPT = 0.1  # and keep at least this fraction of their mass.
SETTLING_ROUNDS = 3


def matter_sites(
    tracers: Tracers, positions: Floats, bias: float, footprint: Bools | None
) -> tuple[Floats, Floats]:
    """Return the points and masses of the tracers, at these real positions, and then of dust."""
    mesh = tracers.mesh
    needed = 1 - tracers.coverage / bias
    dust = np.where(needed >= LEAST_DUST, needed, 0.0)
    masses = tracers.masses / bias
    if (needed != dust).any():
        masses = _settled(mesh, positions, masses, needed - dust, SETTLING_SCALE * tracers.spacing)
    points, amounts = _dust_sites(mesh, dust, footprint)
    return np.r_[positions, points], np.r_[masses, amounts]


def _settled(mesh: Mesh, points: Floats, masses: Floats, extra: Floats, scale: float) -> Floats:
    """Add a field of mass to the tracers near it, in proportion to their own.

    Dust would be negative where the bias is under 1, or where randoms crowd by chance. Taking it
    from the tracers changes the density in the same way on scales above `scale`.
    """
    total = masses.sum() + extra.sum()
    floors = LEAST_KEPT * masses * min(total / masses.sum(), 1)
    painted = mesh.paint(points, masses)
    wanted = painted + extra
    for _ in range(SETTLING_ROUNDS):
        changes = mesh.read(mesh.smooth(wanted - painted, scale), points)
        present = mesh.read(mesh.smooth(painted, scale), points)
        factors = 1 + np.divide(changes, present, out=np.zeros(len(masses)), where=present > 0)
        masses = np.maximum(masses * factors, floors)
        painted = mesh.paint(points, masses)
    return masses * (total / masses.sum())


def _dust_sites(mesh: Mesh, dust: Floats, footprint: Bools | None) -> tuple[Floats, Floats]:
    """Put a site in each voxel with dust. Far from a survey, one stands for a block of voxels."""
    points, masses = [], []
    side = 1 if footprint is None else BLOCK
    while side >= 1:
        blocks = Mesh(mesh.frame, tuple(count // side for count in mesh.shape))
        split = (blocks.shape[0], side, blocks.shape[1], side, blocks.shape[2], side)
        sums = dust.reshape(split).sum(axis=(1, 3, 5))
        chosen = sums > 0
        if footprint is not None and side > 1:
            surveyed = footprint.reshape(split).any(axis=(1, 3, 5))
            chosen &= ~ndimage.maximum_filter(surveyed, size=3, mode="wrap")
            dust = (dust.reshape(split) * ~chosen[:, None, :, None, :, None]).reshape(mesh.shape)
        points.append(blocks.centres(np.flatnonzero(chosen)))
        masses.append(sums[chosen])
        side //= 2
    return np.concatenate(points), np.concatenate(masses)
