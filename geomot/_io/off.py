"""Reads Geomview OFF files, with their ST, C, N, 4 and n variants."""

import re
from pathlib import Path

import numpy as np

from geomot._base.arrays import Floats, Indices, in_space, ranges
from geomot._io.polygons import as_corners, check_last_corner
from geomot._io.surfaces import COLOUR, Attributes, FileSurface, as_rgba, opaque_white
from geomot._io.words import Lines, as_utf8, columns, offsets

# The counts may follow on the keyword's line, and in ModelNet even without a blank.
KEYWORD = re.compile(rb"(?P<variant>(ST|[CN4n])*)(OFF|off)(?P<rest>.*)")
WORDS_PER_TRIANGLE = 4  # The count, and three vertices.


def read_off(path: Path) -> FileSurface:
    """Return the faces, with the colours of vertices and faces, normals and UVs."""
    data = path.read_bytes()
    if re.match(rb"\w*OFF\s+BINARY", data):
        raise ValueError("it is a binary OFF file; save it as text, or as PLY")
    lines = Lines(as_utf8(data))
    variant, counts, first = _header(lines)
    dim = counts.pop(0) if "n" in variant else 3
    if dim not in (2, 3):
        raise ValueError(f"its vertices have {dim} coordinates; they must have 2 or 3")
    n_vertices, n_faces, n_edges = [*counts, 0][:3]
    n_spare = len(lines) - first - n_vertices - n_faces
    if n_spare < 0:
        raise ValueError(
            f"it is cut short: {len(lines) - first:,} lines follow a header that promises "
            f"{n_vertices:,} vertices and {n_faces:,} faces"
        )
    # Some programs list the edges too, on lines that are shorter than any face's.
    are_edges = n_spare == n_edges and (lines.sizes[-n_spare:] < WORDS_PER_TRIANGLE).all()
    if n_spare and not are_edges:
        lines.refuse(len(lines) - n_spare, f"the header promises only {n_faces:,} faces")
    if not n_vertices or not n_faces:
        raise ValueError("it has no faces")

    vertex_rows = first + np.arange(n_vertices)
    vertices, attributes, uvs = _vertices(lines, vertex_rows, variant, dim)
    corners, sizes, face_attributes = _faces(lines, first + n_vertices + np.arange(n_faces))
    check_last_corner(data, corners, sizes, n_vertices)
    return FileSurface.from_polygons(
        vertices,
        corners,
        sizes,
        vertex_attributes=attributes,
        polygon_attributes=face_attributes,
        corner_uvs=None if uvs is None else uvs[as_corners(corners, n_vertices)],
    )


def _header(lines: Lines) -> tuple[str, list[int], int]:
    """Return the letters before the optional keyword, the counts, and the first row after them."""
    keyword = KEYWORD.fullmatch(b" ".join(lines.words(0))) if len(lines) else None
    variant = keyword["variant"].decode() if keyword else ""
    words = keyword["rest"].split() if keyword else []
    row = 1 if keyword else 0
    n_counts = 3 if "n" in variant else 2  # The dimension comes first in that variant.
    while len(words) < n_counts:
        if row == len(lines):
            raise ValueError("it ends before the numbers of vertices and faces")
        words += lines.words(row)
        row += 1
    if not all(word.isdigit() for word in words):
        lines.refuse(row - 1, "an OFF file must start with OFF and its numbers of elements")
    return variant, [int(word) for word in words], row


def _vertices(
    lines: Lines, rows: Indices, variant: str, dim: int
) -> tuple[Floats, Attributes, Floats | None]:
    """Read lines of coordinates, followed as the variant says by a normal, a colour and a UV."""
    n_coordinates = dim + 1 if "4" in variant else dim  # Homogeneous coordinates have one more.
    n_geometric = n_coordinates + dim if "N" in variant else n_coordinates
    n_uv = 2 if "ST" in variant else 0
    width = max(lines.sizes[rows[0]], n_geometric + n_uv)
    lines.require(rows, lines.sizes[rows] == width, f"each vertex must have {width} numbers")
    table = lines.numbers(rows).reshape(-1, width)

    vertices = table[:, :dim] / table[:, [dim]] if "4" in variant else table[:, :dim]
    attributes = dict(zip(("nx", "ny", "nz"), table.T[n_coordinates:n_geometric], strict=False))
    channels = table[:, n_geometric : width - n_uv]
    if "C" in variant and channels.shape[1] in (3, 4):
        attributes[COLOUR] = as_rgba(channels)
    return in_space(vertices), attributes, table[:, -2:] if n_uv else None


def _faces(lines: Lines, rows: Indices) -> tuple[Floats, Indices, Attributes]:
    """Read lines of a count and that many vertex numbers, which a colour may follow."""
    numbers = lines.numbers(rows)
    starts = offsets(lines.sizes[rows])
    counts = numbers[starts]
    is_complete = (counts >= 0) & (counts < lines.sizes[rows]) & (counts == np.floor(counts))
    lines.require(rows, is_complete, "a face must have a count, and then that many vertices")
    sizes = counts.astype(np.int64)
    corners = numbers[ranges(starts + 1, sizes)]

    n_channels = lines.sizes[rows] - 1 - sizes
    lines.require(rows, n_channels <= 4, "only a colour may follow the vertices of a face")
    if not (n_channels >= 3).any():
        return corners, sizes, {}
    colours = opaque_white(len(rows))
    for count in 3, 4:
        chosen = n_channels == count
        colours[chosen] = as_rgba(columns(numbers, (starts + 1 + sizes)[chosen], count))
    return corners, sizes, {COLOUR: colours}
