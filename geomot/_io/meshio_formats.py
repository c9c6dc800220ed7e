"""Reads finite-element formats through meshio, and refuses what it would misread."""

import io
import re
from contextlib import redirect_stderr
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from geomot._io.elements import Block, Elements
from geomot._io.gmsh_groups import check_version, with_groups
from geomot._io.polygons import CUT_IN_NUMBER, MOST_DIGITS
from geomot._io.surfaces import Attributes

# meshio.read exits the process on a bad file, so each format's own module is called.
FORMATS = {
    ".avs": "avsucd",
    ".bdf": "nastran",
    ".dat": "tecplot",
    ".dato": "permas",
    ".f3grid": "flac3d",
    ".fem": "nastran",
    ".inp": "abaqus",
    ".mdpa": "mdpa",
    ".mesh": "medit",
    ".meshb": "medit",
    ".msh": "gmsh",
    ".nas": "nastran",
    ".post": "permas",
    ".su2": "su2",
    ".tec": "tecplot",
    ".ugrid": "ugrid",
    ".vol": "netgen",
    ".vtk": "vtk",
    ".xml": "dolfin",
}
# These need h5py or netCDF4, which geomot does not install.
OPTIONAL_FORMATS = {".cgns": "cgns", ".h5m": "h5m", ".hmf": "hmf", ".med": "med"}
OPTIONAL_FORMATS |= dict.fromkeys([".e", ".ex2", ".exo"], "exodus")
OPTIONAL_FORMATS |= dict.fromkeys([".xdmf", ".xmf"], "xdmf")

# These readers take an open file. Several of them never return from one that is cut short.
TEXT_READERS = {"abaqus", "avsucd", "medit", "nastran", "permas", "su2", "tecplot"}
STREAM_READERS = {"mdpa": "meshio.mdpa._mdpa", "netgen": "meshio.netgen._netgen"}
# What a whole file holds after its last element.
END_MARKS = {"gmsh": rb"\$EndElements", "nastran": rb"ENDDATA", "permas": rb"(?i)\$(END|FIN)"}
# Text formats whose last word may be a node of an element.
OPEN_ENDED = {"abaqus", "avsucd", "flac3d", "su2", "tecplot"}
# Kinds of element that meshio lacks, and those it has with the same nodes.
ABAQUS_ALIASES = {b"CPS6": b"CPE6", b"CPS8": b"S8R", b"M3D9": b"S9R5", b"C3D4H": b"C3D4"}
# A pattern, how often meshio can take it, and what it stands for.
LIMITS = {
    "abaqus": [
        (rb"(?im)^\*node[ \t\r]*(,|$)", 1, "several blocks of nodes"),
        (rb"(?im)^\*instance\b", 1, "several instances"),
        (rb"(?im)^\*instance\b.*\n\s*[-+.\d]", 0, "an instance that is moved"),
    ],
    "gmsh": [(rb"\n\$Elements", 1, "several meshes")],
    "nastran": [(rb"(?m)^INCLUDE\b", 0, "an INCLUDE statement")],
    "tecplot": [(rb"(?im)^[ \t]*zone\b", 1, "several zones")],
}


class _FiniteFile(io.FileIO):
    """A file that raises when a reader keeps asking for more after its end."""

    reads_left = 100  # At the end of the file. Buffers ask a few times, and a stuck reader forever.

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        if not count:
            self.reads_left -= 1
            if self.reads_left < 0:
                raise EOFError("it is cut short")
        return count


def read_with_meshio(path: Path) -> Elements:
    """Return the nodes and elements of a file in one of `FORMATS` or `OPTIONAL_FORMATS`."""
    name = (FORMATS | OPTIONAL_FORMATS)[path.suffix.lower()]
    data = path.read_bytes()
    if name == "gmsh":
        check_version(data)
    _check_text(data, name)
    try:
        with redirect_stderr(io.StringIO()):  # meshio prints remarks on data that is not used here.
            mesh = _read_respelled(path, data, name)
    except ImportError:
        raise
    except Exception as error:
        raise ValueError(
            f"it is cut short, damaged, or not in a form of the {name} format that can be read "
            f"({str(error) or type(error).__name__}); save it as VTU"
        ) from error
    if np.any(mesh.point_data.get("nastran:ref", 0) > 0) and b"\nCORD" in data:
        raise ValueError("it has nodes in local coordinate systems; save it as VTU")
    cell_data = {k: v for k, v in mesh.cell_data.items() if _says_anything(k, v)}
    blocks = [
        Block(block.type, block.data, _rows({k: v[n] for k, v in cell_data.items()}, len(block)))
        for n, block in enumerate(mesh.cells)
    ]
    if name in OPEN_ENDED:
        _check_last_node(data, len(mesh.points))
    if name == "su2":
        _check_su2(data, sum(len(block.nodes) for block in blocks))
    if name == "gmsh":
        return with_groups(mesh.points, blocks, data)
    point_data = {k: v for k, v in mesh.point_data.items() if _says_anything(k, [v])}
    left_out = [f"the set {each!r}" for each in (*mesh.cell_sets, *mesh.point_sets)]
    if name == "medit":
        marks = re.findall(rb"(?m)^\s*(Corners|Ridges|Required\w+)\s", data)
        left_out += [f"its {mark.decode()}" for mark in marks]
    return Elements(mesh.points, blocks, _rows(point_data, len(mesh.points)), left_out=left_out)


