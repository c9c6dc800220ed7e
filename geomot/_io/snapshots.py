"""Fields from NPY and CSV files, and arrays to NPZ and CSV files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._base.files import replacing
from geomot._io.reading import reading


def read_field(
    path: Path, *, sep: str | None = None, decimal: str | None = None
) -> tuple[NDArray[Any], list[str]]:
    """Return a mass for each vertex, from an array or a table, and the unused columns."""
    if path.suffix.lower() == ".npy":
        with reading(path):
            return np.load(path).squeeze(), []
    from geomot._io.tables import read_column

    return read_column(path, "mass", sep=sep, decimal=decimal)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an NPZ archive."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def write_points(path: Path, points: Floats) -> None:
    """Write a CSV file of x and y."""
    with replacing(path) as scratch:
        np.savetxt(scratch, points, fmt="%.9g", delimiter=",", header="x,y", comments="")
