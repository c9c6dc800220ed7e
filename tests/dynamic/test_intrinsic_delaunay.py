import numpy as np
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay, Voronoi

from geomot._mesh.halfedges import HalfedgeMesh
from geomot.dynamic.intrinsic import finite_volumes


def as_set(pairs):
    return set(map(frozenset, pairs.tolist()))


def test_flips_on_a_flat_mesh_end_at_qhulls_triangulation(rng):
    plane = rng.random((80, 2))
    # Stretched points have the same hull, and a triangulation that is far from Delaunay's.
    mesh = HalfedgeMesh.of(plane @ [[0.6, 0, 0.8], [0, 1, 0]], Delaunay(plane * [8, 1]).simplices)
    edges, conductances, areas = finite_volumes(mesh)
    edges = np.argsort(mesh.numbers)[edges]
    voronoi = Voronoi(plane)
    assert len(as_set(mesh.numbers[edges]) - as_set(mesh.halfedges)) > 50
    assert as_set(edges) == as_set(voronoi.ridge_points)
    assert_allclose(areas.sum(), mesh.areas.sum(), rtol=1e-5)

    # An inner edge conducts as the length of its Voronoi facet over its own.
    found = dict(zip(map(frozenset, edges.tolist()), conductances, strict=True))
    for pair, ends in voronoi.ridge_dict.items():
        if min(ends) >= 0:
            facet, edge = np.diff(voronoi.vertices[ends], axis=0), np.diff(plane[[*pair]], axis=0)
            expected = np.linalg.norm(facet) / np.linalg.norm(edge)
            assert_allclose(found[frozenset(pair)], expected, rtol=1e-3, atol=1e-5)


def test_flips_keep_the_area_of_a_curved_surface(rng):
    ball = trimesh.creation.icosphere(2)
    # The noise parts vertices that lie on one circle, between which nothing is conducted.
    vertices = rng.normal(ball.vertices * [6, 1, 1], 0.01)
    mesh = HalfedgeMesh.of(vertices, np.array(ball.faces))
    edges, conductances, areas = finite_volumes(mesh)
    assert len(as_set(edges) - as_set(mesh.halfedges)) > 50
    assert len(edges) == len(ball.edges_unique)
    assert_allclose(areas.sum(), mesh.areas.sum(), rtol=1e-6)
    assert conductances.min() > 0