def _says_anything(name: str, arrays: list[Any]) -> bool:
    """A format's own column, such as ``medit:ref``, is there even if it holds only zeros."""
    return ":" not in name or any(np.any(values) for values in arrays)


def _rows(table: dict[str, Any], count: int) -> Attributes:
    arrays = {name: np.asarray(values) for name, values in table.items()}
    return {name: values for name, values in arrays.items() if values.shape[:1] == (count,)}


def _check_text(data: bytes, name: str) -> None:
    if name in END_MARKS and not re.search(END_MARKS[name], data):
        raise ValueError(
            f"it is cut short, or is no {name} file: its elements have no end mark; "
            "if it is whole, save it as VTU"
        )
    for pattern, most, feature in LIMITS.get(name, []):
        if len(re.findall(pattern, data)) > most:
            raise ValueError(f"it has {feature}; save it as one mesh in VTU")


def _check_last_node(data: bytes, n_nodes: int) -> None:
    """Refuse a text without a last line end if one more digit would name a node too."""
    number = re.search(rb"[\s,]([1-9]\d*)\Z", data[-MOST_DIGITS:])
    if number and 10 * int(number[1]) <= n_nodes:
        raise ValueError(CUT_IN_NUMBER)


def _check_su2(data: bytes, n_elements: int) -> None:
    """Hold the file to its counts, which meshio takes for upper limits."""

    def promised(keyword: bytes) -> int:
        return sum(map(int, re.findall(rb"(?m)^[ \t]*(?:%b)=[ \t]*(\d+)" % keyword, data)))

    n_markers = len(re.findall(rb"(?m)^[ \t]*MARKER_ELEMS=", data))
    if n_elements < promised(b"NELEM|MARKER_ELEMS") or n_markers < promised(b"NMARK"):
        raise ValueError("it is cut short: it has fewer elements or markers than it promises")
    if b"NMARK" not in data and not data[-1:].isspace():  # It may end with a coordinate.
        raise ValueError(CUT_IN_NUMBER)


def _read_respelled(path: Path, data: bytes, name: str) -> Any:
    """Read a file, or a copy in the dialect that meshio knows."""
    known = data
    if name == "gmsh":
        known = _gmsh_geometry(data)
    elif name == "nastran" and b"BEGIN BULK" not in data:
        known = b"BEGIN BULK\n" + data
    elif name == "abaqus":
        known = re.sub(rb"(?<==)\w+", lambda kind: ABAQUS_ALIASES.get(kind[0], kind[0]), data)
    if known == data:
        return _read(path, name)
    with TemporaryDirectory(prefix="geomot-") as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(known)
        return _read(copy, name)


def _read(path: Path, name: str) -> Any:
    import meshio

    if path.suffix.lower() == ".meshb" or name not in {*TEXT_READERS, *STREAM_READERS}:
        return getattr(meshio, name).read(str(path))
    with io.BufferedReader(_FiniteFile(str(path))) as file:
        stream: Any = file
        if name != "mdpa":
            stream = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        if name in STREAM_READERS:
            return import_module(STREAM_READERS[name]).read_buffer(stream)
        return getattr(meshio, name).read(stream)


def _gmsh_geometry(data: bytes) -> bytes:
    """Leave out the sections that `with_groups` reads, on which meshio may fail."""
    # Gmsh writes version 4.0 as 4, which meshio takes for 4.1. Only 4.0 has two counts of nodes.
    if re.search(rb"\$Nodes\s+\d+ \d+[ \r]*\n", data):
        data = re.sub(rb"(\$MeshFormat\s+4) ", rb"\1.0 ", data, count=1)
    return b"".join(
        data[data.index(b"$" + name) : data.index(b"$End" + name)] + b"$End%b\n" % name
        for name in (b"MeshFormat", b"Nodes", b"Elements")
    )
