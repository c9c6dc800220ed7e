"""Remeshing, from the user's arguments to the result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, in_space
from geomot._base.monitoring import Callback, monitor
from geomot._base.resources import honours_workers
from geomot._base.validation import as_count, as_number
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.domains.mesh_arguments import as_triangles_with_density, flattened
from geomot.remeshing import request
from geomot.remeshing.appearance import Appearance
from geomot.remeshing.attempts import Job
from geomot.remeshing.fitting import fitted
from geomot.remeshing.result import Remeshing

DEFAULT_ADAPTIVITY = 0.5


@honours_workers
def remesh(
    mesh: Any,
    n_vertices: int | None = None,
    *,
    edge_length: ArrayLike | None = None,
    max_distance: float | None = None,
    face_labels: ArrayLike | None = None,
    selection: ArrayLike | None = None,
    weld: bool = True,
    crease_angle: float | None = None,
    feature_edges: ArrayLike | None = None,
    fixed: ArrayLike | None = None,
    density: ArrayLike | None = None,
    adaptivity: float | None = None,
    fit: bool = False,
    tol: float = 0.004,
    max_iter: int = 50,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Remeshing:
    """Give a surface new, well-shaped triangles, with the same topology and features.

    Edges are split, collapsed and flipped in the manner of Botsch and Kobbelt (2004), and vertices
    take Lloyd steps along the surface. The measured distance to the input guards each edit, and
    makes edges shorter where they would stray. The result has the genus, components, boundary
    loops and orientation of the input.

    Parameters
    ----------
    mesh : Trimesh, Scene, Surface or (vertices, faces)
        Mixed winding, slivers and non-manifold edges are fine. UV seams and borders between
        materials are kept.
    n_vertices : int, optional
        The exact number of vertices, before UV seams are split. If no size is given, as many as
        the welded input has.
    edge_length : float or array_like of shape (len(vertices),), optional
        The typical length of an edge, instead of `n_vertices`. No edge is 1.8 times as long.
    max_distance : float, optional
        A proven bound on the Hausdorff distance between input and result. Alone, it gives few
        vertices, and with `edge_length` it refines where needed.
    face_labels : array_like of int, shape (len(faces),), optional
        The borders between labels are kept, and the result has `face_labels` too.
    selection : array_like of bool, shape (len(faces),), optional
        The faces to remesh. The others stay as they are, and `n_vertices` counts the whole.
    weld : bool
        Merge vertices that coincide. Without it, bodies that touch stay apart.
    crease_angle : float, optional
        Keep exactly the edges whose faces' normals differ by more than this many degrees, so 180
        keeps none. By default, creases and tips are kept if they stand out from their
        surroundings at the scale of the new edges.
    feature_edges : array_like of int, shape (k, 2), optional
        More edges of the input to keep.
    fixed : array_like of int, optional
        Vertices of the input to keep.
    density : array_like, shape (len(vertices),), optional
        The relative number of new vertices for each unit of area. By default, a `Surface`'s own.
    adaptivity : float, optional
        From 0, for even sizes, to 1, for sizes that even out the distance to the input. The default
        is 0.5, or 0 if there is a density.
    fit : bool
        Let vertices off features leave the surface, so that the faces lie closer to it.
    tol : float
        Stop when Lloyd steps move vertices by this many edge lengths, in the root mean square.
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
        If the topology, the corners, the selection or `max_distance` need more than `n_vertices`.
        It gives a count that works.

    References
    ----------
    M. Botsch and L. Kobbelt, "A remeshing approach to multiresolution modeling", Symposium on
    Geometry Processing (2004).

    K. Hu, D.-M. Yan, D. Bommes, P. Alliez and B. Benes, "Error-bounded and feature preserving
    surface remeshing with minimal angle improvement", IEEE Transactions on Visualization and
    Computer Graphics 23 (2017).

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> plate = gm.remesh(trimesh.creation.box([1, 1, 0.01]), 500).to_trimesh()
    >>> len(plate.vertices), plate.is_watertight, round(float(plate.volume), 9)
    (500, True, 0.01)
    """
    vertices, faces, corner_densities = as_triangles_with_density(flattened(mesh))
    if corner_densities is not None:
        if density is not None:
            raise ValueError("mesh is a Surface with a density, and density is given; give one")
        density = request.at_vertices(vertices, faces, corner_densities)
    if adaptivity is None:
        adaptivity = DEFAULT_ADAPTIVITY if density is None else 0
    labels = None if face_labels is None else request.as_labels(face_labels, len(faces))
    appearance = Appearance.of(mesh)
    source = HalfedgeMesh.of(in_space(vertices), faces, welds=weld)
    target = request.as_target(
        source,
        in_space(vertices),
        n_vertices=n_vertices,
        edge_length=edge_length,
        max_distance=max_distance,
        density=density,
        adaptivity=adaptivity,
    )
    is_given = request.as_feature_halfedges(source, feature_edges)
    for keys in (appearance.corner_keys, None if labels is None else labels[:, None].repeat(3, 1)):
        if keys is not None:
            is_given |= request.seams_of(source, faces, keys)
    if crease_angle is not None:
        crease_angle = np.radians(as_number("crease_angle", crease_angle, at_most=180))
    constraints = request.Constraints(
        crease_angle=crease_angle,
        is_given=is_given,
        fixed=request.as_vertex_numbers(source, "fixed", fixed).ravel(),
        is_frozen=request.as_frozen(source, selection, len(faces)),
    )
    tol = as_number("tol", tol)
    max_iter = as_count("max_iter", max_iter, least=0)

    def in_user_units(points: Floats) -> Floats:
        return (source.origin + source.scale * points)[:, : vertices.shape[1]]

    with monitor("remesh", callback, progress) as report:

        def report_step(residual: float, points: Callable[[], Floats]) -> None:
            report(residual, lambda: (moved := in_user_units(points()), np.zeros(len(moved))))

        outcome = Job(source, constraints, tol, max_iter, report_step).run(target)

    onto = outcome.correspondence(source, faces)
    if fit:
        outcome = fitted(outcome, source, target)
    points = in_user_units(outcome.mesh.points)
    # Scaling rounds, so the vertices that never moved are copied from the input.
    is_corner = outcome.origins >= 0
    points[is_corner] = vertices[source.first_vertices[outcome.origins[is_corner]]]
    residual = outcome.history[-1] if outcome.history else np.inf
    return Remeshing(
        vertices=points,
        faces=outcome.mesh.faces.astype(np.int64),
        source_faces=onto.vertex_faces,
        barycentric=onto.vertex_barycentric,
        face_labels=None if labels is None else labels[onto.face_faces],
        converged=residual <= tol and not len(outcome.crossing),
        n_iter=len(outcome.history),
        residual=residual,
        history=np.array(outcome.history),
        _correspondence=onto,
        _source_vertices=vertices,
        _source_triangles=faces,
        _welded_numbers=source.numbers,
        _appearance=appearance,
        _new_crossings=len(outcome.crossing),
    )
