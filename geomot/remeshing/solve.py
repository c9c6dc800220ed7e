"""Remeshing, from the user's arguments to the result."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, group_sums, in_space
from geomot._base.monitoring import Callback, monitor
from geomot._base.resources import check_size, honours_workers, thread_count
from geomot._base.validation import (
    as_count,
    as_number,
    as_numbers,
    as_vector,
    check_amounts,
    refuse_entries,
)
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.simplices import barycentric_coordinates, signed_sizes
from geomot.domains.mesh_arguments import as_triangles_with_density, flattened
from geomot.remeshing.crossings import tangled_vertices
from geomot.remeshing.features import Curves, find_creases
from geomot.remeshing.placing import fitted
from geomot.remeshing.result import Remeshing
from geomot.remeshing.schedule import Schedule
from geomot.remeshing.sizing import curve_sizes, vertex_sizes

BYTES_PER_VERTEX = 1500
MOST_REFINEMENTS = 6


@honours_workers
def remesh(
    mesh: Any,
    n_vertices: int | None = None,
    *,
    edge_length: float | None = None,
    crease_angle: float | None = None,
    feature_edges: ArrayLike | None = None,
    fixed: ArrayLike | None = None,
    density: ArrayLike | None = None,
    adaptivity: float = 0.0,
    fit: bool = False,
    tol: float = 0.004,
    max_iter: int = 50,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Remeshing:
    """Give a surface new, well-shaped triangles, with the same topology and features.

    Edges are split, collapsed and flipped in the manner of Botsch and Kobbelt (2004), and vertices
    take Lloyd steps along the surface.
    The result has the genus, components, boundary loops and orientation of the input.

    Parameters
    ----------
    mesh : Trimesh, Scene, Surface or (vertices, faces)
        Seams are welded. Mixed winding, slivers and non-manifold edges are fine.
    n_vertices : int, optional
        The exact number of vertices. By default, as many as the welded input has.
    edge_length : float, optional
        The typical length of an edge, instead of `n_vertices`.
    crease_angle : float, optional
        Keep exactly the edges whose faces' normals differ by more than this many degrees, so 180
        keeps none. By default, creases over 30° are kept if they stand out from noise.
    feature_edges : array_like of int, shape (k, 2), optional
        More edges of the input to keep.
    fixed : array_like of int, optional
        Vertices of the input to keep.
    density : array_like, shape (len(vertices),), optional
        The relative number of new vertices for each unit of area. By default, a `Surface`'s own.
    adaptivity : float
        From 0, for even sizes, to 1, for sizes that follow the curvature and even out the error.
    fit : bool
        Let vertices off features leave the surface, so that the faces lie closer to it.
    tol : float
        Stop when vertices are this many edge lengths from their centroids, in the root mean square.
    max_iter : int
        The most Lloyd steps to take.
    workers, callback, progress
        As in `transport`.

    Returns
    -------
    Remeshing

    Raises
    ------
    ValueError
        If the topology and corners need more than `n_vertices`. It gives a count that works.

    References
    ----------
    M. Botsch and L. Kobbelt, "A remeshing approach to multiresolution modeling", Symposium on
    Geometry Processing (2004).

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> plate = gm.remesh(trimesh.creation.box([1, 1, 0.01]), 500).to_trimesh()
    >>> len(plate.vertices), plate.is_watertight, round(float(plate.volume), 9)
    (500, True, 0.01)
    """
    mesh = flattened(mesh)
    vertices, faces, corner_densities = as_triangles_with_density(mesh)
    if corner_densities is not None:
        if density is not None:
            raise ValueError("mesh is a Surface with a density, and density is given; give one")
        density = _at_vertices(vertices, faces, corner_densities)
    tol = as_number("tol", tol)
    max_iter = as_count("max_iter", max_iter, least=0)
    if density is not None:
        density = check_amounts("density", as_vector("density", density, len(vertices)))
    welded = HalfedgeMesh.of(in_space(vertices), faces)
    job = _Job(
        welded,
        None
        if crease_angle is None
        else np.radians(as_number("crease_angle", crease_angle, at_most=180)),
        _as_feature_sides(welded, feature_edges),
        _as_vertex_numbers(welded, "fixed", fixed).ravel(),
        density,
        as_number("adaptivity", adaptivity, or_zero=True, at_most=1),
    )
    remesher, schedule = job.resized(*_as_target(welded, n_vertices, edge_length))

    def in_user_units(points: Floats) -> Floats:
        return (welded.origin + welded.scale * points)[:, : vertices.shape[1]]

    history: list[float] = []
    with monitor("remesh", callback, progress) as report:

        def smooth() -> None:
            for residual in islice(schedule.relax(), max_iter):
                history.append(residual)
                report(
                    residual,
                    lambda: (in_user_units(remesher.arrays()[0]), np.zeros(len(remesher))),
                )
                if residual <= tol:
                    break
            schedule.polish()

        smooth()
        (points, triangles, homes, free), is_clear = _untangled(remesher, schedule, smooth, job)

    source_faces = welded.rows[homes]
    coordinates = barycentric_coordinates(
        points, welded.points[welded.numbers[faces[source_faces]]]
    )
    if fit and free.any():
        points = fitted(
            points, triangles, free > 0, SurfaceDensity(welded.points, welded.faces, None)
        )
    residual = history[-1] if history else np.inf
    visual = getattr(mesh, "visual", None)
    colours = (
        np.array(visual.vertex_colors) if visual is not None and visual.kind == "vertex" else None
    )
    return Remeshing(
        vertices=in_user_units(points),
        faces=triangles.astype(np.int64),
        source_faces=source_faces,
        barycentric=coordinates,
        converged=residual <= tol and is_clear,
        n_iter=len(history),
        residual=residual,
        history=np.array(history),
        _source_vertices=vertices,
        _source_triangles=faces,
        _colours=colours,
    )


@dataclass(frozen=True, eq=False)
class _Job:
    """All that is asked for, but the size."""

    mesh: HalfedgeMesh
    crease_angle: float | None
    given_sides: Bools
    fixed: Indices
    density: Floats | None
    adaptivity: float

    def resized(self, length: float, count: int | None) -> tuple[_core.Remesher, Schedule]:
        """Return a mesh of the size asked for, or say what count can be had."""
        remesher, schedule = self._attempt(length, count)
        if count is None or len(remesher) == count:
            return remesher, schedule
        enough = count
        while len(remesher) != enough:
            enough = max(len(remesher), enough + 1) + enough // 50
            remesher, _ = self._attempt(_length_for(self.mesh, enough), enough)
        raise ValueError(
            f"n_vertices is {count}, too few for the mesh's topology and corners; {enough} works"
        )

    def _attempt(self, length: float, count: int | None) -> tuple[_core.Remesher, Schedule]:
        mesh = self.mesh
        creases = (
            find_creases(mesh, length)
            if self.crease_angle is None
            else mesh.dihedral_angles > self.crease_angle
        )
        is_feature = creases | self.given_sides | (mesh.twins < 0)
        is_corner = mesh.branches()
        is_corner[self.fixed] = True
        is_corner[Curves.trace(mesh, is_feature, is_corner).find_corners(length)] = True
        curves = Curves.trace(mesh, is_feature, is_corner)

        sizes = vertex_sizes(mesh, is_feature, self.density, self.adaptivity, length)
        remesher = _core.Remesher(
            mesh.points, sizes, mesh.faces, *mesh.patches(is_feature), thread_count()
        )
        on_curves = curve_sizes(curves, sizes, length)
        remesher.add_features(
            curves.vertices, curves.faces, on_curves, curves.starts, np.flatnonzero(is_corner)
        )
        schedule = Schedule(remesher, length, count)
        schedule.resize()
        return remesher, schedule


def _untangled(
    remesher: _core.Remesher, schedule: Schedule, smooth: Callable[[], None], job: _Job
) -> tuple[tuple[Floats, Indices, Indices, Indices], bool]:
    """Give more of the vertices to where thin walls cross, and say if that parted them."""
    first = arrays = remesher.arrays()
    for attempt in range(MOST_REFINEMENTS + 1):
        tangled = tangled_vertices(arrays[0], arrays[1], job.mesh)
        if not len(tangled):
            return arrays, True
        if attempt == MOST_REFINEMENTS or len(tangled) > 0.7 * len(remesher):
            break
        remesher.refine(tangled, 0.6)
        if not schedule.resize():
            break
        smooth()
        arrays = remesher.arrays()
    return first, False


def _at_vertices(vertices: Floats, faces: Indices, corner_values: Floats) -> Floats:
    """Return the mean of the values at each vertex's corners, weighted by the faces' areas."""
    areas = abs(signed_sizes(vertices[faces])).repeat(3)
    weights = areas / areas.max() + np.finfo(float).eps  # A vertex may have only flat faces.
    terms = np.c_[weights * corner_values.ravel(), weights]
    sums, totals = group_sums(faces.ravel(), terms, len(vertices)).T
    return sums / np.where(totals > 0, totals, 1)


def _length_for(mesh: HalfedgeMesh, count: int) -> float:
    return float(np.sqrt(mesh.areas.sum() / (count * np.sqrt(0.75))))


def _as_target(
    mesh: HalfedgeMesh, n_vertices: int | None, edge_length: float | None
) -> tuple[float, int | None]:
    """Return the length of an edge in the welded mesh's units, and the count if one is set."""
    if edge_length is None:
        count = len(mesh.points) if n_vertices is None else as_count("n_vertices", n_vertices)
        check_size("n_vertices", count, BYTES_PER_VERTEX)
        return _length_for(mesh, count), count
    if n_vertices is not None:
        raise ValueError("n_vertices and edge_length are both given; give one of them")
    length = float(np.clip(as_number("edge_length", edge_length) / mesh.scale, 1e-100, 10))
    check_size(
        "the mesh for this edge_length", int((_length_for(mesh, 1) / length) ** 2), BYTES_PER_VERTEX
    )
    return length, None


