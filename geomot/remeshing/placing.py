"""The last touches to the vertices: their coordinates on the input, and a fit off it."""

import numpy as np

from geomot.arrays import Bools, Floats, Indices, row_dots
from geomot.domains import Surface
from geomot.domains.simplices import signed_sizes


def barycentric_coordinates(points: Floats, triangles: Floats) -> Floats:
    """Return the coordinates of points in their triangles, which may be slivers or have no area."""
    sides = np.roll(triangles, -1, axis=1) - triangles
    # Measuring along the longest side and across it keeps slivers well conditioned.
    order = ((sides**2).sum(axis=2).argmax(axis=1)[:, None] + np.arange(3)) % 3
    start, end, apex = np.moveaxis(np.take_along_axis(triangles, order[..., None], axis=1), 1, 0)
    base, squares = end - start, row_dots(end - start, end - start)
    foot, along = (row_dots(x - start, base) / squares for x in (apex, points))
    height = apex - start - foot[:, None] * base
    rest = points - start - along[:, None] * base
    up = np.clip(row_dots(rest, height) / (row_dots(height, height) + 1e-28 * squares), 0, 1)
    # The height is the less certain of the two, so it gives way if they lie outside the triangle.
    room = np.minimum(
        (along + 1e-14) / (abs(foot) + 1e-14), (1 - along + 1e-14) / (abs(1 - foot) + 1e-14)
    )
    up = np.minimum(up, room.clip(0))
    on = np.clip(along - up * foot, 0, 1 - up)
    coordinates = np.empty((len(points), 3))
    np.put_along_axis(coordinates, order, np.c_[1 - up - on, on, up], axis=1)
    return coordinates


def fitted(points: Floats, faces: Indices, free: Bools, source: Surface, workers: int) -> Floats:
    """Move the free vertices so that the faces, and not the vertices, lie closest to the source."""
    from scipy import sparse
    from scipy.sparse.linalg import cg

    rule = np.r_[(1 + 3 * np.eye(3)) / 6, (1 - np.eye(3)) * 0.45 + 0.1 * np.eye(3)]
    weights = np.sqrt(signed_sizes(points[faces]))[:, None, None] * rule
    rows = np.arange(len(faces) * len(rule)).repeat(3)
    columns = np.broadcast_to(faces[:, None], weights.shape).ravel()
    basis = sparse.csr_array((weights.ravel(), (rows, columns)))[:, free]

    gram = (basis.T @ basis).tocsr()
    jacobi = sparse.diags_array(1 / np.maximum(gram.diagonal(), 1e-300))
    moved = points.copy()
    # The nearest points change as the faces move, and a second fit takes that in.
    for _ in range(2):
        probes = (rule @ moved[faces]).reshape(-1, 3)
        gaps = source.closest(probes, needs_mass=False, workers=workers)[0] - probes
        loads = basis.T @ (gaps * weights.sum(axis=2).reshape(-1, 1))
        moved[free] += np.transpose([cg(gram, load, M=jacobi, rtol=1e-3)[0] for load in loads.T])
    return moved
