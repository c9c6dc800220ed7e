"""Matplotlib figures. Each function takes an `Axes`, or makes one, and returns it."""

from geomot.plot.fields import flow, potential
from geomot.plot.partitions import arrows, cells, convergence, density, dots, patches, section

__all__ = [
    "arrows",
    "cells",
    "convergence",
    "density",
    "dots",
    "flow",
    "patches",
    "potential",
    "section",
]
