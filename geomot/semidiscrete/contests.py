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
    layout = cells._layout
    faces, sites = surface.overlaps(layout.sites.points, layout.levels, layout.workers)
    holders, corners = layout.sites.rows[sites], surface.vertices[surface.faces[faces]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    for rival in np.argsort(cells.masses - targets)[:SUSPECTS]:
        between = cells.points[rival] - cells.points[holders]
        squares, tilts = row_dots(between, between), np.cross(normals, between)
        is_flat = row_dots(tilts, tilts) < 1e-14 * row_dots(normals, normals) * squares
        margins = squares - 2 * row_dots(corners[:, 0] - cells.points[holders], between)
        margins += cells.weights[holders] - cells.weights[rival]
        is_tied = abs(margins) < 1e-4 * np.sqrt(squares) * surface.frame.diameter
        found = np.flatnonzero(is_flat & (is_tied | (cells.masses[rival] == 0)))
        if targets[rival] > 0 and len(found):
            first, second = sorted([int(rival), int(holders[found[0]])])
            return first, second, int(faces[found[0]])
    return None
