"""Transport in time on graphs, grids, meshes and cells: geodesics, barycenters and JKO flows."""

from geomot.dynamic.barycenters import barycenter
from geomot.dynamic.coding import coordinates
from geomot.dynamic.costs import cost_matrix
from geomot.dynamic.entropic import entropic_barycenter, entropic_coordinates
from geomot.dynamic.jko import gradient_flow
from geomot.dynamic.paths import geodesic
from geomot.dynamic.results import Barycenter, Coordinates, Geodesic, GradientFlow

__all__ = [
    "Barycenter",
    "Coordinates",
    "Geodesic",
    "GradientFlow",
    "barycenter",
    "coordinates",
    "cost_matrix",
    "entropic_barycenter",
    "entropic_coordinates",
    "geodesic",
    "gradient_flow",
]
