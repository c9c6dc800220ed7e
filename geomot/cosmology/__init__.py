"""Monge-Ampère-Kantorovich reconstruction of the early universe.

`solve` checks a `catalogue` and poses a transport problem by a `model`, in three steps: `selection`
divides out the selection function, `linear` removes redshift distortions, and `dust` adds the
matter that the tracers do not hold. Tight `groups` become one site. From the solution, `initial`
derives the shift back and the linear field, through the `potential` on a `mesh`.
"""

from geomot.cosmology.correlation import Correlation, correlation_function
from geomot.cosmology.fields import Spectrum, cross_correlation, density_contrast, power_spectrum
from geomot.cosmology.mock import Mock, zeldovich_mock
from geomot.cosmology.power import linear_power
from geomot.cosmology.result import Reconstruction
from geomot.cosmology.sky import cartesian_to_sky, sky_to_cartesian
from geomot.cosmology.solve import reconstruct
from geomot.cosmology.standard import StandardReconstruction, reconstruct_standard

__all__ = [
    "Correlation",
    "Mock",
    "Reconstruction",
    "Spectrum",
    "StandardReconstruction",
    "cartesian_to_sky",
    "correlation_function",
    "cross_correlation",
    "density_contrast",
    "linear_power",
    "power_spectrum",
    "reconstruct",
    "reconstruct_standard",
    "sky_to_cartesian",
    "zeldovich_mock",
]
