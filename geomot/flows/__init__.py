"""Wasserstein-1 distances as least flows, on meshes, images and graphs."""

from geomot.flows.api import pairwise, wasserstein1
from geomot.flows.inputs import mesh_region, vertex_masses
from geomot.flows.result import Flow

__all__ = ["Flow", "mesh_region", "pairwise", "vertex_masses", "wasserstein1"]
