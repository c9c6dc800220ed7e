"""Images, fields and particles from files. A failure names the file."""

from pathlib import Path
from typing import Any

import numpy as np

import geomot as gm
from geomot._io.reading import reading


def read_image(path: Path, *, invert: bool = False) -> "gm.Grid":
    """Return brightness, or darkness."""
    with reading(path):
        return gm.Grid.from_image(path, invert=invert)


def read_field(path: Path) -> Any:
    """Return a mass for each vertex, from an array or a table."""
    if path.suffix.lower() == ".npy":
        with reading(path):
            return np.load(path).squeeze()
    from geomot._io.tables import read_column

    return read_column(path, "mass")


def read_particles(path: Path, box_size: float) -> tuple[Any, Any]:
    """Return positions, and masses or None."""
    if path.suffix.lower() not in (".npy", ".npz"):
        from geomot._io.tables import read_points

        table = read_points(path, ("mass",))
        return table.points, table.columns.get("mass")
    with reading(path), path.open("rb") as file:
        stored = np.load(file)
        if isinstance(stored, np.ndarray):
            return stored, None
        names = {name.lower().replace("_", ""): name for name in stored}
        if "positions" not in names:
            raise ValueError(f"it has the arrays {', '.join(stored)}; one must be named positions")
        if "boxsize" in names and not np.allclose(
            size := stored[names["boxsize"]], box_size, atol=0
        ):
            raise ValueError(f"its box has the size {size}, but --box-size is {box_size:g}")
        masses = names.get("masses") or names.get("mass")
        return stored[names["positions"]], masses and stored[masses]
