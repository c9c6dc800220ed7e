"""Reads the points and cells of unstructured grids and polygonal data in legacy VTK files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Indices
from geomot._io.elements import Elements
from geomot._io.meshio_formats import read_with_meshio
from geomot._io.polygons import CUT_IN_NUMBER, check_last_corner
from geomot._io.vtk_cells import POLYGON, POLYLINE, STRIP, to_blocks
from geomot._io.words import offsets, parse_numbers

HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*# vtk DataFile.*\n.*\n\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", re.IGNORECASE
)
TYPES = {"float": ">f4", "double": ">f8", "int": ">i4", "unsigned_int": ">u4"}
TYPES |= {"short": ">i2", "unsigned_short": ">u2", "long": ">i8", "unsigned_long": ">u8"}
TYPES |= {"char": "i1", "unsigned_char": "u1", "vtkidtype": ">i4"}
SECTION = re.compile(
    rb"\n[ \t]*(POINTS|CELLS|CELL_TYPES|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|POINT_DATA|"
    rb"CELL_DATA)[ \t]+(\d+)[ \t]*(\w*)[ \t\r]*(?=\n)",
    re.IGNORECASE,
)
ARRAY = re.compile(rb"\s*(?:OFFSETS|CONNECTIVITY)[ \t]+(\w+)[ \t\r]*(?=\n)", re.IGNORECASE)
KEYWORD_LINE = re.compile(rb"\n[ \t]*[A-Za-z]")
POLYDATA_TYPES = {b"POLYGONS": POLYGON, b"TRIANGLE_STRIPS": STRIP}


def read_vtk(path: Path) -> Elements:
    """Return the geometry, which ends where the data on points and cells start."""
    data = path.read_bytes()
    header = HEADER.match(data)
    if not header:
        raise ValueError("it does not start with the header of a legacy VTK file")
    if header[2].upper() not in (b"POLYDATA", b"UNSTRUCTURED_GRID"):
        return read_with_meshio(path)

    stream = _Stream(data, header.end(), is_text=header[1].upper() == b"ASCII")
    points = np.empty((0, 3))
    blocks = []
    untyped = None
    left_out = []
    while section := SECTION.search(data, stream.place):
        stream.check_skipped(section.start())
        name = section[1].upper()
        count = int(section[2])
        stream.place = section.end()
        if name.endswith(b"_DATA"):
            if re.search(
                rb"(?i)\n\s*(COLOR_|SCALARS|VECTORS|TENSORS|TEXTURE_|FIELD)", data[stream.place :]
            ):
                left_out.append("its data on points and cells, which a .vtu would keep")
            break
        if name == b"POINTS":
            points = stream.array(3 * count, section[3]).reshape(-1, 3)
        elif name == b"CELL_TYPES" and untyped:
            types = stream.array(count, b"int")
            # The first digit of a type of two digits names points or lines, which are left out.
            if stream.stops_in_number() and types[-1] <= POLYLINE:
                raise ValueError(CUT_IN_NUMBER)
            blocks += to_blocks(*untyped, types)
            untyped = None
        elif name == b"CELLS":
            untyped = stream.cells(count, int(section[3]))
        else:
            cells = stream.cells(count, int(section[3]))
            if stream.stops_in_number():
                check_last_corner(data, *cells, len(points))
            blocks += to_blocks(*cells, POLYDATA_TYPES[name]) if name in POLYDATA_TYPES else []
    else:
        stream.check_skipped(len(data))
    if untyped:
        raise ValueError("it is cut short: it has no CELL_TYPES")
    return Elements(points, blocks, left_out=left_out)


class _Stream:
    """A place in a file, from which arrays are read as text or as big-endian numbers."""

    def __init__(self, data: bytes, place: int, *, is_text: bool) -> None:
        self.data = data
        self.place = place
        self.is_text = is_text

    def stops_in_number(self) -> bool:
        """Say whether the last array ended the text, with no line end after it."""
        return self.is_text and self.place == len(self.data) and self.data[-1:].isdigit()

    def check_skipped(self, end: int) -> None:
        """Refuse anything between two sections but the blocks that hold no geometry."""
        skipped = self.data[self.place : end].strip()
        if skipped and not skipped.upper().startswith((b"FIELD", b"METADATA")):
            raise ValueError(f"it is cut short or damaged at {skipped[:30].decode('latin-1')!r}")

    def array(self, count: int, type_name: bytes) -> NDArray[Any]:
        """Read the array that starts on the next line."""
        name = type_name.decode().lower()
        kind = np.dtype(TYPES.get(name, name.removeprefix("vtktype"))).newbyteorder(">")
        if self.is_text:
            keyword = KEYWORD_LINE.search(self.data, self.place)
            end = keyword.start() if keyword else len(self.data)
            values = parse_numbers(self.data[self.place : end], float if kind.kind == "f" else int)
        else:
            end = self.place + 1 + count * kind.itemsize
            held = self.data[self.place + 1 : end]
            values = np.frombuffer(held, kind, len(held) // kind.itemsize)
        if len(values) != count:
            raise ValueError(
                f"it is cut short or damaged: an array has {len(values):,} of {count:,} numbers"
            )
        self.place = end
        return values.astype(float if kind.kind == "f" else np.int64)

    def cells(self, count: int, length: int) -> tuple[Indices, Indices]:
        """Read the nodes of all cells, and how many each has."""
        if ARRAY.match(self.data, self.place):  # Version 5 lists offsets, and then the nodes.
            sizes = np.diff(self._named_array(count))
            return self._named_array(length), sizes

        numbers = self.array(length, b"int")  # Each cell is a count, and then that many nodes.
        if 0 < count <= length and length % count == 0:
            table = numbers.reshape(count, -1)
            if (table[:, 0] == table.shape[1] - 1).all():
                return table[:, 1:].ravel(), table[:, 0]
        listed = numbers.tolist()
        counts = []
        place = 0
        while place < length and listed[place] >= 0:
            counts.append(listed[place])
            place += 1 + listed[place]
        if place != length or len(counts) != count:
            raise ValueError(f"it is cut short or damaged: its list does not hold {count:,} cells")
        sizes = np.array(counts, dtype=np.int64)
        return np.delete(numbers, offsets(sizes + 1)), sizes

    def _named_array(self, count: int) -> NDArray[Any]:
        heading = ARRAY.match(self.data, self.place)
        if not heading:
            raise ValueError("it is cut short: it has no CONNECTIVITY")
        self.place = heading.end()
        return self.array(count, heading[1])
