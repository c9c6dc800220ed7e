"""Turns a closed surface, as files hold it, into one that is welded and faces outward."""

from typing import Any

import numpy as np

from geomot.arrays import Bools, Floats, Indices, group_sums, lowest_joined
from geomot.domains.enclosed import enclose
from geomot.domains.simplices import cancel, enclosed_volumes, manifold_pairs, sides
from geomot.welding import weld

# Seams are closed at the first of these fractions of the mesh's size that leaves no hole. The last
# is a few units of the single precision that STL files have.
WELD_WIDTHS = (0.0, 1e-9, 3e-8, 1e-6)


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
        triangles, shells = wind_alike(triangles[rows])
        edges = sides(triangles)
        loose, _ = cancel(edges, np.ones((len(edges), 1)))
        if not len(loose):
            triangles = _face_outward(points, triangles, shells)
            return _united(points, triangles) if shells.any() else (points, triangles)
    if not len(rows):
        raise ValueError("mesh has no volume; a solid needs a closed surface")
    face = rows[(np.sort(edges, axis=1) == loose[0]).all(axis=1).argmax() // 3]
    start, end = points[loose[0]].tolist()
    raise ValueError(
        f"mesh is not closed: {len(loose)} edges lack a face on one side, such as the edge of "
        f"faces[{face}] from {start} to {end}; fill its holes, or use it as a Surface"
    )


def as_manifold(vertices: Floats, faces: Indices) -> Any:
    """Return a closed, outward surface in the form on which Manifold takes unions and cuts."""
    from manifold3d import Error, Manifold, Mesh64

    body = Manifold(Mesh64(np.array(vertices), np.array(faces, dtype=np.uint64, order="C")))
    if body.status() != Error.NoError:
        raise ValueError(f"the solid's surface cannot be cut or joined: {body.status().name}")
    return body


def wind_alike(faces: Indices) -> tuple[Indices, Indices]:
    """Flip the fewer triangles of each shell, if they disagree. Also return each one's shell."""
    edges = sides(faces)
    first, second = manifold_pairs(edges)
    a, b = first // 3, second // 3
    agree = edges[first, 0] != edges[second, 0]

    # Node 2 f is face f as it is, and 2 f + 1 is its reverse.
    partner = 2 * b + ~agree
    joined = lowest_joined(2 * len(faces), np.r_[2 * a, 2 * a + 1], np.r_[partner, partner ^ 1])
    shells, reversed_ = np.divmod(joined[::2], 2)
    most_reversed = group_sums(shells, 2.0 * reversed_ - 1)[shells] > 0
    return np.where((reversed_ != most_reversed)[:, None], faces[:, ::-1], faces), shells


def _face_outward(vertices: Floats, faces: Indices, shells: Indices) -> Indices:
    """Turn over the shells that are inside out. One that lies in the solid is a cavity."""
    volumes = group_sums(shells, enclosed_volumes(vertices, faces))
    if volumes.sum() < 0:
        faces = faces[:, ::-1]
        volumes = -volumes
    inward = (volumes < 0)[shells]
    edges = sides(faces[inward])
    # Shells that are closed only together with others are left as they are.
    if inward.all() or not inward.any() or len(cancel(edges, np.ones((len(edges), 1)))[0]):
        return faces
    stray = inward & (_fractions_within(vertices, faces, shells, inward) < 0.5)
    if stray.any():
        # The cavities of a body that is inside out face outward.
        stray |= ~inward & (_fractions_within(vertices, faces[:, ::-1], shells, ~stray) == 1)
    return np.where(stray[:, None], faces[:, ::-1], faces)


def _fractions_within(vertices: Floats, faces: Indices, shells: Indices, asked: Bools) -> Floats:
    """Return, by face, the fraction of its shell's asked faces that the other faces enclose."""
    others = enclose(vertices, faces[~asked], np.ones(((~asked).sum(), 2)))
    is_within = np.zeros(len(faces))
    is_within[asked] = others.levels_at(vertices[faces[asked]].mean(axis=1), 1)[:, 0] > 0.5
    return group_sums(shells, is_within)[shells] / np.bincount(shells)[shells]


def _united(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Return the union of bodies that overlap, if each cavity lies in one, or else the mesh."""
    from manifold3d import Manifold, OpType

    origin = vertices.min(axis=0)
    shells = as_manifold(vertices - origin, faces).decompose()
    volumes = np.array([shell.volume() for shell in shells])
    bodies = [shells[k] for k in np.argsort(volumes) if volumes[k] > 0]
    if len(bodies) < 2:
        return vertices, faces
    boxes = np.array([body.bounding_box() for body in bodies])
    solids = bodies.copy()
    for k in np.flatnonzero(volumes < 0):
        mesh = shells[k].to_mesh64()
        cavity = as_manifold(mesh.vert_properties, mesh.tri_verts[:, ::-1])
        margins = (boxes - cavity.bounding_box()) * np.repeat([-1, 1], 3)
        # A cavity belongs to the smallest body round it.
        for host in np.flatnonzero((margins >= 0).all(axis=1)):
            if (cavity - bodies[host]).volume() < -1e-9 * volumes[k]:
                solids[host] -= cavity
                break
        else:
            return vertices, faces
    union = Manifold.batch_boolean(solids, OpType.Add)
    if union.volume() > (1 - 1e-10) * volumes.sum():
        return vertices, faces
    mesh = union.to_mesh64()
    return origin + mesh.vert_properties, mesh.tri_verts.astype(np.int64)
