"""Reads Wavefront OBJ files."""

import re
from pathlib import Path

import numpy as np

from geomot._base.arrays import Floats, Indices, in_space
from geomot._io.materials import Companions
from geomot._io.surfaces import COLOUR, MATERIAL, Attributes, FileSurface, as_rgba, opaque_white
from geomot._io.words import SPACE, Lines, as_utf8, columns, offsets, parse_numbers, word_starts

SLASH = ord("/")
# A name or a comment may end with a backslash too, and then a keyword starts the next line.
CONTINUATION = re.compile(rb"\\[ \t]*\n(?![ \t]*[A-Za-z])")
KEYWORD = re.compile(rb"(?![vf]\d)[a-z]\w*", re.IGNORECASE)
UNREAD = (b"surf", b"call")  # Free-form surfaces, and the faces of another file.
# How many numbers a vertex has: x, y and z, and then perhaps a weight, RGB or RGBA.
XYZ = 3
XYZW = 4
XYZ_RGB = 6
XYZ_RGBA = 7
FACE_RULE = "each corner of a face must be like 1, 1/2, 1//3 or 1/2/3"


def read_obj(path: Path) -> FileSurface:
    """Return the faces of all objects and groups, with colours, UVs and materials."""
    lines = Lines(CONTINUATION.sub(b" \r", as_utf8(path.read_bytes())))
    vertex_rows = lines.take_keyword(b"v")
    uv_rows = lines.take_keyword(b"vt")
    face_rows = np.sort(np.r_[lines.take_keyword(b"f"), lines.take_keyword(b"fo")])
    face_rows = _without_lines(lines, face_rows)
    material_rows = lines.take_keyword(b"usemtl")
    library_rows = lines.take_keyword(b"mtllib")
    unread = {key: lines.take_keyword(key) for key in (b"vn", b"l", b"p", b"g", b"s", b"o")}
    _check_other_statements(lines)

    vertices, vertex_attributes = _vertices(lines, vertex_rows)
    sizes = lines.sizes[face_rows]
    vertex_numbers, uv_numbers = _corners(lines, face_rows)
    corners = _from_zero(vertex_numbers, vertex_rows, face_rows, sizes)
    if (is_wrong := (corners < 0) | (corners >= len(vertices))).any():
        rule = f"it names a vertex that is not there, of {len(vertices)} counted from 1"
        lines.require(np.repeat(face_rows, sizes), ~is_wrong, rule)
    corner_uvs = None
    if len(uv_rows) and uv_numbers.any():
        corner_uvs = _uvs(lines, uv_rows, _from_zero(uv_numbers, uv_rows, face_rows, sizes))

    names, numbers = _material_numbers(lines, material_rows, face_rows)
    surface = FileSurface.from_polygons(
        vertices,
        corners,
        sizes,
        vertex_attributes=vertex_attributes,
        polygon_attributes={MATERIAL: numbers} if names else {},
        corner_uvs=corner_uvs,
    )
    companions = Companions(path)
    libraries = [_name(lines, row) for row in library_rows]
    surface.materials = companions.library_materials(libraries, names)
    surface.missing_files = companions.missing
    surface.has_normals = len(unread[b"vn"]) > 0
    if len(unread[b"l"]) or len(unread[b"p"]):
        surface.left_out.append("its points and lines")
    if max(len(unread[b"o"]), len(unread[b"g"])) > 1:
        surface.left_out.append("its division into objects and groups")
    return surface


def _without_lines(lines: Lines, rows: Indices) -> Indices:
    """Leave out faces of under three corners, unless the file stops in the middle of one."""
    is_polygon = lines.sizes[rows] >= 3
    is_ended = lines.ends[rows] < len(lines.text) - 1
    lines.require(rows, is_polygon | is_ended, "the file is cut short")
    return rows[is_polygon]


def _check_other_statements(lines: Lines) -> None:
    """Refuse a line that is no statement, or that adds a surface which would be left out."""
    for row in np.flatnonzero(lines.codes[lines.starts] != SPACE).tolist():
        words = lines.words(row)
        if not words or not (KEYWORD.fullmatch(words[0]) or words[0].startswith(b"//")):
            lines.refuse(row, "a line of an OBJ file must start with a keyword and a blank")
        if words[0] in UNREAD:
            lines.refuse(row, "only polygons are read, so save the model as a polygon mesh")


