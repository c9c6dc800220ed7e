"""Displacements in linear theory, from a smoothed density in redshift space."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geomot._base.arrays import TINY, Floats
from geomot._base.validation import as_number
from geomot._engine import Frame
from geomot.cosmology.mesh import SEARCH_CHUNK, Mesh, chunks
from geomot.cosmology.selection import Tracers
from geomot.cosmology.sight import RedshiftSpace

RADIAL_TOL = 0.02  # The relative error at which the iteration for radial distortions stops.
MOST_BETA = 20  # Far above that of any tracer. The iteration takes about 2 β steps.
BULK_QUANTILES = (0.01, 0.99)


@dataclass(frozen=True, eq=False)
class Flow:
    """The displacement Ψ of the matter that is observed at each voxel, along a last axis."""

    mesh: Mesh
    displacements: Floats
    space: RedshiftSpace

    def undo(self, points: Floats, fraction: float) -> Floats:
        """Take the redshift distortion off observed points, and that fraction of Ψ."""
        moves = self.mesh.read(self.displacements, points)
        return points - self.space.distortions(points, moves) - fraction * moves


def moved_within(frame: Frame, points: Floats, move: Callable[[Floats], Floats]) -> Floats:
    """Move the points that are between the walls of a frame, and wrap them into it."""
    moved = np.empty_like(points)
    for rows in chunks(len(points), SEARCH_CHUNK):
        some = points[rows]
        moved[rows] = frame.wrap(np.where(frame.contains(some)[:, None], move(some), some))
    return moved


def linear_flow(tracers: Tracers, space: RedshiftSpace, bias: float, smoothing: float) -> Flow:
    """Solve ∇·Ψ + β ∇·(Ψ·n n) = -δ / b for a gradient Ψ, with n along the line of sight."""
    mesh = tracers.mesh
    squares = mesh.squared_wavenumbers()
    observed = mesh.transform(tracers.contrast(smoothing)) / bias
    squares[0, 0, 0] = np.inf  # The mean has no displacement.
    beta = as_number(
        "growth_rate / bias", space.growth_rate / bias, or_zero=True, at_most=MOST_BETA
    )
    if space.axis is not None:
        real = observed / (1 + beta * mesh.wavenumbers()[space.axis] ** 2 / squares)
    else:
        real = _without_radial_distortion(mesh, observed, squares, beta, _rays(tracers, space))
    displacements = np.empty((*mesh.shape, 3))
    for axis, k in enumerate(mesh.wavenumbers(nyquist=False)):
        displacements[..., axis] = mesh.synthesize(real * (1j * k / squares))
    return Flow(mesh, displacements, space)


def _rays(tracers: Tracers, space: RedshiftSpace) -> list[Floats]:
    """Return the components of the vector from the observer to each voxel.

    The observer sees that copy of a periodic box in which the tracers were given.
    """
    middle = np.quantile(tracers.positions, BULK_QUANTILES, axis=0).mean(axis=0)
    sides = tracers.mesh.sides
    return [
        x - sides[k] * np.rint((x - middle[k]) / sides[k]) - space.observer[k]
        for k, x in enumerate(tracers.mesh.axes())
    ]


def _without_radial_distortion(
    mesh: Mesh, observed: Any, squares: Floats, beta: float, rays: list[Floats]
) -> Any:
    """Return the modes of the density in real space, by FFTs (Burden, Percival and Howlett, 2015).

    The operator has eigenvalues from 1 to 1 + β, so Richardson's iteration with the step
    1 / (1 + β / 2) shrinks the error by β / (2 + β) each time.
    """
    slopes = mesh.wavenumbers(nyquist=False)
    squared_distances = sum(ray**2 for ray in rays) + TINY
    step = 1 / (1 + beta / 2)
    real = step * observed
    error = contraction = beta / (2 + beta)
    while error > RADIAL_TOL:
        radial = np.zeros(mesh.shape)
        for ray, k in zip(rays, slopes, strict=True):
            radial += ray * mesh.synthesize(real * (1j * k / squares))
        radial /= squared_distances
        residual = observed - real
        for ray, k in zip(rays, slopes, strict=True):
            residual += 1j * beta * k * mesh.transform(ray * radial)
        real += step * residual
        error *= contraction
    return real
