"""Transport between samples: plans, divergences, bridges, and pairs for flow matching."""

from geomot.discrete.bridges import Bridge, Mixture, schrodinger_bridge
from geomot.discrete.duality import c_transform, sinkhorn_divergence
from geomot.discrete.gaussians import GaussianMap, gaussian_map
from geomot.discrete.matching import Batch, flow_matching_batch
from geomot.discrete.plans import Plan, solve
from geomot.discrete.stochastic import SampledTransport, from_sampler
from geomot.discrete.witnesses import Witness, witness

__all__ = [
    "Batch",
    "Bridge",
    "GaussianMap",
    "Mixture",
    "Plan",
    "SampledTransport",
    "Witness",
    "c_transform",
    "flow_matching_batch",
    "from_sampler",
    "gaussian_map",
    "schrodinger_bridge",
    "sinkhorn_divergence",
    "solve",
    "witness",
]
