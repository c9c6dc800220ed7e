"""Reads the points, cells and data of all pieces of VTK's XML files, VTU and VTP."""

import base64
import lzma
import re
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from geomot._io.elements import Block, Elements
from geomot._io.polygons import as_corners
from geomot._io.reading import check_bytes
from geomot._io.surfaces import Attributes, stacked
from geomot._io.vtk_cells import EMPTY, LINE, POLYGON, STRIP, VERTEX, to_blocks
from geomot._io.words import offsets, parse_numbers

DUPLICATE_CELL = 1  # The bit of vtkGhostType for a cell that belongs to another piece.
# The lists of cells, in the order in which data on cells is stored, with their types of cell.
CELL_LISTS = {"Cells": None, "Verts": VERTEX, "Lines": LINE, "Polys": POLYGON, "Strips": STRIP}
# A table of blocks has their number and two unpacked sizes, and then each block's packed size.
TABLE_HEAD = 3
APPENDED = re.compile(rb"<AppendedData[^>]*?encoding=.(\w+)[^>]*>\s*_")
DECOMPRESSORS: dict[str, Any] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}


def read_vtk_xml(path: Path) -> Elements:
    """Return the pieces one after the other, without their ghost cells."""
    file = _XmlFile(path.read_bytes())
    if (kind := file.root.get("type")) not in ("UnstructuredGrid", "PolyData"):
        raise ValueError(f"it holds a {kind}; save it as an unstructured grid")
    points = [np.empty((0, 3))]
    blocks = []
    n_before = 0
    tables = []
    for piece in file.root.iterfind("*/Piece"):
        if n_points := int(piece.attrib["NumberOfPoints"]):
            points.append(file.array(piece, "Points/DataArray", 3 * n_points).reshape(-1, 3))
            blocks += [each._replace(nodes=each.nodes + n_before) for each in _cells(file, piece)]
            tables.append(file.table(piece, "PointData", n_points))
            n_before += n_points
    point_data = stacked(tables, [len(each) for each in points[1:]], file.left_out)
    fields = file.root.iterfind("*/FieldData/*")
    file.left_out += [f"the field data {node.get('Name')!r}" for node in fields]
    return Elements(np.concatenate(points), blocks, point_data, left_out=file.left_out)


def _cells(file: "_XmlFile", piece: ElementTree.Element) -> list[Block]:
    counts = np.array([int(piece.get(f"NumberOf{name}", 0)) for name in CELL_LISTS])
    ghosts = "CellData/DataArray[@Name='vtkGhostType']"
    is_ghost = None
    if piece.find(ghosts) is not None:
        is_ghost = (file.array(piece, ghosts, counts.sum()) & DUPLICATE_CELL) > 0

    data = file.table(piece, "CellData", counts.sum())
    blocks = []
    for name, first, count in zip(CELL_LISTS, offsets(counts), counts, strict=True):
        if not count:
            continue
        ends = file.array(piece, f"{name}/DataArray[@Name='offsets']", count)
        corners = file.array(piece, f"{name}/DataArray[@Name='connectivity']", ends[-1])
        corners = as_corners(corners, int(piece.attrib["NumberOfPoints"]))
        sizes = np.diff(ends, prepend=0).astype(np.int64)
        types = np.full(count, CELL_LISTS[name] or EMPTY)
        if name == "Cells":
            types = file.array(piece, "Cells/DataArray[@Name='types']", count)
        if is_ghost is not None:
            types[is_ghost[first : first + count]] = EMPTY
        rows = {key: values[first : first + count] for key, values in data.items()}
        blocks += to_blocks(corners, sizes, types, rows)
    return blocks


