"""Domains: a shape with a density on it."""

from geomot.domains.base import Domain, Evaluation
from geomot.domains.box import Box
from geomot.domains.frame import Frame
from geomot.domains.grid import Grid

__all__ = ["Box", "Domain", "Evaluation", "Frame", "Grid", "as_domain"]


def as_domain(domain: object) -> Domain:
    """Return the domain that an object stands for."""
    if isinstance(domain, Domain):
        return domain
    raise TypeError(f"domain is a {type(domain).__name__}; it must be a Box or a Grid")
