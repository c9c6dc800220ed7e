"""Cells on a surface in space: the restricted power diagram."""

from __future__ import annotations

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, row_dots
from geomot._base.resources import thread_count
from geomot._engine.cells import Cells, KernelCells
from geomot._engine.costs import Cost
from geomot._engine.elements import SurfaceDensity
from geomot._engine.engine import Engine, Request
from geomot._engine.sites import Sites

# How many of the cells that lack most mass are searched for a face that they contest.
MAX_SUSPECTS = 64
MAX_SQUARED_TILT = 1e-14  # The squared sine of the angle between a face and a bisector it lies in.
TIE_WIDTH = 1e-4  # How far from that face a stalled solve leaves the bisector, in diameters.


class SurfaceEngine(Engine):
    """Cuts each triangle by the bisectors of the few sites that can own a part of it."""

    density: SurfaceDensity

    @property
    def rank(self) -> int:
        return 2

    def _cut(self, request: Request) -> Cells | None:
        found = self._restrict(request, list_pieces=False)
        return KernelCells(*found[:2]) if found else None

    def pieces(self, sites: Floats, potentials: Floats) -> tuple[Indices, Indices]:
        """Return a face, as it was given, and a site for each face that has a part in a cell."""
        request = Request(sites, potentials, caps=None, guess=None, floors=None, moments=False)
        found = self._restrict(request, list_pieces=True)
        assert found is not None
        pairs = found[2]
        triangles, cells = np.divmod(np.unique(pairs @ np.array([len(sites), 1])), len(sites))
        return self.density.rows[triangles], cells

    def project(self, points: Floats, *, needs_mass: bool) -> Floats:
        return self.density.closest(points, needs_mass=needs_mass)[0]

    def explain_infeasible(
        self, sites: Sites, potentials: Floats, cost: Cost, cells: Cells, targets: Floats
    ) -> str | None:
        """A face in the bisector of two sites goes whole to one of them, whatever the weights."""
        points = sites.points
        masses = cells.moments.masses
        weights = potentials + cost.offsets(points)
        faces, owners = self.pieces(points, potentials)
        corners = self.density.given_corners(faces)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        for suspect in np.argsort(masses - targets)[:MAX_SUSPECTS]:
            between = points[suspect] - points[owners]
            squares = row_dots(between, between)
            cross_products = np.cross(normals, between)
            is_parallel = (
                row_dots(cross_products, cross_products)
                < MAX_SQUARED_TILT * row_dots(normals, normals) * squares
            )
            power_gaps = squares - 2 * row_dots(corners[:, 0] - points[owners], between)
            power_gaps += weights[owners] - weights[suspect]
            is_tied = abs(power_gaps) < TIE_WIDTH * np.sqrt(squares) * self.frame.diameter
            if len(found := np.flatnonzero(is_parallel & (is_tied | (masses[suspect] == 0)))):
                first, second = sorted(sites.rows[[suspect, owners[found[0]]]])
                return (
                    f"points[{first}] and points[{second}] contest faces[{faces[found[0]]}], which "
                    "lies in their bisector, so no weights can split it; move one of them a little "
                    "sideways"
                )
        return None

    def _restrict(
        self, request: Request, *, list_pieces: bool
    ) -> tuple[_core.Diagram, _core.DensityIntegrals, Indices] | None:
        sites, potentials, _, _, floors, moments = request
        return self.density.triangles.restrict(
            self.frame.core, sites, potentials, floors, moments, list_pieces, thread_count()
        )
