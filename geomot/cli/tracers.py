"""The positions and weights in a catalogue file, and its columns after the shift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import geomot as gm
from geomot._base.arrays import Floats
from geomot._base.validation import as_points, as_vector
from geomot._io.columns import Columns, Coordinates, is_id, plain
from geomot.cli.jobs import Job
from geomot.cli.weights import product, titles_of

CARTESIAN_TITLES = ("comoving_x", "comoving_y", "comoving_z")


@dataclass(frozen=True)
class TracerFile:
    """Data or randoms as they were read. `omega_m` converts sky coordinates."""

    columns: Columns
    coordinates: Coordinates
    positions: Floats
    weights: Floats | None
    weight_titles: list[str]
    omega_m: float

    @classmethod
    def of(
        cls, columns: Columns, coordinates: Coordinates, factors: list[str], omega_m: float
    ) -> Self:
        """Convert and check the columns. The weight is the product of the `factors`."""
        arrays = columns.arrays
        given = [arrays[title] for title in coordinates.titles]
        weight_titles = titles_of(columns, factors)
        try:
            if coordinates.is_sky:
                positions = gm.cosmology.sky_to_cartesian(*given, omega_m=omega_m)
            elif len(given) == 1:
                positions = given[0]
            else:
                axes = zip(coordinates.titles, given, strict=True)
                positions = np.column_stack([as_vector(name, x, len(x)) for name, x in axes])
            positions = as_points("positions", positions, 3)
            weights = product(columns, factors, len(positions))
        except (TypeError, ValueError) as error:
            raise ValueError(f"in {columns.paths[0]}, {error}") from error
        return cls(columns, coordinates, positions, weights, weight_titles, omega_m)

    @property
    def path(self) -> Path:
        """The file that the user named."""
        return self.columns.paths[0]

    def others(self) -> list[str]:
        """Return the titles of the columns that are neither coordinates nor weights."""
        used = {*self.coordinates.titles, *self.weight_titles}
        return [title for title in self.columns.arrays if title not in used]

    def ids(self) -> dict[str, Any]:
        """Return the columns that hold ids."""
        return {title: self.columns.arrays[title] for title in self.others() if is_id(title)}

    def moved_to(self, positions: Floats) -> dict[str, Any]:
        """Return all columns, with these positions as the coordinates and the old ones renamed."""
        titles = self.coordinates.titles
        values: Any = [positions] if len(titles) == 1 else positions.T
        added = {}
        if self.coordinates.is_sky:
            values = gm.cosmology.cartesian_to_sky(positions, omega_m=self.omega_m)
            added = dict(zip(CARTESIAN_TITLES, positions.T, strict=True))
        new = dict(zip(titles, values, strict=True)) | added
        arrays = self.columns.arrays
        moved = arrays | {title: new[title] for title in titles}
        replaced = {title: arrays[title] for title in arrays if title in titles}
        replaced |= {title: moved.pop(title) for title in arrays if title.lower() in added}
        moved |= added
        for title, array in replaced.items():
            name = f"input_{title}"
            while name.lower() in map(str.lower, moved):
                name = f"input_{name}"
            moved[name] = array
        return moved


def joined(run: Job, files: Sequence[TracerFile]) -> TracerFile:
    """Return the rows of several files in order, with the columns that they all have."""
    first, *rest = files
    if not rest:
        return first
    for file in rest:
        if (file.coordinates, file.weight_titles) != (first.coordinates, first.weight_titles):
            these, those = (
                ", ".join([*each.coordinates.titles, *each.weight_titles]) for each in (first, file)
            )
            raise ValueError(
                f"{first.path} gives {these}, but {file.path} gives {those}; files that are joined "
                "need the same coordinates and weights"
            )
    tables = [file.columns.arrays for file in files]
    shared = [title for title in tables[0] if all(title in table for table in tables)]
    left = sorted({title for table in tables for title in table} - {*shared})
    run.note_names("columns that only some files of randoms have, which are left out", left)
    columns = replace(
        first.columns,
        arrays={title: _stacked(title, [table[title] for table in tables]) for title in shared},
        paths=[path for file in files for path in file.columns.paths],
    )
    weights = [file.weights for file in files if file.weights is not None]
    return replace(
        first,
        columns=columns,
        positions=np.concatenate([file.positions for file in files]),
        weights=np.concatenate(weights) if weights else None,
    )


def _stacked(title: str, parts: list[Any]) -> Any:
    """Join the parts of a column. Those of astropy keep their unit and their mask."""
    try:
        if not any(hasattr(part, "unit") for part in parts):
            return np.concatenate(parts)
        from astropy.table import Table, vstack

        if len({part.unit for part in parts if getattr(part, "unit", None)}) > 1:
            raise ValueError("its units differ")
        tables = [Table({title: part}, copy=False) for part in parts]
        return vstack(tables, metadata_conflicts="silent")[title]
    except (TypeError, ValueError) as error:
        raise ValueError(f"the column {title} of the randoms cannot be joined: {error}") from error


def note_doubts(run: Job, file: TracerFile) -> None:
    """Point out angles that look like radians, and coordinates that will not be shifted."""
    if file.coordinates.is_sky:
        ra, dec = (file.columns.arrays[title] for title in file.coordinates.titles[:2])
        has_unit = getattr(ra, "unit", None) is not None
        if not has_unit and abs(ra).max() <= 2 * np.pi and abs(dec).max() <= np.pi / 2:
            run.note(f"the angles in {file.path} were taken as degrees, but could be radians")
    stale = [title for title in file.others() if plain(title) in ("x", "y", "z", "ra", "dec")]
    run.note_names(f"coordinates in {file.path} that are neither used nor shifted", stale)
