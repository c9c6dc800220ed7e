"""Optimal quantization: points that stand for a density."""

from geomot.quantization.result import Quantization
from geomot.quantization.solve import quantize

__all__ = ["Quantization", "quantize"]
