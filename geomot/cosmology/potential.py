"""The Kantorovich potentials of a reconstruction on a mesh, and the fields that follow from them.

Matter that began at q has moved by Ψ = -∇φ(q), where φ(q) = ½ min(|q - xᵢ|² - wᵢ). Matter that is
now at x has moved by -∇χ(x), where χ is the c-transform of φ.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import ndimage

from geomot._base.arrays import Bools, Floats, row_dots
from geomot.cosmology.mesh import SEARCH_CHUNK, Mesh, chunks
from geomot.diagrams import PowerDiagram
from geomot.domains import frame_of


class Stencil(NamedTuple):
    """The central difference for a derivative of some order."""

    order: int
    weights: tuple[float, ...]


FIRST = Stencil(order=1, weights=(-0.5, 0.0, 0.5))
SECOND = Stencil(order=2, weights=(1.0, -2.0, 1.0))


@dataclass(frozen=True, eq=False)
class Potential:
    """The `values` of φ on a mesh, and which voxels are `inside` the domain."""

    mesh: Mesh
    values: Floats
    inside: Bools
    reach: Floats  # The longest displacement along each axis.

    @classmethod
    def sample(cls, cells: PowerDiagram, mesh: Mesh, squeeze: Floats) -> Self:
        """Evaluate φ from the cells, whose coordinates are those of the mesh times `squeeze`."""
        frame = frame_of(cells.domain)
        values = np.zeros(mesh.size)
        inside = np.zeros(mesh.size, dtype=bool)
        reach = np.zeros(3)
        for rows in chunks(mesh.size, SEARCH_CHUNK):
            voxels = np.arange(rows.start, rows.stop)
            places = mesh.centres(voxels) * squeeze
            owners = cells.locate(places)
            found = owners >= 0
            owners = owners[found]
            moves = frame.shortest(cells.points[owners] - places[found])
            values[voxels[found]] = (row_dots(moves, moves) - cells.weights[owners]) / 2
            inside[voxels] = found
            reach = np.maximum(reach, abs(moves).max(axis=0, initial=0) / squeeze)
        return cls(mesh, values.reshape(mesh.shape), inside.reshape(mesh.shape), reach)

    def displacements(self, smoothing: float, squeeze: Floats) -> Floats:
        """Return -∇χ, smoothed, with its components on a last axis.

        With the `squeeze` of the transport it is a function of redshift space, and with ones, of
        real space.
        """
        mesh = self.mesh
        chi = np.where(self.inside, self.values, self.values.min() - mesh.frame.diameter**2)
        # χ(x) = max(φ(q) - ½|x - q|²) is a dilation by a paraboloid, which separates by axes.
        for axis, step in enumerate(mesh.steps):
            radius = min(int(self.reach[axis] / step) + 2, mesh.shape[axis])
            parabola = -0.5 * (squeeze[axis] * step * np.arange(-radius, radius + 1)) ** 2
            structure = np.moveaxis(parabola[:, None, None], 0, axis)
            chi = ndimage.grey_dilation(chi, structure=structure, mode=mesh.modes[axis])
        field = np.empty((*mesh.shape, 3))
        for axis in range(3):
            field[..., axis] = -mesh.smooth(self._difference(chi, axis, FIRST), smoothing)
        return field

    def invariants(self, smoothing: float) -> tuple[Floats, Floats]:
        """Return the trace of the Hessian of φ, and its second invariant after smoothing."""
        extend = self._extension()
        trace = np.zeros(self.mesh.shape)
        smoothed_trace = np.zeros(self.mesh.shape)
        second = np.zeros(self.mesh.shape)
        for axis in range(3):
            entry = self._difference(self.values, axis, SECOND)[extend]
            trace += entry
            entry = self.mesh.smooth(entry, smoothing)
            second += smoothed_trace * entry
            smoothed_trace += entry
        for row, column in combinations(range(3), 2):
            entry = self._difference(self._difference(self.values, row, FIRST), column, FIRST)
            second -= self.mesh.smooth(entry[extend], smoothing) ** 2
        return trace, second

    def _difference(self, field: Floats, axis: int, stencil: Stencil) -> Floats:
        weights = np.divide(stencil.weights, self.mesh.steps[axis] ** stencil.order)
        return ndimage.correlate1d(field, weights, axis, mode=self.mesh.modes[axis])

    def _extension(self) -> Any:
        """Return the index that gives each voxel the nearest one whose stencil is all inside."""
        modes = ["wrap" if repeats else "constant" for repeats in self.mesh.frame.periodic]
        interior = ndimage.minimum_filter(self.inside, size=3, mode=modes)
        if interior.all():
            return ...
        if not interior.any():
            raise ValueError("there are too few positions to resolve a field in this domain")
        return tuple(
            ndimage.distance_transform_edt(~interior, return_distances=False, return_indices=True)
        )
