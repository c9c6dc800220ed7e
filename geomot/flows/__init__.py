"""Wasserstein-1 distances as least flows, on meshes, images and graphs.

`api` checks the measures, hands them to a `space`, and makes the `result`. The spaces are in
`meshes`, `pixels` and `networks`, and `inputs` helps to make the first. Meshes and pixels share:

- `elements` and `interior_point`, for the discrete problem as a cone program;
- `restricted`, the min-cost flow of column generation, and `envelopes`, its Euclidean pricing.
"""

from geomot.flows.api import pairwise, wasserstein1
from geomot.flows.inputs import mesh_region, vertex_masses
from geomot.flows.result import Flow

__all__ = ["Flow", "mesh_region", "pairwise", "vertex_masses", "wasserstein1"]