def _vertices(lines: Lines, rows: Indices) -> tuple[Floats, Attributes]:
    """Read lines of x, y and z, which a weight or a colour may follow."""
    sizes = lines.sizes[rows]
    numbers = lines.numbers(rows)
    if (sizes == 2).all():
        return in_space(numbers.reshape(-1, 2)), {}
    rule = "a vertex must have x, y and z, and may go on with a weight or a colour"
    lines.require(rows, (sizes == XYZ) | (sizes == XYZW) | (sizes >= XYZ_RGB), rule)
    starts = offsets(sizes)
    vertices = columns(numbers, starts, XYZ)
    if not (is_coloured := sizes >= XYZ_RGB).any():
        return vertices, {}
    colours = opaque_white(len(rows))
    n_channels = 4 if (sizes[is_coloured] == XYZ_RGBA).all() else 3
    colours[is_coloured] = as_rgba(columns(numbers, starts[is_coloured] + XYZ, n_channels))
    return vertices, {COLOUR: colours}


def _corners(lines: Lines, rows: Indices) -> tuple[Indices, Indices]:
    """Return the vertex and UV numbers of all corners as written, with 0 for no UV."""
    if len(rows) and lines.ends[rows[-1]] == len(lines.text) - 1:
        *_, before, last = lines.words(rows[-1])
        if last.count(b"/") != before.count(b"/") or last.endswith(b"/") != before.endswith(b"/"):
            lines.refuse(rows[-1], "the file is cut short")
    return _parse_corners(lines, rows)


def _parse_corners(lines: Lines, rows: Indices) -> tuple[Indices, Indices]:
    text = b" " + lines.joined(rows).replace(b"//", b"/0/")
    codes = np.frombuffer(text, dtype=np.uint8)
    starts = word_starts((codes <= SPACE) | (codes == SLASH))
    firsts = np.flatnonzero(codes[starts - 1] != SLASH)
    try:
        numbers = parse_numbers(text.replace(b"/", b" "), np.int64)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) == len(starts) and len(firsts) == lines.sizes[rows].sum():
        has_uv = np.diff(firsts, append=len(numbers)) > 1
        return numbers[firsts], np.where(has_uv, numbers[firsts + has_uv], 0)
    if len(rows) > 1:  # Bisect to the line at fault.
        for half in np.array_split(rows, 2):
            _parse_corners(lines, half)
    lines.refuse(rows[0], FACE_RULE)


def _from_zero(numbers: Indices, item_rows: Indices, face_rows: Indices, sizes: Indices) -> Indices:
    """Resolve numbers that count from 1, or if negative back from the latest item before a face."""
    if (numbers >= 0).all():
        return numbers - 1
    n_before = np.repeat(item_rows.searchsorted(face_rows), sizes)
    return np.where(numbers < 0, numbers + n_before, numbers - 1)


def _uvs(lines: Lines, rows: Indices, picks: Indices) -> Floats:
    """Return the UV of each corner, or NaN where it names none that is there."""
    sizes = lines.sizes[rows]
    uvs = columns(np.append(lines.numbers(rows), [0, 0]), offsets(sizes), 2)
    uvs[sizes == 0] = np.nan
    uvs[sizes == 1, 1] = 0
    return np.vstack([uvs, [np.nan, np.nan]])[picks.clip(-1, len(uvs))]


def _material_numbers(lines: Lines, rows: Indices, face_rows: Indices) -> tuple[list[str], Indices]:
    """Return the names of the materials, and each face's place among them or -1."""
    places: dict[str, int] = {}
    chosen = [places.setdefault(_name(lines, row), len(places)) for row in rows]
    return list(places), np.array([-1, *chosen], dtype=np.int32)[rows.searchsorted(face_rows)]


def _name(lines: Lines, row: int) -> str:
    """Return all that follows a keyword, since names like ``Material #25`` hold a hash."""
    return " ".join(lines.line(row).split()[1:])
