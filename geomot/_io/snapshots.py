"""Particles and fields from NPY, NPZ and CSV files, and arrays to them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._base.files import replacing
from geomot._io.reading import reading


class Snapshot(NamedTuple):
    """Particles, the size of their box if it is stored, their ids, and the names of the rest."""

    positions: NDArray[Any]
    masses: NDArray[Any] | None
    box_size: NDArray[Any] | None
    ids: dict[str, NDArray[Any]]
    unused: list[str]


def is_id(title: str) -> bool:
    """Say whether a title is like id, halo_id, ParticleIDs, name or label."""
    return bool(re.search(r"(?:^|[\W_])(?i:id|name|label)s?$|I[Dd]s?$", title))


def read_snapshot(path: Path, *, sep: str | None = None, decimal: str | None = None) -> Snapshot:
    """Read an array of positions, an archive that has one, or a table of x, y and z."""
    if path.suffix.lower() not in (".npy", ".npz"):
        from geomot._io.tables import read_table

        table = read_table(path, ("x", "y", "z"), ("mass",), sep=sep, decimal=decimal)
        if "lon" in table or "lat" in table:
            raise ValueError(f"{path} is in degrees; give x, y and z in the box")
        return Snapshot(
            positions=np.column_stack([table.pop(axis) for axis in "xyz"]),
            masses=table.pop("mass").to_numpy() if "mass" in table else None,
            box_size=None,
            ids={title: table[title].to_numpy(dtype=str) for title in table if is_id(title)},
            unused=[title for title in table if not is_id(title)],
        )
    with reading(path), path.open("rb") as file:
        stored = np.load(file)
        if isinstance(stored, np.ndarray):
            return Snapshot(positions=stored, masses=None, box_size=None, ids={}, unused=[])
        return _from_archive(stored)


def _from_archive(archive: Any) -> Snapshot:
    unused = list(archive)

    def take(*spellings: str) -> Any:
        names = [name for name in unused if name.lower().replace("_", "") in spellings]
        if len(names) > 1:
            raise ValueError(f"it has both {' and '.join(names)}; keep one of them")
        if not names:
            return None
        unused.remove(names[0])
        return archive[names[0]]

    if (positions := take("positions")) is None:
        raise ValueError(f"it has the arrays {', '.join(archive)}; one must be named positions")
    masses = take("masses", "mass")
    box_size = take("boxsize")
    ids = {}
    for name in filter(is_id, unused):
        with suppress(ValueError):  # Objects would have to be unpickled, so they stay unused.
            ids[name] = archive[name]
    return Snapshot(
        positions=positions,
        masses=masses,
        box_size=box_size,
        ids=ids,
        unused=[name for name in unused if name not in ids],
    )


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
