"""The selection function: how many tracers a catalogue would hold in a uniform universe."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from geomot._base.arrays import Bools, Floats
from geomot._base.resources import check_memory
from geomot._base.validation import refuse_entries
from geomot._engine import Frame
from geomot.cosmology.footprints import (
    MATCH,
    check_filled,
    shares_within,
    survey_bounds,
    warn_of_strays,
)
from geomot.cosmology.mesh import Mesh

# Lengths are in mean spacings of the tracers.
VOXEL_SIDE = 0.7
SURVEY_PADDING = 3.0
SELECTION_SMOOTHING = 1.0
# Where a survey is sparser than this fraction of its median, shot noise outweighs the signal, and
# tracers get no more weight.
DENSITY_FLOOR = 0.15
LEAST_COVERAGE = 0.1  # Of a place that counts as surveyed.
# Voxels are finer than `VOXEL_SIDE` only as far as there are at most this many for each tracer,
MOST_VOXELS_EACH = 24
SMALL_MESH = 2**21  # or this many in all.
BYTES_PER_VOXEL = 150
EACH_CAP = "reconstruct each cap or patch of the survey in a call of its own"
BLOCK = 4  # The voxels on each axis are a multiple of this, so that they merge into blocks.
# The spacing is estimated this often, and then until it shrinks by less than the last factor.
LEAST_SPACING_ROUNDS = 3
MOST_SPACING_ROUNDS = 12
SETTLED = 0.8
RANDOMS_FOR_SPACING = 2**20
# At most this fraction of tracers may lie where the density is under the next one of its median.
MOST_STRAYS = 0.05
NO_RANDOMS = 1e-3


@dataclass(frozen=True, eq=False)
class Tracers:
    """A catalogue on a periodic mesh. Masses are in units of the mean mass in a voxel.

    Attributes
    ----------
    mesh : Mesh
    positions : ndarray, shape (n, 3)
        As they were observed.
    masses : ndarray, shape (n,)
        With the selection function divided out.
    coverage : ndarray, of the shape of the mesh
        The mass of tracers that a voxel would hold without clustering. It is 1 in a box, and about
        1 within a survey. Outside that it is 0.
    spacing : float
        The mean distance between tracers: the cube root of the volume that each has.
    """

    mesh: Mesh
    positions: Floats
    masses: Floats
    coverage: Floats
    spacing: float

    def footprint(self) -> Bools:
        """Say which voxels are in the survey, or on its rim."""
        return self.mesh.smooth(self.coverage, SELECTION_SMOOTHING * self.spacing) > LEAST_COVERAGE

    def contrast(self, smoothing: float) -> Floats:
        """Return smoothed tracers over smoothed coverage, less 1, or zero outside a survey."""
        mesh = self.mesh
        gaussian = np.exp(-mesh.squared_wavenumbers() * smoothing**2 / 2)
        found, expected = (
            mesh.synthesize(mesh.transform(field) * gaussian)
            for field in (mesh.paint(self.positions, self.masses), self.coverage)
        )
        return (
            np.divide(found, expected, out=np.ones(mesh.shape), where=expected > LEAST_COVERAGE) - 1
        )


def mean_spacing(volume: float, shares: Floats) -> float:
    """Return the side of a cube that holds one tracer on average."""
    return float(np.cbrt(volume / np.count_nonzero(shares)))


def in_box(frame: Frame, positions: Floats, shares: Floats, finest: float = np.inf) -> Tracers:
    """Return tracers that fill a periodic box, on voxels no wider than `finest` if that fits."""
    spacing = mean_spacing(frame.volume, shares)
    mesh = Mesh.with_spacing(frame, _voxel_side(frame.volume, len(shares), spacing, finest))
    return Tracers(mesh, positions, shares * mesh.size, np.ones(mesh.shape), spacing)


def in_survey(
    positions: Floats,
    shares: Floats,
    randoms: Floats,
    random_shares: Floats,
    finest: float = np.inf,
) -> Tracers:
    """Return the tracers of a survey in a padded periodic box, as `in_box` does."""
    lower, upper = survey_bounds(positions, randoms)
    if (upper == lower).any():
        raise ValueError("randoms lie in a plane; they must fill the volume of the survey")
    check_filled(positions, shares, randoms, random_shares)

    def mesh_for(spacing: float, finest: float = np.inf) -> Mesh:
        sides = upper - lower + 2 * SURVEY_PADDING * spacing
        step = _voxel_side(sides.prod(), len(shares), spacing, finest)
        check_room(math.prod(sides / step), BYTES_PER_VOXEL)
        shape = [BLOCK * fft.next_fast_len(int(n)) for n in np.ceil(sides / (BLOCK * step))]
        half = step * np.array(shape) / 2
        middle = (lower + upper) / 2
        is_beyond = abs(positions - middle) > half
        refuse_entries("positions", positions, is_beyond, f"that is beyond the randoms, so {MATCH}")
        return Mesh(Frame.between(middle - half, middle + half, np.ones(3, bool)), tuple(shape))

    # The spacing and the volume that the survey fills depend on each other.
    spacing = mean_spacing((upper - lower).prod(), shares)
    few = np.flatnonzero(random_shares)
    few = few[:: len(few) // RANDOMS_FOR_SPACING + 1]
    for rounds in range(1, MOST_SPACING_ROUNDS + 1):
        mesh = mesh_for(spacing)
        some = shares_within(randoms[few], random_shares[few], mesh.frame)
        expected = mesh.paint(randoms[few], some / some.sum())
        weights = _weights(mesh, expected, spacing, positions, shares)
        before = spacing
        spacing = mean_spacing((expected * weights).sum() * mesh.steps.prod(), shares)
        if rounds >= LEAST_SPACING_ROUNDS and spacing > SETTLED * before:
            break

    mesh = mesh_for(spacing, finest)
    warn_of_strays(randoms, mesh.frame)
    random_shares = shares_within(randoms, random_shares, mesh.frame)
    weights = _weights(mesh, mesh.paint(randoms, random_shares), spacing, positions, shares)
    masses = shares * mesh.read(weights, positions)
    coverage = mesh.paint(randoms, random_shares * mesh.read(weights, randoms))
    # The survey is taken to have the mean density of the universe.
    return Tracers(mesh, positions, masses * (coverage.sum() / masses.sum()), coverage, spacing)


def check_room(voxels: float, bytes_each: float) -> None:
    """Refuse a mesh round a survey that cannot fit in memory."""
    what_needs = f"the box round the survey takes {voxels:,.0f} voxels to resolve, which need"
    check_memory(what_needs, voxels * bytes_each, EACH_CAP)


def _voxel_side(volume: float, count: int, spacing: float, finest: float) -> float:
    """Return `finest` if that is cheap. Empty space never makes a voxel wider than twice that."""
    cheap = np.cbrt(volume / max(MOST_VOXELS_EACH * count, SMALL_MESH))
    in_full_box = spacing / np.cbrt(MOST_VOXELS_EACH)
    widest = max(2 * finest, in_full_box)
    return float(min(VOXEL_SIDE * spacing, max(finest, min(cheap, widest))))


def _weights(
    mesh: Mesh, expected: Floats, spacing: float, positions: Floats, shares: Floats
) -> Floats:
    """Return the field of 1 / n, where n is the smoothed share of the randoms in a voxel."""
    density = mesh.smooth(expected, SELECTION_SMOOTHING * spacing)
    local = mesh.read(density, positions[shares > 0])
    typical = np.median(local)
    if (strays := np.mean(local <= NO_RANDOMS * typical)) > MOST_STRAYS:
        raise ValueError(f"{strays:.0%} of positions lie where there are no randoms; {MATCH}")
    return 1 / np.maximum(density, DENSITY_FLOOR * typical)
