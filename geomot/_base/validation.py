"""Turns what users pass into checked arrays and numbers."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Bools, Floats, frozen
from geomot._base.resources import check_size

Seed: TypeAlias = "int | np.random.Generator | None"

# The cost of a 3D cell is a length to the fifth power, and must fit in a double.
LONGEST = 1e50
MAX_WEIGHT = 100 * LONGEST**2


def refuse_entries(name: str, values: NDArray[Any], bad: Bools, remedy: str) -> None:
    """Raise a ValueError that names the first entry of `values` for which `bad` holds."""
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        place = f"[{', '.join(map(str, index))}]" if index else ""
        raise ValueError(f"{name}{place} is {values[index]}; {remedy}")


def as_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return an array of real numbers, of any type and without a copy."""
    if isinstance(values, np.ma.MaskedArray):
        refuse_entries(name, values, np.ma.getmaskarray(values), "fill or drop masked entries")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a regular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_floats(name: str, values: ArrayLike, *, limit: float = 1e300) -> Floats:
    """Return a read-only copy in double precision, with no entry beyond `limit` in size."""
    numbers = as_numbers(name, values)
    check_size(name, numbers.size // 3, 48)
    array = np.array(numbers, dtype=np.float64, order="C")
    limit = min(limit, np.finfo(float).max)
    if array.size and not -limit <= array.min() <= array.max() <= limit:
        refuse_entries(name, array, ~np.isfinite(array), f"{name} must be finite")
        refuse_entries(name, array, abs(array) > limit, f"rescale {name} to at most {limit:g}")
    return frozen(array)


def as_points(name: str, values: ArrayLike, dim: int, *, bytes_each: float = 0) -> Floats:
    """Return at least one point as rows. On a line, a flat list of numbers will do."""
    array = as_numbers(name, values)
    if dim == 1 and array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] != dim or len(array) == 0:
        raise ValueError(
            f"{name} has shape {array.shape}; it must have shape (n, {dim}) with n at least 1"
        )
    check_size(name, len(array), bytes_each)
    return as_floats(name, array, limit=LONGEST)


def as_vector(name: str, values: ArrayLike, count: int, *, limit: float = 1e300) -> Floats:
    """Return one number for each of `count` items."""
    array = as_numbers(name, values)
    if array.shape != (count,):
        raise ValueError(f"{name} has shape {array.shape}; it must have shape ({count},)")
    return as_floats(name, array, limit=limit)


def check_not_negative(name: str, values: Floats) -> Floats:
    """Return `values` if all are zero or more."""
    refuse_entries(name, values, values < 0, f"{name} must be zero or more")
    return values


def check_amounts(name: str, values: Floats) -> Floats:
    """Return `values` if all are zero or more, and some are positive."""
    if not check_not_negative(name, values).any():
        raise ValueError(f"{name} are all zero; at least one must be positive")
    return values


def as_shares(shares: ArrayLike | None, count: int, name: str = "shares") -> Floats:
    """Return shares that add up to 1."""
    if shares is None:
        return np.full(count, 1 / count)
    amounts = check_amounts(name, as_vector(name, shares, count, limit=np.inf))
    amounts = amounts / amounts.max()
    return amounts / amounts.sum()


def as_number(
    name: str, value: Any, *, above: float = 0.0, at_most: float = math.inf, or_zero: bool = False
) -> float:
    """Return one finite number in a range, which `or_zero` extends to zero."""
    array = as_floats(name, value)
    if array.ndim != 0:
        raise TypeError(f"{name} has shape {array.shape}; it must be one number")
    number = float(array)
    if not (above < number <= at_most or (or_zero and number == 0)):
        upper = f" and at most {at_most:g}" if at_most < math.inf else ""
        lower = "at least 0" if or_zero else f"above {above:g}"
        raise ValueError(f"{name} is {number}; it must be {lower}{upper}")
    return number


def as_count(name: str, value: Any, *, least: int = 1) -> int:
    """Return a whole number."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    if count < least:
        raise ValueError(f"{name} is {count}; it must be at least {least}")
    return count


def as_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """Return one of a few names."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")
    return value


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Refuse a value that is not an instance of `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} is a {type(value).__name__}; it must be {wanted}")


def as_generator(rng: Seed) -> np.random.Generator:
    """Return a generator of random numbers. By default its seed is fixed."""
    try:
        return np.random.default_rng(0 if rng is None else rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng is {rng!r}; it must be a seed or a NumPy Generator") from None


def as_shape(shape: int | Sequence[int], dim: int, *, bytes_each: float) -> tuple[int, ...]:
    """Return a number of pixels for each axis."""
    sizes = np.ravel(np.array(shape, dtype=object))
    if np.ndim(shape) and len(sizes) != dim:
        raise ValueError(f"shape is {shape!r}; it must be one integer, or {dim} of them")
    counts = tuple(as_count("shape", size) for size in np.broadcast_to(sizes, dim))
    check_size("shape", math.prod(counts), bytes_each)
    return counts
