"""A density that is constant on each pixel."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import TINY, Floats
from geomot._base.resources import check_size
from geomot._base.validation import (
    as_floats,
    as_numbers,
    as_shape,
    check_amounts,
    check_type,
)
from geomot._engine import Density
from geomot._engine.density import PixelDensity
from geomot._io.images import read_density
from geomot.domains.base import Domain, frame_of
from geomot.domains.box import Box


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
        if not TINY < self.mass < 1 / TINY:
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

        Returns
        -------
        Grid

        Examples
        --------
        >>> import geomot as gm
        >>> gm.Grid.from_function(lambda x, y: x, gm.Box([0, 0], [1, 1]), (2, 1)).values
        array([[0.25],
               [0.75]])
        """
        check_type("f", f, Callable, "a function")
        counts = as_shape(shape, _as_box(box).dim, bytes_each=64)
        centres = frame_of(box).pixel_centres(counts)
        takes_rows = box.dim > 1 and _takes_one_argument(f)

        def at(points: Floats, layout: tuple[int, ...]) -> NDArray[Any]:
            if takes_rows:
                return as_numbers("f(points)", f(points))
            return as_numbers("f(x, ...)", f(*points.T.reshape(-1, *layout)))

        values = at(centres, counts)
        # One number is a constant density, unless `f` has reduced all of the points to it.
        is_constant = values.size == 1 and all(
            np.array_equal(
                at(centres[[row]], (1,) * box.dim).ravel(), values.ravel(), equal_nan=True
            )
            for row in (0, -1)
        )
        if values.size != len(centres) and not is_constant:
            raise ValueError(f"f returned shape {values.shape}; it must give one value for a point")
        return cls(np.broadcast_to(values.ravel(), len(centres)).reshape(counts), box)

    def _make_density(self) -> Density:
        return PixelDensity(frame_of(self.box), self.values)

    def __repr__(self) -> str:
        return f"Grid({' x '.join(map(str, self.values.shape))} pixels, {self.box})"


def _as_box(box: Box) -> Box:
    check_type("box", box, Box, "a geomot.Box")
    return box


def _takes_one_argument(f: Callable[..., ArrayLike]) -> bool:
    parameters = inspect.signature(f).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    return len(required) == 1 and required[0].kind != required[0].VAR_POSITIONAL
