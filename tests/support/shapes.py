"""Domains that several tests use."""

import numpy as np
import shapely
import trimesh
from scipy.spatial import Delaunay

U_SHAPE = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 3)

ARCHIPELAGO = shapely.MultiPolygon(
    [
        shapely.Polygon(
            [(0, 0), (0.6, 0.1), (0.3, 0.3), (0.55, 0.7), (0.05, 0.8)],
            [[(0.1, 0.2), (0.2, 0.3), (0.12, 0.5)]],
        ),
        shapely.Polygon([(0.7, 0.2), (1, 0.1), (0.9, 0.45)]),
        shapely.box(0.8, 0.8, 0.95, 1),
        shapely.box(0.5, 0.93, 0.51, 0.94),
    ]
)


def l_block():
    return trimesh.creation.extrude_polygon(shapely.box(0, 0, 2, 2) - shapely.box(1, 1, 2, 2), 1.0)


def doughnut():
    return trimesh.creation.torus(0.35, 0.15, 24, 12).apply_translation([0.5, 0.5, 0.5])


def scattered_simplices(dim, count, rng):
    """Some of the simplices of a triangulation, in either orientation."""
    vertices = rng.random((count, dim))
    simplices = Delaunay(vertices).simplices
    return vertices, rng.permuted(simplices[np.arange(len(simplices)) % 3 > 0], axis=1)
