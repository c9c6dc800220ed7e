"""A table of sites for `partition` or `cells`, with messages that name its lines."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Bools, Floats, Indices
from geomot._io.columns import is_id
from geomot._io.decimals import plain_numbers
from geomot._io.tables import AXES, read_table
from geomot.cli.jobs import Job
from geomot.cli.positions import check_degrees, check_near, swapped

if TYPE_CHECKING:
    from geomot._engine import Frame
    from geomot.cli.maps import Map


class Sites:
    """The `points` of a CSV file, those optional columns of `sizes` that it has, and its `text`."""

    def __init__(
        self, path: Path, optional: tuple[str, ...], *, sep: str | None, decimal: str | None
    ) -> None:
        table = read_table(path, ("x", "y"), optional, sep=sep, decimal=decimal)
        numbers = table.select_dtypes(float).rename(columns=AXES)
        self.path = path
        self.decimal = table.attrs["decimal"]
        self.lines = table.index.to_numpy()
        self.in_degrees = any(name in table for name in AXES)
        self.points = np.column_stack([numbers.pop(axis) for axis in "xyz" if axis in numbers])
        self.sizes = {name: numbers[name].to_numpy() for name in numbers}
        self.text = table.select_dtypes(exclude=float)
        if "name" not in self.text:  # The field is `name`, however its title is capitalised.
            self.text = self.text.rename(columns={"Name": "name", "NAME": "name"})
        for name, sizes in self.sizes.items():
            if len(bad := np.flatnonzero(sizes < 0)):
                raise ValueError(
                    f"line {self.lines[bad[0]]} of {path} has {sizes[bad[0]]:g} for {name}; "
                    "it must be zero or more"
                )

    def check_near(self, run: Job, frame: "Frame") -> None:
        """Refuse points that cannot be meant for a domain in their own coordinates."""
        self._note_far(run, check_near(run, self.path, self.points, frame))

    def on_map(self, run: Job, source: "Map", frame: "Frame") -> Floats:
        """Return the points in the map's plane, if they can be meant for it."""
        if self.in_degrees and source.crs is None:
            raise ValueError("the sites have lon and lat, but the map names no system; give --crs")

        def to_plane(points: Floats) -> Floats:
            return source.to_plane(points, in_degrees=self.in_degrees)

        points = to_plane(self.points)
        are_degrees = self.in_degrees or (source.crs is not None and source.crs.is_geographic)
        if are_degrees:
            check_degrees(self.path, self.points, frame, to_plane)
        if len(bad := np.flatnonzero(~np.isfinite(points).all(axis=1))):
            raise ValueError(
                f"line {self.lines[bad[0]]} of {self.path} has {self.points[bad[0]].tolist()}, "
                "which cannot be degrees on this map"
            )
        guesses = {}
        if source.crs is not None and not are_degrees:
            for order, degrees in (("lon,lat", self.points), ("lat,lon", swapped(self.points))):
                cause = f"they are degrees, and their titles should be {order}"
                guesses[cause] = source.to_plane(degrees, in_degrees=True)
        self._note_far(run, check_near(run, self.path, self.points, frame, to_plane, guesses))
        return points

    def check_distinct(self, owner: Indices) -> None:
        """Refuse sites that share a cell, which only one of them could be written with."""
        if len(repeats := np.flatnonzero(owner != np.arange(len(owner)))):
            first, second = np.sort(self.lines[[owner[repeats[0]], repeats[0]]])
            raise ValueError(
                f"{self.path} has two sites at {self.points[repeats[0]].tolist()}, "
                f"on lines {first} and {second}; merge them"
            )

    def other_numbers(self) -> dict[str, NDArray[Any]]:
        """Return the columns of `text` that lose nothing as numbers. An id must be an integer."""
        columns = {
            title: plain_numbers(cells, None if is_id(title) else self.decimal)
            for title, cells in self.text.items()
            if title.isprintable()
        }
        return {title: numbers for title, numbers in columns.items() if numbers is not None}

    def note_outcome(self, run: Job, volumes: Floats, *, copied: Collection[str]) -> None:
        """Name the columns that had no effect, and the sites that got nothing."""
        unused = [title for title in copied if not is_id(title)]
        left_out = [title for title in self.text if title not in copied]
        run.note_names(f"columns of {self.path} that are not used, only copied", unused)
        run.note_names(
            f"columns of {self.path} that are neither used nor copied to this format", left_out
        )
        run.note_rows(f"lines of {self.path} whose cells are empty", self.lines[volumes == 0])

    def _note_far(self, run: Job, is_far: Bools) -> None:
        run.note_rows(f"lines of {self.path} that lie far outside the domain", self.lines[is_far])
