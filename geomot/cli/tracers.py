"""The positions and weights in a catalogue file, and its columns after the shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import geomot as gm
from geomot._base.arrays import Floats
from geomot._base.validation import as_points, as_vector, check_amounts, check_not_negative
from geomot._io.columns import MASSES, WEIGHTS, Columns, Coordinates, is_id, plain
from geomot.cli.jobs import Job

NO_WEIGHTS = ("none",)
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
        cls, columns: Columns, coordinates: Coordinates, weight_titles: list[str], omega_m: float
    ) -> Self:
        """Convert and check the columns. An error names the file."""
        arrays = columns.arrays
        given = [arrays[title] for title in coordinates.titles]
        weights = None
        try:
            if coordinates.is_sky:
                positions = gm.cosmology.sky_to_cartesian(*given, omega_m=omega_m)
            elif len(given) == 1:
                positions = given[0]
            else:
                axes = zip(coordinates.titles, given, strict=True)
                positions = np.column_stack([as_vector(name, x, len(x)) for name, x in axes])
            positions = as_points("positions", positions, 3)
            for title in weight_titles:
                factors = check_not_negative(title, as_vector(title, arrays[title], len(positions)))
                weights = check_amounts(
                    "weights", factors if weights is None else weights * factors
                )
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


def weight_titles(
    run: Job, columns: Columns, names: Sequence[str], *, is_sky: bool, is_data: bool
) -> list[str]:
    """Return the columns whose product is the weight. Randoms may lack some that were named."""
    path = columns.paths[0]
    if tuple(names) == NO_WEIGHTS:
        return []
    if not names:
        # In a survey, a mass is a property of the galaxy, and is seldom meant as its weight.
        title = (None if is_sky else columns.find(*MASSES)) or columns.find(*WEIGHTS)
        titles = [title] if title else []
        left = [each for each in columns.arrays if "weight" in plain(each) and each != title]
        run.note_names(f"columns of {path} that count only if --weights names them", left)
        return titles
    if is_data:
        return [columns.require(name) for name in names]
    found = {name: columns.find(name) for name in names}
    run.note_names(f"weights that {path} lacks", (name for name in names if not found[name]))
    return [title for title in found.values() if title]


def note_doubts(run: Job, file: TracerFile) -> None:
    """Point out angles that look like radians, and coordinates that will not be shifted."""
    if file.coordinates.is_sky:
        ra, dec = (file.columns.arrays[title] for title in file.coordinates.titles[:2])
        has_unit = getattr(ra, "unit", None) is not None
        if not has_unit and abs(ra).max() <= 2 * np.pi and abs(dec).max() <= np.pi / 2:
            run.note(f"the angles in {file.path} were taken as degrees, but could be radians")
    stale = [title for title in file.others() if plain(title) in ("x", "y", "z", "ra", "dec")]
    run.note_names(f"coordinates in {file.path} that are neither used nor shifted", stale)