def _as_vertex_numbers(mesh: HalfedgeMesh, name: str, given: ArrayLike | None) -> Indices:
    numbers = as_numbers(name, [] if given is None else given)
    if numbers.dtype == bool and numbers.shape == mesh.numbers.shape:
        numbers = np.flatnonzero(numbers)
    bad = ~((numbers >= 0) & (numbers < len(mesh.numbers)) & (numbers % 1 == 0))
    refuse_entries(name, numbers, bad, f"it must be a vertex number below {len(mesh.numbers)}")
    welded = mesh.numbers[numbers.astype(int)]
    refuse_entries(name, numbers, welded < 0, "no face has that vertex")
    return welded


def _as_feature_sides(mesh: HalfedgeMesh, edges: ArrayLike | None) -> Bools:
    pairs = _as_vertex_numbers(mesh, "feature_edges", edges)
    if not pairs.size:
        return np.zeros(len(mesh.halfedges), dtype=bool)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"feature_edges has shape {pairs.shape}; it must have shape (k, 2)")
    keys, wanted = (np.sort(x, axis=1) @ [len(mesh.points), 1] for x in (mesh.halfedges, pairs))
    refuse_entries(
        "feature_edges", np.asarray(edges), ~np.isin(wanted, keys), "no face has that edge"
    )
    return np.isin(keys, wanted)
