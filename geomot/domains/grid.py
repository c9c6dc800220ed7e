"""A density that is constant on each pixel."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot._io.images import read_density
from geomot.arrays import Bools, Floats
from geomot.domains.base import Domain, draw
from geomot.domains.box import Box
from geomot.domains.frame import Frame
from geomot.validation import as_count, as_floats, as_numbers, check_amounts, check_size, check_type


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Grid(Domain):
    """A density on equal pixels or voxels, which is integrated exactly.

    Parameters
    ----------
    values : array_like, shape (nx,), (nx, ny) or (nx, ny, nz)
        The density ``values[ix, iy, iz]``, zero or more. For rows and columns of a picture, use
        `from_image`.
    box : Box, optional
        What the pixels fill, which may be periodic. By default, unit pixels from the origin.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.Grid([[1, 2], [3, 4]], gm.Box([0, 0], [1, 1])).mass
    2.5
    """

    values: Floats
    box: Box

    def __init__(self, values: ArrayLike, box: Box | None = None) -> None:
        numbers = as_numbers("values", values)
        if not 1 <= numbers.ndim <= 3 or numbers.size == 0:
            raise ValueError(
                f"values has shape {numbers.shape}; it must have 1 to 3 axes of pixels"
            )
        check_size("values", numbers.size, 24)
        if box is None:
            box = Box([0] * numbers.ndim, numbers.shape)
        elif _as_box(box).dim != numbers.ndim:
            raise ValueError(
                f"values has {numbers.ndim} axes and box has {box.dim}; they must agree"
            )
        self._set(values=check_amounts("values", as_floats("values", numbers)), box=box)
        if not 1e-300 < self.mass < 1e300:
            raise ValueError(f"values add up to a mass of {self.mass}; rescale them")

    @classmethod
    def from_image(
        cls,
        path_or_array: str | PathLike[str] | ArrayLike,
        *,
        invert: bool = False,
        white: float | Literal["max"] | None = None,
    ) -> Self:
        """Make a density from the brightness of a picture, the right way up on unit pixels.

        Parameters
        ----------
        path_or_array : path, Pillow image, or array_like of shape (rows, columns[, channels])
            Grey or RGB, with or without alpha. The first row is the top.
        invert : bool
            Use darkness instead, as for stippling. Transparent pixels are blank either way.
        white : float or "max", optional
            The value that counts as white, or ``"max"`` for the brightest in the picture. By
            default it is 1 for floats and for masks of 0 and 1, 65535 for ``uint16``, and 255 for
            other integers, and a value far above it is refused.

        Returns
        -------
        Grid

        Examples
        --------
        >>> import geomot as gm
        >>> gm.Grid.from_image([[0.0, 0.25], [1.0, 1.0]], invert=True).values
        array([[0.  , 1.  ],
               [0.  , 0.75]])
        """
        return cls(read_density(path_or_array, invert=invert, white=white)[::-1].T)

    @classmethod
    def from_function(
        cls, f: Callable[..., ArrayLike], box: Box, shape: int | Sequence[int]
    ) -> Self:
        """Sample a density at the centres of pixels.

        Parameters
        ----------
        f : callable
            ``f(x, y)``, with one array for each axis, or ``f(points)``, with points as rows.
        box : Box
        shape : int or sequence of int
            The number of pixels along each axis.

        Examples
        --------
        >>> import geomot as gm
        >>> gm.Grid.from_function(lambda x, y: x, gm.Box([0, 0], [1, 1]), (2, 1)).values
        array([[0.25],
               [0.75]])
        """
        check_type("f", f, Callable, "a function")
        counts = as_shape(shape, _as_box(box).dim, bytes_each=64)
        centres = pixel_centres(box.frame, counts)
        if box.dim > 1 and _takes_one_argument(f):
            values = as_numbers("f(points)", f(centres))
        else:
            values = as_numbers("f(x, ...)", f(*centres.T.reshape(-1, *counts)))
        if values.size not in (1, len(centres)):
            raise ValueError(f"f returned shape {values.shape}; it must give one value for a point")
        return cls(np.broadcast_to(values.ravel(), len(centres)).reshape(counts), box)

    @property
    def frame(self) -> Frame:
        """The box that the pixels fill."""
        return self.box.frame

    @cached_property
    def density_unit(self) -> float:
        """The highest density."""
        return float(self.values.max())

    @cached_property
    def mass(self) -> float:
        """The sum of the values times the size of a pixel."""
        return float(self.profile.mean()) * self.density_unit * self.box.mass

    @property
    def takes_radii(self) -> bool:
        """In 2D."""
        return self.dim == 2

    @cached_property
    def profile(self) -> Floats:
        """The values, in units of `density_unit`."""
        return self.values / self.density_unit

    @cached_property
    def _integrator(self) -> _core.Integrator:
        kind = _core.Grid2 if self.dim == 2 else _core.Grid3
        return kind(self.profile, self.box.lower, self.box.upper)

    def has_mass(self, points: Floats) -> Bools:
        """Say at which of some wrapped points the density is positive."""
        shape = np.array(self.values.shape)
        pixels = np.clip(self.frame.count_edges(points - self.box.lower) * shape, 0, shape - 1)
        return self.contains(points) & (self.values[tuple(pixels.astype(int).T)] > 0)

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        running_total = self._running_total if power == 1 else np.cumsum(self.profile**power)
        pixels = np.stack(np.unravel_index(draw(running_total, count, rng), self.values.shape))
        places = (pixels.T + rng.random((count, self.dim))) / self.values.shape
        return self.box.lower + self.frame.combine_edges(places)

    @cached_property
    def _running_total(self) -> Floats:
        return np.cumsum(self.profile)

    def __repr__(self) -> str:
        return f"Grid({' x '.join(map(str, self.values.shape))} pixels, {self.box})"


def as_shape(shape: int | Sequence[int], dim: int, *, bytes_each: float) -> tuple[int, ...]:
    """Return a number of pixels for each axis."""
    sizes = np.ravel(np.array(shape, dtype=object))
    if np.ndim(shape) and len(sizes) != dim:
        raise ValueError(f"shape is {shape!r}; it must be one integer, or {dim} of them")
    counts = tuple(as_count("shape", size) for size in np.broadcast_to(sizes, dim))
    check_size("shape", math.prod(counts), bytes_each)
    return counts


def pixel_centres(frame: Frame, shape: tuple[int, ...]) -> Floats:
    """Return the centres of the pixels that fill a frame, as rows in C order."""
    centres = np.broadcast_to(frame.origin, (*shape, frame.dim)).copy()
    for edge, index, count in zip(frame.edges, np.indices(shape, sparse=True), shape, strict=True):
        centres += ((index + 0.5) / count)[..., None] * edge
    return centres.reshape(-1, frame.dim)


def _as_box(box: Box) -> Box:
    check_type("box", box, Box, "a geomot.Box")
    return box


def _takes_one_argument(f: Callable[..., ArrayLike]) -> bool:
    parameters = inspect.signature(f).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    return len(required) == 1 and required[0].kind != required[0].VAR_POSITIONAL
