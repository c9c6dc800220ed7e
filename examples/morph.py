"""
Morphing
========

Morph a ring into a star: quantize one shape, and transport the other to those points.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
from matplotlib.collections import PolyCollection

import geomot as gm

ring = shapely.Point(0, 0).buffer(1) - shapely.Point(0, 0).buffer(0.6)
turns = np.pi / 2 + np.pi / 5 * np.arange(10)
star = shapely.Polygon(np.tile([1.2, 0.45], 5)[:, None] * np.c_[np.cos(turns), np.sin(turns)])

goals = gm.quantize(star, 1500, equal_mass=True, inside=True).points
plan = gm.transport(ring, goals)
hues = np.arctan2(goals[:, 1], goals[:, 0])
style = {"cmap": "hsv", "clim": (-np.pi, np.pi), "lw": 0}

figure, axes = plt.subplots(2, 5, figsize=(14, 5.8), layout="constrained")
for t, (cells, dots) in zip(np.linspace(0, 1, 5), axes.T, strict=True):
    mesh = plan.interpolate(0.6 * t)
    shapes = [mesh.vertices[polygon] for polygon in mesh.polygons]
    cells.add_collection(PolyCollection(shapes, array=hues[mesh.cells], **style))
    cells.set_title(f"Cells at t = {0.6 * t:.2f}")
    dots.scatter(*((1 - t) * plan.cells.centroids + t * goals).T, c=hues, s=9, **style)
    dots.set_title(f"Centroids at t = {t:.2f}")
for ax in axes.flat:
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    ax.set_axis_off()
Path("out").mkdir(exist_ok=True)
figure.savefig("out/morph.png", dpi=100)
