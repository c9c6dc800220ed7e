"""Meshes from and to files."""

import io
import re
from pathlib import Path
from typing import Any

import meshio
import numpy as np
import trimesh

from geomot._io.reading import reading
from geomot.arrays import Floats, Indices, in_space
from geomot.files import replacing

WRITTEN = (".ply", ".obj", ".stl", ".off", ".glb")
# meshio.read exits the process on a bad file, so each format's own reader is called.
MESHIO_FORMATS = {".mesh": "medit", ".msh": "gmsh", ".vtk": "vtk", ".vtu": "vtu"}


def read_mesh(path: Path) -> Any:
    """Return tetrahedra if there are any, or else triangles."""
    return _read(path, solid=True)


def read_surface(path: Path) -> Any:
    """Return triangles."""
    return _read(path, solid=False)


def _read(path: Path, *, solid: bool) -> Any:
    with reading(path):
        if (suffix := path.suffix.lower()) in MESHIO_FORMATS:
            return _from_meshio(getattr(meshio, MESHIO_FORMATS[suffix]).read(str(path)), solid)
        source: Any = path
        if suffix == ".obj":
            # Materials and textures would make trimesh split and reorder the vertices.
            lines = re.findall(
                r"(?m)^\s*([vf]\s.*)", path.read_text("utf-8-sig", "replace").replace("\\\n", " ")
            )
            text = re.sub(r"/\S*|#.*", "", "\n".join(lines))
            source = io.StringIO(text)
            # trimesh splits polygons as if they were convex, and meshio counts only from the start.
            if re.search(r"(?m)^f([ \t]+\S+){4}", text) and not re.search(r"(?m)^f.*-", text):
                return _from_meshio(meshio.obj.read(source), solid)
        mesh = trimesh.load_mesh(
            source, suffix[1:], process=False, skip_materials=True, maintain_order=True
        )
        if not len(mesh.faces):
            raise ValueError("it has no faces")
        return mesh


def _from_meshio(found: Any, solid: bool) -> tuple[Floats, Indices]:
    points, kinds = in_space(found.points[:, :3]), {block.type for block in found.cells}
    if others := kinds - {"vertex", "line", "triangle", "quad", "polygon", "tetra"}:
        raise ValueError(f"it has {min(others)} elements; save it as triangles or tetrahedra")
    if solid and "tetra" in kinds:
        return points, found.get_cells_type("tetra")
    faces = [_split(points, block.data) for block in found.cells if block.dim == 2]
    if not faces:
        raise ValueError("it has no faces")
    return points, np.concatenate(faces)


def _split(points: Floats, polygons: Indices) -> Indices:
    """Return fans, or for a polygon whose fan would fold, triangles that follow its outline."""
    fans = np.stack(
        np.broadcast_arrays(polygons[:, :1], polygons[:, 1:-1], polygons[:, 2:]), axis=2
    )
    corners = points[fans]
    normals = np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0])
    facing = normals.sum(axis=1)
    folded = ((normals * facing[:, None]).sum(axis=2) < 0).any(axis=1)
    parts = [fans[~folded].reshape(-1, 3)]
    for polygon, normal in zip(polygons[folded], facing[folded], strict=True):
        import shapely

        from geomot.domains.region import triangulate

        axis = abs(normal).argmax()
        flat = points[polygon][:, [(axis + 1) % 3, (axis + 2) % 3]] * [np.sign(normal[axis]), 1]
        ears = triangulate(np.array([shapely.make_valid(shapely.Polygon(flat))]))[0]
        parts.append(polygon[abs(ears[:, :, None] - flat).sum(axis=3).argmin(axis=2)])
    return np.concatenate(parts)


def write_mesh(path: Path, mesh: Any) -> None:
    """Write a Trimesh in double precision, or refuse a format that would spoil its triangles."""
    kind, options = path.suffix[1:].lower(), {}
    edge = np.median(mesh.edges_unique_length)
    if (
        kind in ("stl", "glb")
        and abs(mesh.vertices.astype(np.float32) - mesh.vertices).max() > edge / 100
    ):
        raise ValueError(
            f"{path} has too few digits for a mesh so far from the origin; write a .ply"
        )
    if kind in ("obj", "off"):
        options["digits"] = max(10 - int(np.log10(edge)), 1)
    with replacing(path) as scratch:
        if kind != "ply":
            mesh.export(scratch, file_type=kind, **options)
            return
        channels = mesh.visual.vertex_colors.T if mesh.visual.kind == "vertex" else ()
        colours = dict(zip(("red", "green", "blue", "alpha"), channels, strict=False))
        faces = [("triangle", np.array(mesh.faces, dtype=np.int32))]
        meshio.write(scratch, meshio.Mesh(mesh.vertices, faces, point_data=colours), "ply")
