"""What a call of `remesh` asks for, checked and put in the terms of the welded mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Bools, Floats, Indices, group_sums
from geomot._base.validation import (
    as_count,
    as_floats,
    as_number,
    as_numbers,
    as_vector,
    check_amounts,
    refuse_entries,
)
from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.simplices import signed_sizes

# These are in units of the mesh's size.
LEAST_DISTANCE = 1e-7  # Welding moves a vertex by up to a few tenths of this.
LENGTH_RANGE = (1e-30, 10.0)
LEAST_DENSITY = 1e-4  # Of the mean, so that no edge is over 100 times the mean length.


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """How fine the result is to be, in the units of the welded mesh."""

    count: int | None
    length: float | None
    sizes: Floats  # The length wanted at each vertex, over the common one.
    max_distance: float  # Infinite if there is none.
    adaptivity: float

    @property
    def is_by_distance(self) -> bool:
        """Whether `max_distance` alone sets the sizes."""
        return self.count is None and self.length is None


@dataclass(frozen=True, eq=False, kw_only=True)
class Constraints:
    """What is to be kept."""

    crease_angle: float | None  # In radians.
    is_given: Bools  # By half-edge: the user's feature edges, seams and the borders of labels.
    fixed: Indices
    is_frozen: Bools  # By face.


def as_target(
    mesh: HalfedgeMesh,
    vertices: Floats,
    *,
    n_vertices: int | None,
    edge_length: ArrayLike | None,
    max_distance: float | None,
    density: ArrayLike | None,
    adaptivity: float,
) -> Target:
    """Check the arguments that set the sizes. `vertices` are the input's."""
    if n_vertices is not None and edge_length is not None:
        raise ValueError("n_vertices and edge_length are both given; give one of them")
    count = None if n_vertices is None else as_count("n_vertices", n_vertices)
    if n_vertices is None and edge_length is None and max_distance is None:
        count = len(mesh.points)
    length = None
    sizes = np.ones(len(mesh.points))
    if density is not None:
        if edge_length is not None and np.ndim(edge_length):
            raise ValueError("edge_length has a length for each vertex, so give no density")
        if count is None and edge_length is None:
            raise ValueError("a density needs n_vertices or edge_length beside max_distance")
        sizes = _sizes_for(mesh, density)
    if edge_length is not None and np.ndim(edge_length):
        lengths = _as_lengths(mesh, edge_length)
        length = float(np.average(lengths**-2, weights=vertex_areas(mesh)) ** -0.5)
        sizes = lengths / length
    elif edge_length is not None:
        length = float(np.clip(as_number("edge_length", edge_length) / mesh.scale, *LENGTH_RANGE))
    return Target(
        count=count,
        length=length,
        sizes=sizes,
        max_distance=_as_distance(mesh, vertices, max_distance),
        adaptivity=as_number("adaptivity", adaptivity, or_zero=True, at_most=1),
    )


def vertex_areas(mesh: HalfedgeMesh) -> Floats:
    """Return a third of the area of the faces round each vertex."""
    return group_sums(mesh.faces.ravel(), mesh.areas.repeat(3) / 3)


def at_vertices(vertices: Floats, faces: Indices, corner_values: Floats) -> Floats:
    """Return the mean of the values at each vertex's corners, weighted by the faces' areas."""
    areas = abs(signed_sizes(vertices[faces])).repeat(3)
    weights = areas / areas.max() + np.finfo(float).eps  # A vertex may have only flat faces.
    terms = np.c_[weights * corner_values.ravel(), weights]
    sums, totals = group_sums(faces.ravel(), terms, len(vertices)).T
    return sums / np.where(totals > 0, totals, 1)


def _sizes_for(mesh: HalfedgeMesh, density: ArrayLike) -> Floats:
    values = check_amounts("density", as_vector("density", density, len(mesh.numbers)))
    used = mesh.numbers >= 0
    welded = mesh.numbers[used]
    means = group_sums(welded, values[used] / values.max()) / np.bincount(welded)
    mean = np.average(means, weights=vertex_areas(mesh)) or 1.0
    return np.maximum(means / mean, LEAST_DENSITY) ** -0.5


def _as_lengths(mesh: HalfedgeMesh, edge_length: ArrayLike) -> Floats:
    given = as_vector("edge_length", edge_length, len(mesh.numbers))
    refuse_entries("edge_length", given, given <= 0, "it must be above 0")
    used = mesh.numbers >= 0
    lengths = np.full(len(mesh.points), np.inf)
    np.minimum.at(lengths, mesh.numbers[used], given[used])
    least, most = LENGTH_RANGE
    return np.clip(lengths, least * mesh.scale, most * mesh.scale) / mesh.scale


