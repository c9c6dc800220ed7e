"""Tetrahedra, or the inside of a closed surface."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Floats, Indices
from geomot.domains.arrangement import true_boundary
from geomot.domains.base import Domain, draw
from geomot.domains.frame import Frame
from geomot.domains.mesh_arguments import as_simplices
from geomot.domains.meshed import Meshed
from geomot.domains.shells import close_shells
from geomot.domains.simplices import (
    bounding_frame,
    corner_densities,
    enclosed_volumes,
    signed_sizes,
)
from geomot.validation import as_points

# A solid that fills less of its bounding box is not sampled by drawing from the box.
LEAST_FILLED = 0.02
# In cubes of its longest side. A surface that encloses less is flat but for rounding.
LEAST_VOLUME = 1e-10
# Tetrahedra that touch can overlap by this fraction of their volume in single precision.
ROUNDING_OVERLAP = 1e-6


class Solid(Meshed):
    """A volume in space.

    Parameters
    ----------
    mesh : Trimesh, Scene, (vertices, triangles) or (vertices, tetrahedra)
        A surface must be closed. Its seams are welded and its winding is mended. A shell that faces
        inward within another is a cavity, and whatever overlaps counts once: bodies, folds of
        one shell, or tetrahedra.
    cell_density : array_like, shape (len(tetrahedra),), optional
    vertex_density : array_like, shape (len(vertices),), optional
        Densities need tetrahedra.

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> gm.Solid(trimesh.creation.box([1, 2, 3])).mass
    6.0
    """

    def __init__(
        self,
        mesh: Any,
        *,
        cell_density: ArrayLike | None = None,
        vertex_density: ArrayLike | None = None,
    ) -> None:
        vertices, faces = as_simplices(mesh)
        vertices = as_points("vertices", vertices, 3)
        densities = corner_densities(
            faces, len(vertices), "cell_density", cell_density, vertex_density
        )
        if faces.shape[1] == 3:
            if densities is not None:
                raise ValueError(
                    "a density needs tetrahedra; the inside of a surface has density 1"
                )
            vertices, faces = close_shells(vertices, faces)
        self._set(vertices=vertices, faces=faces, corner_densities=densities)
        if self._skin is None:
            self._check_mass("volume")
        elif densities is not None:
            raise ValueError(
                "tetrahedra overlap, so their density is ambiguous; untangle them, or leave the "
                "density out to take their union"
            )
        elif not self.mass > LEAST_VOLUME * np.ptp(vertices[faces], axis=(0, 1)).max() ** 3:
            raise ValueError("mesh encloses no volume; a solid must have some")

    def stretched(self, factors: Floats) -> Solid:
        """Return it with each coordinate multiplied by a positive factor."""
        solid = copy.copy(self)
        solid._set(vertices=self.vertices * factors)
        if self._skin is not None:
            solid._set(_skin=(self._skin[0] * factors, self._skin[1]))
        return solid

    @cached_property
    def _skin(self) -> tuple[Floats, Indices] | None:
        """The surface that winds once round it, or None if its tetrahedra tile it."""
        if self.faces.shape[1] == 3:
            return true_boundary(self.vertices, self.faces) or (self.vertices, self.faces)
        if not len(self._solid_rows):
            return None
        vertices, walls, jumps = self._simplex_walls
        outward = np.where(jumps[:, :1] > 0, walls, walls[:, ::-1])
        skin = true_boundary(vertices, outward.repeat(abs(jumps[:, 0]).astype(int), axis=0))
        total = abs(self._sizes[self._solid_rows]).sum()
        return (
            skin
            if skin and enclosed_volumes(*skin).sum() < (1 - ROUNDING_OVERLAP) * total
            else None
        )

    @cached_property
    def frame(self) -> Frame:
        """The bounding box."""
        return bounding_frame(self._walls[0])

    @cached_property
    def mass(self) -> float:
        """The integral of the density."""
        if self._skin is not None:
            return float(enclosed_volumes(*self._skin).sum())
        return super().mass

    @cached_property
    def outline(self) -> tuple[Floats, Indices]:
        """The vertices and outward triangles of its surface."""
        vertices, walls, jumps = self._walls
        return vertices, np.where(jumps[:, :1] > 0, walls, walls[:, ::-1])[jumps[:, 0] != 0]

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        if self._skin is None:
            return super()._sample(count, rng, power)
        found, filled = np.empty((0, 3)), self.mass / self.frame.volume
        while len(found) < count:
            batch = min(int(1.2 * (count - len(found)) / max(filled, LEAST_FILLED)) + 64, 2**20)
            if filled < LEAST_FILLED:
                trials = self._near_chords(batch // 10 + 64, rng)
            else:
                trials = Domain._sample(self, batch, rng, power)
            found = np.r_[found, trials[self.contains(trials)]]
        return found[:count]

    def _near_chords(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw evenly from rays into the solid, up to twice as far as they stay in it.

        Rays that enter by Lambert's cosine law cover the inside evenly.
        """
        vertices, faces, _ = self._walls
        corners = vertices[faces]
        corners = corners[draw(np.cumsum(signed_sizes(corners)), 4 * count, rng)]
        entries = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), len(corners)), corners)
        inward = np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])
        ways = _unit(_unit(inward) + _unit(rng.standard_normal(inward.shape)))
        rows = np.arange(len(corners))
        lengths = np.full(len(rows), 1e-13 * (self.frame.diameter + abs(self.frame.origin).max()))
        while len(rows := rows[self.contains(entries[rows] + lengths[rows, None] * ways[rows])]):
            lengths[rows] *= 2
        rows = rng.permutation(draw(np.cumsum(lengths), count, rng))
        return entries[rows] + (lengths[rows] * rng.random(count))[:, None] * ways[rows]

    @cached_property
    def _walls(self) -> tuple[Floats, Indices, Floats]:
        if self._skin is None:
            return self._simplex_walls
        return *self._skin, np.ones((len(self._skin[1]), 2))

    @cached_property
    def _integrator(self) -> _core.Integrator:
        return super()._integrator if self._skin is None else self._enclosure

    def __repr__(self) -> str:
        kind = "triangles" if self.faces.shape[1] == 3 else "tetrahedra"
        return f"Solid({len(self.faces)} {kind}, mass={self.mass:.6g})"


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