class _XmlFile:
    """A tree whose arrays are text, base64 or appended bytes, and may be compressed."""

    def __init__(self, data: bytes) -> None:
        if not data.rstrip().endswith(b"</VTKFile>"):
            raise ValueError("it is cut short, or is no VTK file: it does not end with </VTKFile>")
        appended = APPENDED.search(data)  # Raw bytes are not XML, so they are set aside.
        self.appended = memoryview(data)[appended.end() if appended else len(data) :]
        self.is_raw = appended is not None and appended[1] == b"raw"
        tree = data[: appended.start()] + b"</VTKFile>" if appended else data
        self.root = ElementTree.fromstring(tree)
        self.is_big_endian = self.root.get("byte_order") == "BigEndian"
        self.length_type = self._type(self.root.get("header_type", "UInt32"))
        self.unpacked_bytes = 0
        self.left_out: list[str] = []

    def table(self, piece: ElementTree.Element, where: str, count: int) -> Attributes:
        """Return the arrays on a piece's points or cells. Text and damaged arrays are left out."""
        table = {}
        for node in piece.iterfind(f"{where}/*"):
            if (name := node.get("Name", "data")) == "vtkGhostType":
                continue
            try:
                width = int(node.get("NumberOfComponents") or 1)
                values = self._numbers(node, name, count * width)
                values = values.reshape((count, width) if width > 1 else count)
                table[name] = values.astype(node.attrib["type"].lower())
            except (ValueError, TypeError, KeyError, zlib.error, lzma.LZMAError):
                self.left_out.append(f"the array {name!r}, which cannot be read as numbers")
        return table

    def array(self, piece: ElementTree.Element, where: str, count: int) -> NDArray[Any]:
        """Return the `count` numbers of the array at a path in a piece."""
        node = piece.find(where)
        if node is None:
            raise ValueError(f"one of its pieces has no {where}")
        return self._numbers(node, where, count)

    def _numbers(self, node: ElementTree.Element, where: str, count: int) -> NDArray[Any]:
        kind = self._type(node.attrib["type"])
        self.unpacked_bytes += abs(int(count)) * kind.itemsize
        check_bytes("unpacked, it", self.unpacked_bytes)
        text = " ".join([node.text or "", *(key.tail or "" for key in node)]).encode()
        match node.get("format", "ascii"):
            case "ascii":
                values = parse_numbers(text, float if kind.kind == "f" else int)
            case "binary":
                source = memoryview(b"".join(text.split()))
                values = np.frombuffer(self._unpack(source, count, kind, is_raw=False), kind)
            case _:
                source = self.appended[int(node.attrib["offset"]) :]
                values = np.frombuffer(self._unpack(source, count, kind, is_raw=self.is_raw), kind)
        if len(values) != count:
            raise ValueError(f"it is damaged: {where} has {len(values):,} of {count:,} numbers")
        return values.astype(float if kind.kind == "f" else np.int64)

    def _type(self, name: str) -> np.dtype[Any]:
        return np.dtype(name.lower()).newbyteorder(">" if self.is_big_endian else "<")

    def _unpack(
        self, source: memoryview, count: int, kind: np.dtype[Any], *, is_raw: bool
    ) -> bytes:
        """Return the bytes of an array, which follow their length or a table of blocks."""

        def take(start: int, n_bytes: int) -> tuple[bytes, int]:
            """Return some bytes, and where they end in the source."""
            n_base64 = 4 * ((n_bytes + 2) // 3)  # Four letters for each three bytes that it begins.
            end = start + (n_bytes if is_raw else n_base64)
            held = source[start:end]
            return bytes(held) if is_raw else base64.b64decode(held), end

        width = self.length_type.itemsize
        lead, lead_end = take(0, width)
        first = int(np.frombuffer(lead, self.length_type, 1)[0])
        compressor = self.root.get("compressor")
        if not compressor:
            # In base64, the length is encoded either by itself or together with the data.
            if len(lead) == width:
                return take(lead_end, first)[0][:first]
            return take(0, width + first)[0][width : width + first]
        if compressor not in DECOMPRESSORS:
            raise ValueError(f"it uses {compressor}; save it with zlib or without compression")

        n_entries = TABLE_HEAD + first
        table, table_end = take(0, n_entries * width)
        sizes = np.frombuffer(table, self.length_type, n_entries)[TABLE_HEAD:].astype(np.int64)
        packed = take(table_end, int(sizes.sum()))[0]
        unpacked = bytearray()
        for start, size in zip(offsets(sizes), sizes, strict=True):
            room = int(count) * kind.itemsize - len(unpacked)
            if room > 0:
                block = packed[start : start + size]
                unpacked += DECOMPRESSORS[compressor]().decompress(block, room + kind.itemsize)
        return bytes(unpacked)
