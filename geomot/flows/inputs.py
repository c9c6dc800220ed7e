"""Makes meshes and vertex masses for flows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums, in_space
from geomot._base.resources import honours_workers
from geomot._base.validation import as_points, as_vector, check_not_negative
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.polygons import triangulate
from geomot._mesh.simplices import barycentric_coordinates, signed_sizes
from geomot.domains.mesh_arguments import as_triangles
from geomot.domains.region import Region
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
    """Share point masses, or a density on faces, among the vertices of a mesh.

    Parameters
    ----------
    mesh : Trimesh or (vertices, faces)
    points : array_like, shape (k, d), optional
        Each moves to the nearest place on the mesh. The corners of that face share its mass so
        that the centre of mass stays there.
    masses : array_like, shape (k,), optional
        Of the points; by default 1 each.
    face_density : array_like, shape (m,), optional
        Mass per area. It is added to that of the points.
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
    vertices, faces = as_triangles(mesh)
    if points is None and (face_density is None or masses is not None):
        raise ValueError("points is missing; give points, or face_density alone")
    found = np.zeros(len(vertices))
    if face_density is not None:
        density = as_vector("face_density", face_density, len(faces))
        thirds = (
            check_not_negative("face_density", density) * abs(signed_sizes(vertices[faces])) / 3
        )
        found += group_sums(faces.ravel(), thirds.repeat(3), len(vertices))
    if points is not None:
        places = in_space(as_points("points", points, vertices.shape[1]))
        amounts = (
            np.ones(len(places)) if masses is None else as_vector("masses", masses, len(places))
        )
        surface = SurfaceDensity(in_space(vertices), faces, None)
        if not surface.mass:
            raise ValueError("mesh has no area; at least one face must have")
        nearest, homes = surface.closest(places)
        shares = barycentric_coordinates(nearest, surface.given_corners(homes))
        shares *= check_not_negative("masses", amounts)[:, None]
        found += group_sums(faces[homes].ravel(), shares.ravel(), len(vertices))
    return found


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
