"""A table of sites for `partition` or `cells`, with messages that name its lines."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices
from geomot._io.snapshots import is_id
from geomot._io.tables import AXES, read_table
from geomot.cli.jobs import Job
from geomot.cli.positions import check_degrees, check_near, swapped

if TYPE_CHECKING:
    from geomot._engine import Frame
    from geomot.cli.maps import Map


class Sites:
    """The `points` of a CSV file, those optional columns of `sizes` that it has, and its `text`."""

    def __init__(
        self, path: Path, optional: tuple[str, ...], sep: str | None, decimal: str | None
    ) -> None:
        table = read_table(path, ("x", "y"), optional, sep=sep, decimal=decimal)
        numbers = table.select_dtypes(float).rename(columns=AXES)
        self.path = path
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
        self._note_far(run, check_near(self.path, self.points, frame))

    def on_map(self, run: Job, source: "Map", frame: "Frame") -> Floats:
        """Return the points in the map's plane, if they can be meant for it."""
        if self.in_degrees and source.crs is None:
            raise ValueError("the sites have lon and lat, but the map names no system; give --crs")

        def place(points: Floats) -> Floats:
            return source.place(points, in_degrees=self.in_degrees)

        points = place(self.points)
        are_degrees = self.in_degrees or (source.crs is not None and source.crs.is_geographic)
        if are_degrees:
            check_degrees(self.path, self.points, frame, place)
        if len(bad := np.flatnonzero(~np.isfinite(points).all(axis=1))):
            raise ValueError(
                f"line {self.lines[bad[0]]} of {self.path} has {self.points[bad[0]].tolist()}, "
                "which cannot be degrees on this map"
            )
        guesses = {}
        if source.crs is not None and not are_degrees:
            for order, degrees in (("lon,lat", self.points), ("lat,lon", swapped(self.points))):
                cause = f"they are degrees, and their titles should be {order}"
                guesses[cause] = source.place(degrees, in_degrees=True)
        self._note_far(run, check_near(self.path, self.points, frame, place, guesses))
        return points

    def check_distinct(self, owner: Indices) -> None:
        """Refuse sites that share a cell, which only one of them could be written with."""
        if len(twins := np.flatnonzero(owner != np.arange(len(owner)))):
            first, second = np.sort(self.lines[[owner[twins[0]], twins[0]]])
            raise ValueError(
                f"{self.path} has two sites at {self.points[twins[0]].tolist()}, "
                f"on lines {first} and {second}; merge them"
            )

    def note_outcome(self, run: Job, volumes: Floats, *, text_is_written: bool) -> None:
        """Name the columns that had no effect, and the sites that got nothing."""
        if text_is_written:
            unused = [title for title in self.text if not is_id(title)]
            run.note_names(f"columns of {self.path} that are not used, only copied", unused)
        else:
            run.note_names(
                f"columns of {self.path} that are neither used nor copied to this format",
                self.text,
            )
        run.note_rows(f"lines of {self.path} whose cells are empty", self.lines[volumes == 0])

    def _note_far(self, run: Job, is_far: Bools) -> None:
        run.note_rows(f"lines of {self.path} that lie far outside the domain", self.lines[is_far])
