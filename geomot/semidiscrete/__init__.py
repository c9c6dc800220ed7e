"""Optimal transport from a density to points."""

from geomot.semidiscrete.result import Transport
from geomot.semidiscrete.solve import transport

__all__ = ["Transport", "transport"]
