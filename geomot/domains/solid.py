"""Tetrahedra, or the inside of a closed surface."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices
from geomot._base.validation import LONGEST, as_points, as_vector, refuse_entries
from geomot._engine import Density, Frame
from geomot._engine.elements import SimplexDensity
from geomot._engine.walls import ShellDensity
from geomot._mesh.arrangement import true_boundary
from geomot._mesh.shells import close_shells
from geomot._mesh.simplices import enclosed_volumes
from geomot.domains.mesh_arguments import as_simplices
from geomot.domains.meshed import Meshed, as_corner_densities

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
        densities = as_corner_densities(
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
        elif not _encloses_volume(*self._skin):
            raise ValueError("mesh encloses no volume; a solid must have some")

    def stretched(self, factors: ArrayLike) -> Solid:
        """Return the solid with each coordinate multiplied by a factor.

        Parameters
        ----------
        factors : array_like, shape (3,)
            Positive numbers.

        Returns
        -------
        Solid
        """
        scales = as_vector("factors", np.broadcast_to(factors, 3), 3, limit=LONGEST)
        refuse_entries("factors", scales, scales <= 0, "factors must be positive")
        solid = copy.copy(self)
        skin = self._skin and (self._skin[0] * scales, self._skin[1])
        solid._set(vertices=self.vertices * scales, _skin=skin)
        return solid

    def _make_density(self) -> Density:
        if self._skin is None:
            return self._tetrahedra
        vertices, faces = self._skin
        return ShellDensity(vertices, faces, Frame.around(vertices))

    @cached_property
    def _tetrahedra(self) -> SimplexDensity:
        return SimplexDensity(self.vertices, self.faces, self.corner_densities)

    @cached_property
    def _skin(self) -> tuple[Floats, Indices] | None:
        """The surface that winds once round it, or None if its tetrahedra tile it."""
        if self.faces.shape[1] == 3:
            return true_boundary(self.vertices, self.faces) or (self.vertices, self.faces)
        tetrahedra = self._tetrahedra
        skin = true_boundary(*tetrahedra.walls.outward()) if len(tetrahedra.rows) else None
        if skin and enclosed_volumes(*skin).sum() < (1 - ROUNDING_OVERLAP) * tetrahedra.sizes.sum():
            return skin
        return None

    def __repr__(self) -> str:
        kind = "triangles" if self.faces.shape[1] == 3 else "tetrahedra"
        return f"Solid({len(self.faces)} {kind}, mass={self.mass:.6g})"


def _encloses_volume(vertices: Floats, faces: Indices) -> bool:
    if not len(faces):
        return False
    longest_side = np.ptp(vertices.T.copy(), axis=1).max()
    return bool(enclosed_volumes(vertices, faces).sum() > LEAST_VOLUME * longest_side**3)
