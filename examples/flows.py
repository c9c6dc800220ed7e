"""
Least flows
===========

Least flows on a surface, round obstacles, and on a road network.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
import trimesh
from scipy.spatial import Delaunay

import geomot as gm


def blob(points: np.ndarray, centre: list[float], width: float) -> np.ndarray:
    """A bell-shaped density."""
    return np.exp(-((points - centre) ** 2).sum(axis=1) / (2 * width**2))


def show(ax: plt.Axes, title: str, result: gm.Flow, **options: np.ndarray) -> None:
    """Draw the flow over its potential."""
    gm.plot.flow(result, gm.plot.potential(result, ax, **options), **options)
    ax.set_title(f"{title}: W1 = {result.cost:.3f}")
    ax.set_axis_off()


figure = plt.figure(figsize=(15, 5), layout="constrained")

ring = trimesh.creation.torus(1, 0.4, 96, 48)
a, b = (
    gm.flows.vertex_masses(ring, face_density=blob(ring.triangles_center, centre, 0.3))
    for centre in ([-1, -0.6, 0.3], [0.6, 1, 0.3])
)
ax = figure.add_subplot(131, projection="3d", elev=70)
show(ax, "Surface", gm.wasserstein1(ring, a, b, normalize=True))
ax.set_box_aspect(tuple(ring.extents), zoom=1.3)

yard = shapely.box(0, 0, 10, 8) - shapely.box(3, 0, 3.5, 5) - shapely.Point(6.5, 4.5).buffer(1.3)
vertices, faces = mesh = gm.flows.mesh_region(yard, 6000)
a, b = (
    gm.flows.vertex_masses(mesh, face_density=blob(vertices[faces].mean(axis=1), centre, 0.8))
    for centre in ([1.2, 2], [9, 3.5])
)
show(figure.add_subplot(132), "Obstacles", gm.wasserstein1(mesh, a, b, normalize=True))

towns = gm.quantize(gm.Box([0, 0], [10, 8]), 900, max_iter=2).points
edges = np.unique(np.sort(trimesh.geometry.faces_to_edges(Delaunay(towns).simplices)), axis=0)
lengths = np.linalg.norm(towns[edges[:, 0]] - towns[edges[:, 1]], axis=1)
is_built = lengths < 0.5
roads = gm.Graph(edges[is_built], lengths=lengths[is_built])
result = gm.wasserstein1(roads, blob(towns, [2, 2], 1.5), blob(towns, [8, 6], 0.7), normalize=True)
show(figure.add_subplot(133), "Roads", result, positions=towns)

Path("out").mkdir(exist_ok=True)
figure.savefig("out/flows.png", dpi=110)
