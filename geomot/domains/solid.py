"""Tetrahedra, or the inside of a closed surface."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Floats, Indices
from geomot.domains.base import Domain, draw
from geomot.domains.frame import Frame
from geomot.domains.meshed import Meshed
from geomot.domains.shells import close_shells, enclosed_volumes
from geomot.domains.simplices import as_mesh, bounding_frame, corner_densities, signed_sizes

# A solid that fills less of its bounding box is not sampled by drawing from the box.
LEAST_FILLED = 0.02


class Solid(Meshed):
    """A volume in space.

    Parameters
    ----------
    mesh : Trimesh, (vertices, triangles) or (vertices, tetrahedra)
        A surface must be closed. Its seams are welded and its winding is mended. A shell that faces
        inward within another is a cavity, and bodies that overlap stand for their union.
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
        vertices, faces = as_mesh(mesh, (3,), (3, 4))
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
        if not self._is_hollow:
            self._check_mass("volume")
        elif not self.mass > 1e-10 * np.ptp(vertices, axis=0).max() ** 3:
            raise ValueError("mesh encloses no volume; a solid must have some")

    def stretched(self, factors: Floats) -> Solid:
        """Return it with each coordinate multiplied by a positive factor."""
        solid = copy.copy(self)
        solid._set(vertices=self.vertices * factors)
        return solid

    @property
    def _is_hollow(self) -> bool:
        """Whether only its surface is known."""
        return bool(self.faces.shape[1] == 3)

    @cached_property
    def frame(self) -> Frame:
        """The bounding box."""
        return bounding_frame(self._walls[0])

    @cached_property
    def mass(self) -> float:
        """The integral of the density."""
        if self._is_hollow:
            return float(enclosed_volumes(self.vertices, self.faces).sum())
        return super().mass

    @cached_property
    def outline(self) -> tuple[Floats, Indices]:
        """The vertices and outward triangles of its surface."""
        vertices, walls, jumps = self._walls
        return vertices, np.where(jumps[:, :1] > 0, walls, walls[:, ::-1])[jumps[:, 0] != 0]

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        if not self._is_hollow:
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
        corners = self.vertices[self.faces]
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
        if self._is_hollow:
            return self.vertices, self.faces, np.ones((len(self.faces), 2))
        return super()._walls

    @cached_property
    def _integrator(self) -> _core.Integrator:
        return self._enclosure if self._is_hollow else super()._integrator

    def __repr__(self) -> str:
        kind = "triangles" if self._is_hollow else "tetrahedra"
        return f"Solid({len(self.faces)} {kind}, mass={self.mass:.6g})"


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
