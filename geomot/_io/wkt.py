"""Reads a triangulated irregular network in well-known text.

meshio's pattern for it takes exponential time on a file that is cut short.
"""

import re
from pathlib import Path

import numpy as np

from geomot._io.surfaces import FileSurface
from geomot._io.words import as_utf8, parse_numbers

TIN = re.compile(rb"\s*TIN(?:\s*ZM?)?\s*\((?:\s*\(\s*\([^()]*\)\s*\)\s*,?)++\s*\)\s*")


def read_wkt(path: Path) -> FileSurface:
    """Return the triangles, with each distinct vertex where it first appears."""
    text = as_utf8(path.read_bytes()).upper()
    if not TIN.fullmatch(text):
        raise ValueError("it is cut short, or is not one TIN of triangles")
    numbers: dict[tuple[float, ...], int] = {}
    corners: list[int] = []
    for ring in re.findall(rb"\(([^()]*)\)", text):
        points = [tuple(parse_numbers(point)[:3]) for point in ring.split(b",")]
        if list(map(len, points)) != [3] * 4 or points[0] != points[-1]:
            raise ValueError(f"triangle {len(corners) // 3} must be a closed ring in x, y and z")
        corners += [numbers.setdefault(point, len(numbers)) for point in points[:3]]
    sizes = np.full(len(corners) // 3, 3)
    return FileSurface.from_polygons(np.array(list(numbers)), np.array(corners), sizes)