def _as_distance(mesh: HalfedgeMesh, vertices: Floats, max_distance: float | None) -> float:
    """Return what is left of the distance after welding and the rounding of coordinates."""
    if max_distance is None:
        return np.inf
    distance = as_number("max_distance", max_distance)
    used = mesh.numbers >= 0
    moves = (vertices[used] - mesh.origin) / mesh.scale - mesh.points[mesh.numbers[used]]
    rounding = 4 * np.spacing(abs(vertices[used]).max()) / mesh.scale
    least = (LEAST_DISTANCE + 2 * rounding) * mesh.scale
    if distance < least:
        raise ValueError(f"max_distance is {distance}; for this mesh it must be over {least:.2g}")
    spent = np.linalg.norm(moves, axis=1).max() + rounding
    return float(min(distance, LENGTH_RANGE[1] * mesh.scale) / mesh.scale - spent)


def as_labels(face_labels: ArrayLike, count: int) -> NDArray[np.integer]:
    """Return an integer for each face."""
    labels = as_numbers("face_labels", face_labels)
    if labels.shape != (count,):
        raise ValueError(f"face_labels has shape {labels.shape}; it must have shape ({count},)")
    if labels.dtype.kind in "iu":
        return labels
    floats = as_floats("face_labels", labels, limit=2**53)
    refuse_entries("face_labels", floats, floats % 1 != 0, "it must be an integer")
    return floats.astype(np.int64)


def as_frozen(mesh: HalfedgeMesh, selection: ArrayLike | None, count: int) -> Bools:
    """Say which of the welded faces are not selected, given a mask of the input's `count`."""
    if selection is None:
        return np.zeros(len(mesh.faces), dtype=bool)
    mask = as_numbers("selection", selection)
    if mask.shape != (count,):
        raise ValueError(
            f"selection has shape {mask.shape}; it must be a mask of the faces, of shape ({count},)"
        )
    refuse_entries("selection", mask, (mask != 0) & (mask != 1), "it must be True or False")
    if not mesh.areas[mask[mesh.rows] == 1].any():
        raise ValueError("selection has no face with an area; select at least one")
    return mask[mesh.rows] == 0


def as_vertex_numbers(mesh: HalfedgeMesh, name: str, given: ArrayLike | None) -> Indices:
    """Return the welded numbers of some of the input's vertices."""
    numbers = as_numbers(name, [] if given is None else given)
    if numbers.dtype == bool and numbers.shape == mesh.numbers.shape:
        numbers = np.flatnonzero(numbers)
    bad = ~((numbers >= 0) & (numbers < len(mesh.numbers)) & (numbers % 1 == 0))
    refuse_entries(name, numbers, bad, f"it must be a vertex number below {len(mesh.numbers)}")
    welded = mesh.numbers[numbers.astype(int)]
    refuse_entries(name, numbers, welded < 0, "no face has that vertex")
    return welded


def as_feature_halfedges(mesh: HalfedgeMesh, edges: ArrayLike | None) -> Bools:
    """Say which half-edges lie on the user's `feature_edges`."""
    pairs = as_vertex_numbers(mesh, "feature_edges", edges)
    if not pairs.size:
        return np.zeros(len(mesh.halfedges), dtype=bool)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"feature_edges has shape {pairs.shape}; it must have shape (k, 2)")
    keys, wanted = (np.sort(x, axis=1) @ [len(mesh.points), 1] for x in (mesh.halfedges, pairs))
    refuse_entries(
        "feature_edges", np.asarray(edges), ~np.isin(wanted, keys), "no face has that edge"
    )
    return np.isin(keys, wanted)


def seams_of(mesh: HalfedgeMesh, faces: Indices, corner_keys: NDArray[np.integer]) -> Bools:
    """Say which half-edges have other keys at their ends than their twins. `faces` are as given."""
    keys = corner_keys[mesh.rows]
    # Welding may have turned a face over.
    places = (mesh.numbers[faces[mesh.rows]][:, None] == mesh.faces[..., None]).argmax(axis=2)
    keys = np.take_along_axis(keys, places, axis=1)
    tails = keys.ravel()
    heads = np.roll(keys, -1, axis=1).ravel()
    return (mesh.twins >= 0) & ((tails != heads[mesh.twins]) | (heads != tails[mesh.twins]))
