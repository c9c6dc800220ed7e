"""Makes meshes and vertex masses for flows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums, in_space
from geomot._base.resources import honours_workers
from geomot._base.validation import as_points, as_vector, check_not_negative
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.polygons import triangulate
from geomot._mesh.simplices import SIDES, barycentric_coordinates, signed_sizes
from geomot._mesh.tetrahedra import TetrahedralMesh
from geomot.domains import Solid
from geomot.domains.mesh_arguments import as_simplices
from geomot.domains.region import Region
from geomot.flows.meshes.solids import SolidSpace
from geomot.flows.meshes.space import MeshSpace
from geomot.flows.meshes.surfaces import SurfaceSpace
from geomot.remeshing import remesh


@honours_workers
def vertex_masses(
    mesh: Any,
    points: ArrayLike | None = None,
    masses: ArrayLike | None = None,
    *,
    face_density: ArrayLike | None = None,
    workers: int | None = None,
) -> Floats:
    """Share point masses, or a density, among the vertices of a mesh.

    Parameters
    ----------
    mesh : Trimesh, (vertices, faces), (vertices, tetrahedra) or a Solid of tetrahedra
    points : array_like, shape (k, d), optional
        Each moves to the nearest place of the mesh. The corners of that face or tetrahedron share
        its mass so that the centre of mass stays there.
    masses : array_like, shape (k,), optional
        Of the points; by default 1 each.
    face_density : array_like, shape (m,), optional
        Mass per area of each face, or per volume of each tetrahedron. It is added to that of the
        points.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    ndarray, shape (n_vertices,)

    Examples
    --------
    >>> import geomot as gm
    >>> gm.flows.vertex_masses(([[0, 0], [4, 0], [0, 4]], [[0, 1, 2]]), [[1, 2]], [8])
    array([2., 2., 4.])
    """
    vertices, cells = _as_cells(mesh)
    if points is None and (face_density is None or masses is not None):
        raise ValueError("points is missing; give points, or face_density alone")
    found = np.zeros(len(vertices))
    if face_density is not None:
        density = as_vector("face_density", face_density, len(cells))
        totals = check_not_negative("face_density", density) * abs(signed_sizes(vertices[cells]))
        count = cells.shape[1]
        found += group_sums(cells.ravel(), totals.repeat(count) / count, len(vertices))
    if points is not None:
        places = in_space(as_points("points", points, vertices.shape[1]))
        amounts = (
            np.ones(len(places)) if masses is None else as_vector("masses", masses, len(places))
        )
        share = _shares_on_triangles if cells.shape[1] == 3 else _shares_in_tetrahedra
        corners, shares = share(in_space(vertices), cells, places)
        shares *= check_not_negative("masses", amounts)[:, None]
        found += group_sums(corners.ravel(), shares.ravel(), len(vertices))
    return found


def _shares_on_triangles(
    vertices: Floats, faces: Indices, places: Floats
) -> tuple[Indices, Floats]:
    """Return the corners of the face nearest to each place, and barycentric coordinates there."""
    surface = SurfaceDensity(vertices, faces, None)
    if not surface.mass:
        raise ValueError("mesh has no area; at least one face must have")
    nearest, homes = surface.closest(places)
    return faces[homes], barycentric_coordinates(nearest, surface.given_corners(homes))


def _shares_in_tetrahedra(
    vertices: Floats, cells: Indices, places: Floats
) -> tuple[Indices, Floats]:
    """As `_shares_on_triangles`. A place outside goes to the boundary, and has three shares."""
    mesh = TetrahedralMesh.of(vertices, cells)
    homes = mesh.locate(places)
    inside = homes >= 0
    corners = cells[homes]
    shares = np.zeros(corners.shape)
    # Each coordinate is the volume between the place and the opposite face.
    arms = (vertices[corners[inside]] - places[inside, None]) / mesh.scale
    volumes = abs(np.linalg.det(arms[:, SIDES[4]]))
    shares[inside] = volumes / volumes.sum(axis=1, keepdims=True)
    if not inside.all():
        corners[~inside, :3], shares[~inside, :3] = _shares_on_triangles(
            vertices, mesh.boundary(cells), places[~inside]
        )
    return corners, shares


def mesh_space(mesh: Any, *, discrete: bool) -> MeshSpace:
    """Return the space of triangles, tetrahedra or a `Solid`."""
    vertices, cells = _as_cells(mesh)
    kind = SurfaceSpace if cells.shape[1] == 3 else SolidSpace
    return kind(vertices, cells, discrete=discrete)


def _as_cells(mesh: Any) -> tuple[Floats, Indices]:
    """As `as_simplices`, but take a `Solid` that is made of tetrahedra too."""
    if not isinstance(mesh, Solid):
        return as_simplices(mesh)
    if mesh.faces.shape[1] == 3:
        raise TypeError(
            "mesh is a Solid made from a surface, and a flow through it needs tetrahedra; fill it "
            "with a mesher such as Gmsh, or pass the surface itself to stay on that"
        )
    if mesh.corner_densities is not None:
        raise ValueError(
            "mesh is a Solid with a density, which would be ignored here; pass "
            "(mesh.vertices, mesh.faces) to do without it"
        )
    if mesh._skin is not None:
        raise ValueError(
            "mesh is a Solid whose tetrahedra overlap, and a flow cannot cross where they do; "
            "untangle them, or pass (mesh.vertices, mesh.faces) to go only where they are joined"
        )
    return mesh.vertices, mesh.faces


@honours_workers
def mesh_region(
    region: Any,
    n_vertices: int | None = None,
    *,
    edge_length: float | None = None,
    workers: int | None = None,
) -> tuple[Floats, Indices]:
    """Fill a region with even triangles, on which flow goes round its holes and bays.

    Parameters
    ----------
    region : Region, or what `Region` takes
    n_vertices : int, optional
        By default, 5,000.
    edge_length : float, optional
        In place of `n_vertices`.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    vertices : ndarray, shape (n, 2)
    faces : ndarray, shape (m, 3)

    Examples
    --------
    >>> import geomot as gm, shapely
    >>> gm.flows.mesh_region(shapely.box(0, 0, 2, 1), 100)[0].shape
    (100, 2)
    """
    outline = (region if isinstance(region, Region) else Region(region)).outline
    corners = triangulate(np.array([outline]))[0].reshape(-1, 2)
    count = 5000 if n_vertices is None and edge_length is None else n_vertices
    result = remesh(
        (corners, np.arange(len(corners)).reshape(-1, 3)), count, edge_length=edge_length
    )
    return result.vertices, result.faces
