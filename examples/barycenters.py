"""
Transport in time
=================

A triangle of barycenters on a graph, displacement against cross-fade, and a gradient flow.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

import geomot as gm
from geomot import dynamic

figure, axes = plt.subplot_mosaic("AB;AC", figsize=(14, 7), layout="constrained")

cells = gm.quantize(gm.Box([0, 0], [1, 1]), 30).cells
nodes, edges = cells.points, np.transpose(cells.hessian().nonzero())
edges = edges[edges[:, 0] < edges[:, 1]]
graph = gm.Graph(edges, conductances=np.ones(len(edges)))
corners = np.array([[0, 0], [1, 0], [0.5, 0.9]])
references = 0.02 + np.exp(-15 * ((nodes - corners[:, None]) ** 2).sum(axis=2))
options = {"n_steps": 8, "normalize": True}
for weights in (np.array([i, j, 3 - i - j]) / 3 for i in range(4) for j in range(4 - i)):
    masses = dynamic.barycenter(graph, references, weights, **options).masses
    found = dynamic.coordinates(graph, references, masses, **options).coordinates
    places = nodes + 5 * weights @ corners
    axes["A"].add_collection(LineCollection(places[edges], color="0.8", lw=0.6, zorder=0))
    axes["A"].scatter(*places.T, s=900 * masses, color=0.8 * weights, lw=0)
    label = "true  {:.3f} {:.3f} {:.3f}\nfound {:.3f} {:.3f} {:.3f}".format(*weights, *found)
    axes["A"].text(
        *(5 * weights @ corners + [0.5, -0.25]), label, ha="center", size=7, family="monospace"
    )
axes["A"].set(title="Barycenters, and the coordinates found from them", aspect="equal")
axes["A"].set_axis_off()

x, line = np.linspace(-2, 2, 121), gm.Box(-2, 2)
a, b = np.exp(-40 * (x + 1.2) ** 2), np.exp(-8 * (x - 1) ** 2)
path = dynamic.geodesic(line, a, b, n_steps=32, normalize=True).masses
for step in range(0, 33, 8):
    axes["B"].plot(x, path[step], color=plt.colormaps["viridis"](step / 36))
axes["B"].plot(x, (path[0] + path[-1]) / 2, "k--", label="cross-fade, halfway")
axes["B"].legend()
axes["B"].set(title="Displacement", ylabel="mass")

flow = dynamic.gradient_flow(line, a / a.sum(), 3, potential=2 * (x**2 - 1) ** 2, n_steps=30)
for step in (0, 1, 3, 10, 30):
    axes["C"].plot(x, flow.masses[step], label=f"t = {flow.times[step]:.1f}")
axes["C"].legend()
axes["C"].set(title="Fokker-Planck in a double well", ylabel="mass")

Path("out").mkdir(exist_ok=True)
figure.savefig("out/barycenters.png", dpi=110)
