"""Finds the places where a mesh passes through itself."""

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.simplices import edge_numbers, sides


def crossing_edges(points: Floats, faces: Indices) -> Indices:
    """Return the two vertices of each edge that passes through a face."""
    halfedges = sides(faces)
    edges = np.sort(halfedges[edge_numbers(halfedges) == np.arange(len(halfedges))], axis=1)
    triangles = _core.Triangles(points[faces], np.ones(faces.shape), thread_count())
    return edges[triangles.pierced_by(points[edges].reshape(-1, 6), thread_count()) > 0]


def tangled_vertices(points: Floats, faces: Indices, source: HalfedgeMesh) -> Indices:
    """Return the vertices at and round crossing edges, unless the source crosses itself as well."""
    edges = crossing_edges(points, faces)
    if not len(edges) or len(crossing_edges(source.points, source.faces)):
        return edges[:0, 0]
    from scipy.spatial import KDTree

    return np.unique(KDTree(points).query(points[edges], min(6, len(points)))[1])
