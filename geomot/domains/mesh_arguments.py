"""The one converter for every argument that is a mesh."""

import sys
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import check_size
from geomot._base.validation import as_numbers, as_points, refuse_entries
from geomot._mesh.welding import weld

BYTES_PER_FACE = 500
# Tetrahedra that share fewer edges may share none of their two "diagonals" by chance.
LEAST_SHARED_SIDES = 8
MESH_FORMS = "a Trimesh, a Scene, a Surface or (vertices, faces)"


class Triangles(NamedTuple):
    """Checked arrays, and the density at each entry of `faces` if there is one."""

    vertices: Floats
    faces: Indices
    corner_densities: Floats | None = None


class TriangleMesh(ABC):
    """An object of geomot's own that can stand for a triangle mesh."""

    @abstractmethod
    def _as_triangles(self) -> Triangles:
        """Return its arrays."""


def is_mesh(value: object) -> bool:
    """Say whether `as_simplices` takes objects of this type."""
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    return is_pair or isinstance(value, TriangleMesh) or is_from_trimesh(value)


def is_from_trimesh(value: object) -> bool:
    """Say whether it is a Trimesh or a Scene."""
    return isinstance(value, _trimesh_types("Trimesh", "Scene"))


def flattened(mesh: Any) -> Any:
    """Return the shape of a Scene as one Trimesh, as in its ``to_mesh()``. Leave other objects."""
    if not isinstance(mesh, _trimesh_types("Scene")):
        return mesh
    import trimesh

    # Bare copies, since joining textured meshes packs their pictures into an atlas.
    shapes = {
        name: trimesh.Trimesh(each.vertices, each.faces, process=False)
        for name, each in mesh.geometry.items()
        if isinstance(each, trimesh.Trimesh)
    }
    instances = [mesh.graph[node] for node in mesh.graph.nodes_geometry]
    return trimesh.util.concatenate(
        [
            shapes[name].copy().apply_transform(matrix)
            for matrix, name in instances
            if name in shapes
        ]
    )


def as_triangles(mesh: Any) -> tuple[Floats, Indices]:
    """Return checked vertices, shape (n, 2) or (n, 3), and triangles, shape (m, 3)."""
    vertices, faces = _as_checked_arrays(mesh)
    if faces.shape[1] == 4:
        raise ValueError(
            f"faces has shape {faces.shape}; it must be triangles, not quads or tetrahedra"
        )
    return vertices, faces


def as_triangles_with_density(mesh: Any) -> Triangles:
    """As `as_triangles`, for the functions that heed a density or have no use for one."""
    return (
        mesh._as_triangles() if isinstance(mesh, TriangleMesh) else Triangles(*as_triangles(mesh))
    )


def as_simplices(mesh: Any) -> tuple[Floats, Indices]:
    """As `as_triangles`, but take tetrahedra too, shape (m, 4)."""
    vertices, faces = _as_checked_arrays(mesh)
    if faces.shape[1] == 4 and (vertices.shape[1] == 2 or _are_quads(weld(vertices)[1][faces])):
        raise ValueError(
            f"faces has shape {faces.shape}, and its rows join as quads, not as tetrahedra; "
            "split them into triangles, as trimesh.Trimesh(vertices, faces) does"
        )
    return vertices, faces


def _trimesh_types(*names: str) -> tuple[Any, ...]:
    """Nobody holds a Trimesh before trimesh is imported, so it need not be imported here."""
    trimesh = sys.modules.get("trimesh")
    return tuple(getattr(trimesh, name) for name in names) if trimesh else ()


def _as_checked_arrays(mesh: Any) -> tuple[Floats, Indices]:
    if not is_mesh(mesh):
        raise TypeError(f"mesh is a {type(mesh).__name__}; it must be {MESH_FORMS}")
    if isinstance(mesh, TriangleMesh):
        vertices, faces, densities = mesh._as_triangles()
        if densities is not None:
            raise ValueError(
                f"mesh is a {type(mesh).__name__} with a density, which would be ignored here; "
                "pass (mesh.vertices, mesh.faces) to do without it"
            )
        return vertices, faces
    if not isinstance(mesh, tuple | list):
        mesh = flattened(mesh)
        mesh = mesh.vertices, mesh.faces
    points = as_numbers("vertices", mesh[0])
    faces = as_numbers("faces", mesh[1])
    vertices = as_points("vertices", points, 2 if points.shape[-1:] == (2,) else 3)
    if faces.ndim != 2 or faces.shape[1] not in (3, 4) or len(faces) == 0:
        raise ValueError(f"faces has shape {faces.shape}; it must be (m, 3) with m at least 1")
    check_size("faces", len(faces), BYTES_PER_FACE)
    bad = ~((faces >= 0) & (faces < len(vertices)) & (np.floor(faces) == faces))
    refuse_entries("faces", faces, bad, f"it must be a vertex number below {len(vertices)}")
    return vertices, faces.astype(np.int64)


def _are_quads(rows: Indices) -> bool:
    """Quads meet along their four sides and not their diagonals. Tetrahedra meet along all six."""
    edges = rows.take([[0, 1], [1, 2], [2, 3], [3, 0], [0, 2], [1, 3]], axis=1)
    first = _core.first_equal_set(edges.reshape(-1, 2))
    counts = np.bincount(first)[first].reshape(-1, 6)
    # A triangle among quads repeats a corner, so its diagonals are sides.
    counts = counts[(edges[..., 0] != edges[..., 1]).all(axis=1)]
    shared_sides = (counts[:, :4] > 1).sum()
    shared_diagonals = (counts[:, 4:] > 1).sum()
    return bool(shared_sides >= LEAST_SHARED_SIDES and shared_diagonals <= shared_sides // 20)
