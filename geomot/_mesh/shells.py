"""Turns a closed surface, as files hold it, into one that is welded and faces outward."""

from typing import Any

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, component_labels, group_sums
from geomot._base.resources import thread_count
from geomot._mesh.arrangement import true_boundary
from geomot._mesh.simplices import (
    cancel,
    edge_numbers,
    enclose,
    enclosed_volumes,
    manifold_pairs,
    sides,
)
from geomot._mesh.welding import weld

# Seams are closed at the first of these fractions of the mesh's size that leaves no hole. The last
# is a few units of the single precision that STL files have.
WELD_WIDTHS = (0.0, 1e-9, 3e-8, 1e-6)
LEAST_GAIN = 1e-10  # A union that loses less of the bodies' volume differs only by rounding.


def close_shells(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Return a welded mesh that faces outward, or say where it is open."""
    # Vertices are numbered in the order of their first use.
    first_uses = np.full(len(vertices), faces.size)
    np.minimum.at(first_uses, faces.ravel(), np.arange(faces.size))
    used = faces.ravel()[np.sort(first_uses[first_uses < faces.size])]
    size = np.linalg.norm(np.ptp(vertices[used].T.copy(), axis=1))
    numbers = np.zeros(len(vertices), dtype=np.int64)
    for width in WELD_WIDTHS:
        points, numbers[used] = weld(vertices[used], width * size)
        triangles: Indices = numbers[faces]
        rows = np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))
        if not len(rows):
            break
        triangles = triangles[rows]
        oriented, shells, is_watertight = _wound_alike(triangles)
        if shells.any() and (distinct := _without_repeats(triangles)):
            oriented, shells = distinct
        if is_watertight or not len(border := _border(oriented)):
            oriented = _face_outward(points, oriented, shells)
            return _united(points, oriented) if shells.any() else (points, oriented)
    if not len(rows):
        raise ValueError("mesh has no volume; a solid needs a closed surface")
    face = rows[(np.sort(sides(triangles), axis=1) == border[0]).all(axis=1).argmax() // 3]
    start, end = points[border[0]].tolist()
    raise ValueError(
        f"mesh is not closed: {len(border)} edges lack a face on one side, such as the edge of "
        f"faces[{face}] from {start} to {end}; fill its holes, or use it as a Surface"
    )


def _border(faces: Indices) -> Indices:
    """Return the edges along which more faces run one way than the other."""
    return cancel(sides(faces), np.ones((3 * len(faces), 1)))[0]


def _without_repeats(faces: Indices) -> tuple[Indices, Indices] | None:
    """Do `wind_alike` for one copy of each face, if there are repeats and that closes the mesh.

    It does for a body that is there twice or has two sides. Bodies that touch need both copies.
    """
    is_first = _core.first_equal_set(faces) == np.arange(len(faces))
    if is_first.all():
        return None
    oriented, shells = wind_alike(faces[is_first])
    return None if len(_border(oriented)) else (oriented, shells)


def as_manifold(vertices: Floats, faces: Indices) -> Any:
    """Return a closed, outward surface in the form on which Manifold takes unions and cuts."""
    from manifold3d import Error, Manifold, Mesh64

    body = Manifold(Mesh64(np.array(vertices), np.array(faces, dtype=np.uint64, order="C")))
    if body.status() != Error.NoError:
        raise ValueError(f"the solid's surface cannot be cut or joined: {body.status().name}")
    return body


def wind_alike(faces: Indices) -> tuple[Indices, Indices]:
    """Flip the fewer triangles of each shell, if they disagree. Also return each one's shell."""
    return _wound_alike(faces)[:2]


def _wound_alike(faces: Indices) -> tuple[Indices, Indices, bool]:
    """Do `wind_alike`, and say whether each edge then has two faces, which run opposite ways."""
    edges = sides(faces)
    first, second = manifold_pairs(edge_numbers(edges))
    a = first // 3
    b = second // 3
    agree = edges[first, 0] != edges[second, 0]

    # Node 2 f is face f as it is, and 2 f + 1 is its reverse.
    partner = 2 * b + ~agree
    joined = component_labels(2 * len(faces), np.r_[2 * a, 2 * a + 1], np.r_[partner, partner ^ 1])
    shells, reversed_ = np.divmod(joined[::2], 2)
    most_reversed = group_sums(shells, 2.0 * reversed_ - 1)[shells] > 0
    is_flipped = reversed_ != most_reversed
    is_orientable = bool((joined[::2] != joined[1::2]).all())
    if is_flipped.any():
        faces = np.where(is_flipped[:, None], faces[:, ::-1], faces)
    return faces, shells, is_orientable and 2 * len(first) == len(edges)


def _face_outward(vertices: Floats, faces: Indices, shells: Indices) -> Indices:
    """Turn over the shells that are inside out. One that lies in the solid is a cavity."""
    volumes = group_sums(shells, enclosed_volumes(vertices, faces))
    if volumes.sum() < 0:
        faces = faces[:, ::-1]
        volumes = -volumes
    inward = (volumes < 0)[shells]
    # Shells that are closed only together with others are left as they are.
    if inward.all() or not inward.any() or len(_border(faces[inward])):
        return faces
    stray = inward & (_fractions_within(vertices, faces, shells, inward) < 0.5)
    if stray.any():
        # The cavities and islands in a body that is inside out are so too.
        stray |= _fractions_within(vertices, faces[:, ::-1], shells, ~stray) == 1
    return np.where(stray[:, None], faces[:, ::-1], faces)


def _fractions_within(vertices: Floats, faces: Indices, shells: Indices, asked: Bools) -> Floats:
    """Return, by face, the fraction of its shell's asked faces that the other faces enclose."""
    others = enclose(vertices, faces[~asked], np.ones(((~asked).sum(), 2)))
    is_within = np.zeros(len(faces))
    is_within[asked] = (
        others.values_at(vertices[faces[asked]].mean(axis=1), thread_count())[:, 0] > 0.5
    )
    return group_sums(shells, is_within)[shells] / np.bincount(shells)[shells]


def _united(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Return the union of sound bodies that overlap, or else the mesh as it is."""
    from manifold3d import Manifold, OpType

    origin = vertices.min(axis=0)
    bodies = as_manifold(vertices - origin, faces).decompose()  # Each comes with its cavities.
    volumes = np.array([body.volume() for body in bodies])
    if len(bodies) < 2 or volumes.min() <= 0:
        return vertices, faces
    union = Manifold.batch_boolean([bodies[k] for k in np.argsort(volumes)], OpType.Add)
    if union.volume() > (1 - LEAST_GAIN) * volumes.sum():
        return vertices, faces
    # Manifold needs bodies that wind once round their inside. Others are left to `true_boundary`.
    if any(true_boundary(*as_arrays(body)) for body in bodies):
        return vertices, faces
    points, triangles = as_arrays(union)
    return origin + points, triangles


def as_arrays(body: Any) -> tuple[Floats, Indices]:
    """Return the vertices and faces of a Manifold."""
    mesh = body.to_mesh64()
    return np.asarray(mesh.vert_properties), mesh.tri_verts.astype(np.int64)
