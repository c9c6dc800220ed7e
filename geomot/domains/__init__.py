"""Domains: a shape with a density on it, as checked, plain data.

Each makes a `Density` of `geomot._engine`, through which every solver works on it.
"""

from geomot.domains.base import Domain, density_of, engine_for, frame_of
from geomot.domains.box import Box
from geomot.domains.grid import Grid
from geomot.domains.mesh_arguments import as_simplices, is_mesh
from geomot.domains.solid import Solid
from geomot.domains.surface import Surface
from geomot.domains.torus import Torus

__all__ = [
    "Box",
    "Domain",
    "Grid",
    "Solid",
    "Surface",
    "Torus",
    "as_domain",
    "density_of",
    "engine_for",
    "frame_of",
]


def as_domain(domain: object) -> Domain:
    """Return the domain that an object stands for."""
    if isinstance(domain, Domain):
        return domain
    if hasattr(domain, "__geo_interface__"):
        from geomot.domains.region import Region

        return Region(domain)
    if is_mesh(domain):
        mesh = as_simplices(domain)
        return Surface(mesh) if mesh[1].shape[1] == 3 else Solid(mesh)
    raise TypeError(
        f"domain is a {type(domain).__name__}; it must be a Box, Torus, Grid, Region, Surface or "
        "Solid, a shapely polygon, a Trimesh, a Scene or (vertices, faces)"
    )
