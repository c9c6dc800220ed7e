"""Monge-Ampère-Kantorovich reconstruction of the early universe."""

from geomot.cosmology.fields import Spectrum, cross_correlation, density_contrast, power_spectrum
from geomot.cosmology.mock import Mock, zeldovich_mock
from geomot.cosmology.result import Reconstruction
from geomot.cosmology.solve import reconstruct

__all__ = [
    "Mock",
    "Reconstruction",
    "Spectrum",
    "cross_correlation",
    "density_contrast",
    "power_spectrum",
    "reconstruct",
    "zeldovich_mock",
]
