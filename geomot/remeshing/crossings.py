"""Finds the places where a mesh passes through itself."""

import numpy as np

from geomot import _core
from geomot.arrays import Floats, Indices
from geomot.domains.simplices import sides
from geomot.remeshing.welded import Welded


def crossing_edges(points: Floats, faces: Indices, workers: int) -> Indices:
    """Return the two vertices of each edge that passes through a face."""
    edges = np.sort(sides(faces), axis=1)
    edges = edges[_core.first_equal(edges.astype(float)) == np.arange(len(edges))]
    triangles = _core.Triangles(points[faces], np.ones(faces.shape), workers)
    return edges[triangles.pierced_by(points[edges].reshape(-1, 6), workers) > 0]


def tangled_vertices(points: Floats, faces: Indices, source: Welded, workers: int) -> Indices:
    """Return the vertices at and round crossing edges, unless the source crosses itself as well."""
    edges = crossing_edges(points, faces, workers)
    if not len(edges) or len(crossing_edges(source.points, source.faces, workers)):
        return edges[:0, 0]
    from scipy.spatial import KDTree

    return np.unique(KDTree(points).query(points[edges], min(6, len(points)))[1])
