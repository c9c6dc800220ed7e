"""Poisson's equation on a grid whose axes are periodic, or end in walls (Neumann conditions).

Cosine and Fourier transforms diagonalise the Laplacian. If the first axis has walls it is not
transformed, since a tridiagonal system along it for each mode of the others is quicker to solve.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._base.resources import thread_count


def quickest_axis_order(shape: tuple[int, ...], periodic: Bools) -> Indices:
    """Return an order of the axes that starts with the walled one whose transform is slowest."""
    awkward = [fft.next_fast_len(count, real=True) != count for count in shape]
    return np.lexsort((np.negative(shape), np.logical_not(awkward), periodic))


class Poisson:
    """Inverts `weight` times the negative Laplacian, up to a constant."""

    def __init__(
        self, shape: tuple[int, ...], steps: Floats, periodic: Bools, weight: float
    ) -> None:
        self.is_tridiagonal = not periodic[0]
        transformed = range(self.is_tridiagonal, len(shape))
        self.walls = [axis for axis in transformed if not periodic[axis]]
        self.loops = [axis for axis in transformed if periodic[axis]]
        self.loop_shape = [shape[axis] for axis in self.loops]
        eigenvalues = np.zeros((1,) * len(shape))
        for axis in transformed:
            count = shape[axis]
            modes = np.arange(count // 2 + 1 if self.loops[-1:] == [axis] else count)
            angles = np.pi * modes / count * (2 if periodic[axis] else 1)
            along = (2 * np.sin(angles / 2) / steps[axis]) ** 2
            eigenvalues = eigenvalues + along.reshape(-1, *[1] * (len(shape) - 1 - axis))
        self.scale = steps[0] ** 2 / weight
        if self.is_tridiagonal:
            factors = _inverse_pivots(shape[0], eigenvalues[0] * steps[0] ** 2)
            if self.loops:  # For the real and imaginary parts.
                factors = factors.repeat(2, axis=-1)
        else:
            factors = 1 / np.where(eigenvalues > 0, weight * eigenvalues, np.inf)
        self.factors, self.single_factors = factors, factors.astype(np.float32)

    def solve(self, sources: NDArray[Any]) -> NDArray[Any]:
        """Return the solution in the precision of `sources`, which are overwritten."""
        workers = thread_count()
        options = {"workers": workers, "overwrite_x": True}
        factors: NDArray[Any] = self.single_factors if sources.dtype == np.float32 else self.factors
        spectrum = fft.dctn(sources, axes=self.walls, **options)
        if self.loops:
            spectrum = fft.rfftn(spectrum, axes=self.loops, **options)
        if self.is_tridiagonal:
            _core.solve_tridiagonal(spectrum.view(sources.dtype), factors, self.scale, workers)
        else:
            spectrum *= factors
        if self.loops:
            spectrum = fft.irfftn(spectrum, self.loop_shape, axes=self.loops, **options)
        return fft.idctn(spectrum, axes=self.walls, **options)


def _inverse_pivots(count: int, shifts: Floats) -> Floats:
    """Return 1 over the pivots of the Laplacian of a path plus each shift, by node and shift.

    With ``shift = 4 sinh²(θ/2)``, the leading minors are ``cosh((i + 1/2) θ) / cosh(θ/2)``. This
    form of their ratios neither overflows nor cancels. Without a shift, the last node is grounded.
    """
    theta = 2 * np.arcsinh(np.sqrt(shifts) / 2)
    minors = 1 + np.exp(-np.multiply.outer(2 * np.arange(count + 1) + 1, theta))
    inverses = np.exp(-theta) * minors[:-1] / minors[1:]
    determinant = np.expm1(theta) * -np.expm1(-2 * count * theta)
    inverses[-1] = minors[-2] / np.where(shifts > 0, determinant, np.inf)
    return inverses
