"""Isotropic remeshing of surfaces."""

from geomot.remeshing.result import Quality, Remeshing
from geomot.remeshing.solve import remesh

__all__ = ["Quality", "Remeshing", "remesh"]
