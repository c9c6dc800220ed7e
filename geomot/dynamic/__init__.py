"""Transport in time on graphs, grids, meshes and cells: geodesics, barycenters and JKO flows."""

from geomot.dynamic.barycenters import barycenter, coordinates
from geomot.dynamic.entropic import cost_matrix, entropic_barycenter, entropic_coordinates
from geomot.dynamic.paths import geodesic, gradient_flow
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
