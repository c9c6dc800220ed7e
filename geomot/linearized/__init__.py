"""Linearised transport: clouds as fields over one reference, and means of several densities."""

from geomot.linearized.barycenters import Barycenter, barycenter
from geomot.linearized.embedding import Embedding, embed

__all__ = ["Barycenter", "Embedding", "barycenter", "embed"]
