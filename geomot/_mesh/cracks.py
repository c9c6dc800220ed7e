"""Closes the cracks of no area that T-junctions leave in a mesh."""

import numpy as np

from geomot._base.arrays import Floats, Indices, row_dots
from geomot._mesh.simplices import cancel, sides


def fill_cracks(points: Floats, faces: Indices) -> Indices:
    """Return a fan for each loop of edges that lack a face, as at a T-junction."""
    edges, excess = cancel(sides(faces), np.ones((3 * len(faces), 1)))
    counts = abs(excess[:, 0]).astype(int)
    missing = np.where(excess > 0, edges[:, ::-1], edges).repeat(counts, axis=0)
    successors: dict[int, list[int]] = {}
    for start, end in missing.tolist():
        successors.setdefault(start, []).append(end)
    fans = []
    for start in successors:
        path = {start: None}  # An ordered set.
        previous = vertex = start
        while successors[vertex]:
            # Where cracks meet, stay on the one that runs along the last edge.
            arms = points[successors[vertex]] - points[vertex]
            turns = np.cross(arms, points[vertex] - points[previous])
            straightest = (row_dots(turns, turns) / row_dots(arms, arms)).argmin()
            previous = vertex
            vertex = successors[vertex].pop(straightest)
            # Back at a vertex of the path, the end of the path is a loop.
            loop = []
            while vertex in path:
                loop.append(path.popitem()[0])
            fans += [(vertex, loop[k + 1], loop[k]) for k in range(len(loop) - 2)]
            path[vertex] = None
    return np.array(fans, dtype=np.int64).reshape(-1, 3)
