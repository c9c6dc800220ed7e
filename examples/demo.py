"""
Equal areas
===========

Divide a square into equal areas among clustered points, and draw the cells.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

rng = np.random.default_rng(0)
centres = np.array([[0.3, 0.3], [0.72, 0.45], [0.45, 0.75]])
points = centres[rng.integers(3, size=300)] + 0.07 * rng.standard_normal((300, 2))
square = gm.Box([0, 0], [1, 1])

plan = gm.transport(square, points)
print(plan)

figure, (before, after, steps) = plt.subplots(1, 3, figsize=(13, 4.2), layout="constrained")
gm.plot.cells(gm.power_diagram(square, points), before).set_title("Voronoi cells")
gm.plot.cells(plan, after).set_title("Equal areas by optimal transport")
gm.plot.convergence(plan, steps).set_title("Newton's method")
Path("out").mkdir(exist_ok=True)
figure.savefig("out/demo.png", dpi=110)
print("Wrote out/demo.png")
