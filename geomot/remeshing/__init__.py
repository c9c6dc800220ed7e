"""Isotropic remeshing of surfaces."""

from geomot.remeshing.quality import Quality
from geomot.remeshing.result import Remeshing
from geomot.remeshing.solve import remesh

__all__ = ["Quality", "Remeshing", "remesh"]
