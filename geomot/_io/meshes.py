"""Reads a mesh from a file of any format. The commands and `geomot.read_mesh` both start here."""

from __future__ import annotations

import bz2
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from geomot._base.arrays import Floats, Indices
from geomot._base.validation import check_type
from geomot._io import meshio_formats, scenes
from geomot._io.elements import Elements, to_simplices
from geomot._io.obj import read_obj
from geomot._io.off import read_off
from geomot._io.ply import read_ply
from geomot._io.reading import check_bytes, reading, unzip
from geomot._io.surfaces import FileSurface
from geomot._io.vtk_legacy import read_vtk
from geomot._io.vtk_xml import read_vtk_xml
from geomot._io.wkt import read_wkt

if TYPE_CHECKING:
    import trimesh

READERS: dict[str, Callable[[Path], FileSurface | Elements]] = {
    **dict.fromkeys(meshio_formats.FORMATS, meshio_formats.read_with_meshio),
    ".glb": scenes.read_glb,
    ".gltf": scenes.read_gltf,
    ".obj": read_obj,
    ".off": read_off,
    ".ply": read_ply,
    ".stl": scenes.read_stl,
    ".stl_ascii": scenes.read_stl,
    ".vtk": read_vtk,
    ".vtp": read_vtk_xml,
    ".vtu": read_vtk_xml,
    ".wkt": read_wkt,
}
ARCHIVES = (".bz2", ".zip")
CHUNK_BYTES = 2**20
# trimesh reads these if packages that geomot does not install are there.
OPTIONAL_SCENES = (".3dxml", ".3mf", ".ctm", ".dae", ".step", ".stp", ".xaml", ".zae")
VAGUE_SUFFIXES = (".dat", ".xml")  # Beside a mesh in an archive, these are notes on it.
ADVICE = "save it as PLY, OBJ, STL or GLB, or as VTU if it holds tetrahedra"


def read_mesh(
    path: str | os.PathLike[str], *, surface: bool = False
) -> trimesh.Trimesh | tuple[Floats, Indices]:
    r"""Read a surface or a tetrahedral mesh from a file, as the commands do.

    Vertices stay in the file's order, and none is merged, split or dropped. Polygons become
    triangles that follow their outlines, and second-order elements are split at their nodes.

    Parameters
    ----------
    path : path
        Its suffix names the format: OBJ, PLY, OFF, STL, glTF, VTK, Gmsh, Medit and the others
        that the manual lists under "Mesh files".
    surface : bool
        Return the faces of a file that also holds tetrahedra.

    Returns
    -------
    trimesh.Trimesh, or (vertices, tetrahedra)
        The arrays, of shapes (n, 3) and (m, 4), if the file holds tetrahedra. A Trimesh has the
        colours in ``visual``, the UVs of each face's corners in ``face_attributes["texcoord"]``,
        and in ``face_attributes["material"]`` each face's place in ``metadata["materials"]``.
        Labels and other data are in the attributes too.

    Raises
    ------
    FileNotFoundError
        If there is no such file.
    ValueError
        If it is cut short, damaged, over 2 GB, or holds something that cannot be read rightly.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import geomot as gm
    >>> dart = "v 2 0 0\nv 0.5 0.5 0\nv 0 2 0\nv 0 0 0\nf 1 2 3 4\n"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "dart.obj")
    ...     _ = path.write_text(dart)
    ...     mesh = gm.read_mesh(path)
    >>> mesh.faces.tolist(), float(mesh.area)
    ([[1, 2, 3], [1, 3, 0]], 1.0)
    """
    check_type("path", path, (str, os.PathLike), "the path of a file")
    found = _read_path(Path(path), surface=surface)
    with reading(Path(path)):
        return found.to_trimesh() if isinstance(found, FileSurface) else found


def read_surface(path: Path) -> FileSurface:
    """Return the faces of a file, with all that it says of them."""
    found = _read_path(path, surface=True)
    if not isinstance(found, FileSurface) or not len(found.faces):
        raise ValueError(f"{path} cannot be read: it has no faces")
    return found


def _read_path(path: Path, *, surface: bool) -> FileSurface | tuple[Floats, Indices]:
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file")
    check_bytes(str(path), path.stat().st_size)
    with reading(path):
        read = _read_archive if path.suffix.lower() in ARCHIVES else _read_file
        return read(path, surface=surface)


def _read_file(path: Path, *, surface: bool) -> FileSurface | tuple[Floats, Indices]:
    suffix = path.suffix.lower()
    try:
        if suffix in READERS:
            found = READERS[suffix](path)
        elif suffix in meshio_formats.OPTIONAL_FORMATS:
            found = meshio_formats.read_with_meshio(path)
        elif suffix in OPTIONAL_SCENES:
            found = scenes.read_scene(path, path.read_bytes(), suffix[1:])
        else:
            raise ValueError(f"its suffix {suffix!r} names no format of meshes; {ADVICE}")
    except ImportError as error:
        raise ValueError(f"it needs the package {error.name}; install that, or {ADVICE}") from error
    return to_simplices(found, surface=surface) if isinstance(found, Elements) else found


def _read_archive(path: Path, *, surface: bool) -> FileSurface | tuple[Floats, Indices]:
    """Return the one mesh in an archive, or all its surfaces together."""
    known = {*READERS, *meshio_formats.OPTIONAL_FORMATS, *OPTIONAL_SCENES}
    with TemporaryDirectory(prefix="geomot-") as folder:
        members = [each for each in _unpack(path, Path(folder)) if each.suffix.lower() in known]
        members = [each for each in members if each.suffix.lower() not in VAGUE_SUFFIXES] or members
        if not members:
            raise ValueError(f"it holds no mesh file; {ADVICE}")
        if len({each.stem for each in members}) < len({(m.stem, m.suffix) for m in members}):
            raise ValueError("it holds one name in several formats; unpack it and choose one")
        parts = []
        for member in members:
            try:
                parts.append(_read_file(member, surface=surface))
            except ValueError as error:
                raise ValueError(f"in {member.name}, {error}") from error
    if len(parts) == 1:
        return parts[0]
    surfaces = [part for part in parts if isinstance(part, FileSurface)]
    if len(surfaces) < len(parts):
        raise ValueError("it holds tetrahedra and other meshes; unpack it and choose one")
    return FileSurface.joined(surfaces)


def _unpack(path: Path, folder: Path) -> list[Path]:
    """Unpack an archive into a folder, and return its files in order."""
    if path.suffix.lower() == ".zip":
        return unzip(path, folder)
    with bz2.open(path) as packed, (folder / path.stem).open("wb") as file:
        while chunk := packed.read(CHUNK_BYTES):
            check_bytes("unpacked, it", file.tell() + len(chunk))
            file.write(chunk)
    return [folder / path.stem]
