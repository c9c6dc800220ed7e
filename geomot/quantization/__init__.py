"""Optimal quantization: points that stand for a density.

The energy is W2² from the density to the points. Its gradient by a point is twice the cell's mass
times the vector from the centroid, whether masses are free or fixed. `energies` evaluates it,
`descent` lowers it by Lloyd's method or L-BFGS, and `constraints` says where points may go.
"""

from geomot.quantization.result import Quantization
from geomot.quantization.solve import quantize

__all__ = ["Quantization", "quantize"]
