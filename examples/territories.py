"""
Territories
===========

Territories of equal population around given depots.

Usage: territories.py [MAP]. Its tracts need projected coordinates and a `population`.
Without a file, a country is made up.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely

import geomot as gm

rng = np.random.default_rng(2)


def made_up_country() -> gm.Region:
    """A mainland with a lake and two islands, in tracts that are denser round three towns."""
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = 1 + 0.25 * np.sin(3 * turns) + 0.12 * np.cos(7 * turns) + 0.04 * np.sin(19 * turns)
    land = shapely.Polygon(np.c_[1.3 * radii * np.cos(turns), radii * np.sin(turns)])
    islands = shapely.multipoints([[1.7, -0.8], [-1.6, -0.9]]).buffer(0.22)
    land = (land - shapely.Point(0.2, 0.2).buffer(0.18)) | islands
    tracts = gm.quantize(land, 400).cells
    towns = np.array([[-0.8, 0.4], [0.9, 0.5], [0.1, -0.7]])
    nearness = np.exp(-((tracts.points[:, None] - towns) ** 2).sum(axis=2) / 0.08).sum(axis=1)
    return gm.Region(tracts.to_shapely(), np.round(1e5 * tracts.volumes * (1 + 12 * nearness)))


if len(sys.argv) > 1:
    layer = gm.read_map(sys.argv[1])
    country = gm.Region(layer.geometry, layer["population"])
else:
    country = made_up_country()

depots = gm.quantize(country.outline, 24, inside=True).points
plan = gm.transport(country, depots)
print(f"Each of {len(depots)} territories has {plan.cells.masses.mean():,.0f} people.")

Path("out").mkdir(exist_ok=True)
plan.cells.save("out/territories.geojson")
figure, (nearest, equal) = plt.subplots(1, 2, figsize=(13, 5), layout="constrained")
served = gm.power_diagram(country, depots)
gm.plot.cells(served, nearest).set_title(
    f"Nearest depot: {served.masses.min():,.0f} to {served.masses.max():,.0f} people"
)
gm.plot.arrows(plan, gm.plot.cells(plan, equal)).set_title("Equal population")
figure.savefig("out/territories.png", dpi=110)
