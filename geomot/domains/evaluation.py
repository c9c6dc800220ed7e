"""Cells as the solvers see them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from geomot import _core
from geomot.arrays import Floats


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The cells of distinct sites in a frame, and a density's integrals over them.

    Integrals are in units of the domain's `density_unit`.
    """

    diagram: _core.Diagram
    density: _core.DensityIntegrals | None  # None if it is 1 all over the frame.

    @property
    def integrals(self) -> _core.CellIntegrals:
        """Masses and, if moments were asked for, centroids and costs."""
        return self.diagram.integrals if self.density is None else self.density.cells

    @property
    def frame_volumes(self) -> Floats:
        """The volume of each cell, inside the domain or not."""
        return self.diagram.integrals.masses

    @property
    def volumes(self) -> Floats:
        """The volume of each cell inside the domain."""
        if self.density is None or self.density.volumes.size == 0:
            return self.frame_volumes
        return self.density.volumes

    def present(self, levels: Floats) -> Floats:
        """Return levels that leave the sites of empty cells out of a search."""
        return np.where(self.frame_volumes > 0, levels, -np.inf)

    def rim_gains(self, caps: Floats) -> Floats:
        """Return the derivative of each mass by the squared radius that caps its cell."""
        assert self.density is not None
        return 0.5 * self.density.rim_masses / np.sqrt(np.maximum(caps, 1e-300))
