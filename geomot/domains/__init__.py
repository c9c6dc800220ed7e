"""Domains: a shape with a density on it."""

from geomot.domains.base import Domain
from geomot.domains.box import Box
from geomot.domains.evaluation import Evaluation
from geomot.domains.frame import Frame
from geomot.domains.grid import Grid
from geomot.domains.solid import Solid
from geomot.domains.surface import Surface
from geomot.domains.torus import Torus

__all__ = ["Box", "Domain", "Evaluation", "Frame", "Grid", "Solid", "Surface", "Torus", "as_domain"]


def as_domain(domain: object) -> Domain:
    """Return the domain that an object stands for."""
    if isinstance(domain, Domain):
        return domain
    if hasattr(domain, "__geo_interface__"):
        from geomot.domains.region import Region

        return Region(domain)
    if hasattr(domain, "faces") or hasattr(domain, "to_mesh"):
        return Surface(domain)
    raise TypeError(
        f"domain is a {type(domain).__name__}; it must be a Box, Torus, Grid, Region, Surface or "
        "Solid, a shapely polygon, or a Trimesh"
    )
