"""Robust, regular and weak transport. These need CVXPY, from the extra ``variants``."""

from geomot.variants.adversarial import Adversary, adversarial_cost
from geomot.variants.brenier import BrenierMap, brenier_map
from geomot.variants.production import ces
from geomot.variants.subspace import RobustDistance, subspace_robust
from geomot.variants.weak import WeakPlan, weak_transport

__all__ = [
    "Adversary",
    "BrenierMap",
    "RobustDistance",
    "WeakPlan",
    "adversarial_cost",
    "brenier_map",
    "ces",
    "subspace_robust",
    "weak_transport",
]
