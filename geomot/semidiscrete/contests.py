"""Recognises the one problem that has no solution: two points contest a flat face."""

import numpy as np

from geomot.arrays import Floats, row_dots
from geomot.diagrams import PowerDiagram
from geomot.domains import Surface

SUSPECTS = 64


def find_contest(cells: PowerDiagram, targets: Floats) -> tuple[int, int, int] | None:
    """Return two rows with wrong masses, and a face that lies in their bisector.

    The whole face then goes to one point or the other, and no weights can split it.
    """
    surface = cells.domain
    if not isinstance(surface, Surface) or surface.dim == 2:
        return None
    corners = surface.vertices[surface.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    owners = cells.rasterize()
    errors = abs(cells.masses - targets)
    suspects = np.argsort(-errors)[:SUSPECTS]
    suspects = suspects[targets[suspects] > 0]
    for first in suspects:
        faces = np.flatnonzero((owners == first) & normals.any(axis=1))
        for second in suspects[suspects != first]:
            between = cells.points[second] - cells.points[first]
            tilts = np.cross(normals[faces], between)
            sizes = row_dots(normals[faces], normals[faces]) * (between @ between)
            flat = faces[row_dots(tilts, tilts) < 1e-14 * sizes]
            arms = corners[flat, 0] - cells.points[first]
            margins = (
                between @ between
                - 2 * arms @ between
                + cells.weights[first]
                - cells.weights[second]
            )
            tied = flat[abs(margins) < 1e-4 * np.linalg.norm(between) * surface.frame.diameter]
            if len(tied):
                return int(min(first, second)), int(max(first, second)), int(tied[0])
    return None
