"""Matplotlib figures. Each function takes an `Axes`, or makes one, and returns it."""

from geomot.plot.fields import flow, potential
from geomot.plot.partitions import arrows, cells, convergence, density, dots, patches, section
from geomot.plot.surfaces import mesh

__all__ = [
    "arrows",
    "cells",
    "convergence",
    "density",
    "dots",
    "flow",
    "mesh",
    "patches",
    "potential",
    "section",
]
