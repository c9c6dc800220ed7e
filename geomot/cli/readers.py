"""Meshes, images, fields and particles from files. A failure names the file."""

from pathlib import Path
from typing import Any

import numpy as np

import geomot as gm
from geomot.cli.jobs import reading

# meshio.read exits the process on a bad file, so each format's own reader is called.
MESHIO_FORMATS = {".mesh": "medit", ".msh": "gmsh", ".vtk": "vtk", ".vtu": "vtu"}


def read_mesh(path: Path, *, solid: bool = False, in_order: bool = False) -> Any:
    """Return triangles or, for a `solid`, tetrahedra if there are any.

    With `in_order`, the vertices are those of the file, also where a seam has two normals.
    """
    with reading(path):
        if (suffix := path.suffix.lower()) not in MESHIO_FORMATS:
            import trimesh

            mesh = trimesh.load_mesh(
                path, process=False, skip_materials=True, maintain_order=in_order
            )
            if not len(mesh.faces):
                raise ValueError("it has no faces")
            return mesh
        import meshio

        found = getattr(meshio, MESHIO_FORMATS[suffix]).read(str(path))
        cells = found.cells_dict
        kinds = [kind for kind in cells if kind not in ("vertex", "line")]
        if set(kinds) - {"triangle", "tetra"} or not (solid or "triangle" in kinds):
            wanted = "triangles or tetrahedra" if solid else "triangles"
            raise ValueError(f"its elements are {', '.join(kinds)}; they must be {wanted}")
        return found.points, cells["tetra" if solid and "tetra" in cells else "triangle"]


def read_image(path: Path, *, invert: bool = False) -> "gm.Grid":
    """Return brightness, or darkness."""
    with reading(path):
        return gm.Grid.from_image(path, invert=invert)


def read_field(path: Path) -> Any:
    """Return a mass for each vertex, from an array or a table."""
    if path.suffix.lower() == ".npy":
        with reading(path):
            return np.load(path).squeeze()
    from geomot.cli.tables import read_column

    return read_column(path, "mass")


def read_particles(path: Path) -> tuple[Any, Any]:
    """Return positions, and masses or None."""
    if path.suffix.lower() not in (".npy", ".npz"):
        from geomot.cli.tables import read_points

        table = read_points(path, ("mass",))
        return table.points, table.columns.get("mass")
    with reading(path), path.open("rb") as file:
        stored = np.load(file)
        if isinstance(stored, np.ndarray):
            return stored, None
        if "positions" not in stored:
            raise ValueError(f"it has the arrays {', '.join(stored)}; one must be named positions")
        return stored["positions"], stored.get("masses")
