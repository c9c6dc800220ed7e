"""The files that `geomot reconstruct` writes."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

import geomot as gm
from geomot._base.arrays import Floats
from geomot._base.extras import needs_extra
from geomot._base.validation import as_generator
from geomot._engine import Frame
from geomot._io.catalogues import FITS_SUFFIXES, HDF5_SUFFIXES
from geomot._io.columns import Columns, Coordinates, is_id
from geomot._io.snapshots import write_arrays
from geomot.cli.jobs import Job
from geomot.cli.tracers import TracerFile

SUFFIXES = (".npz", *FITS_SUFFIXES, *HDF5_SUFFIXES)
# A box without randoms gets ten for each tracer. Beyond many, it gets fewer, down to one each.
RANDOMS_EACH = 10
MANY_RANDOMS = 10**7


class Shifted(NamedTuple):
    """A catalogue, and its positions after the shift."""

    file: TracerFile
    positions: Floats


@dataclass(frozen=True)
class Results:
    """What is kept of a reconstruction, so that its memory is free for writing the randoms."""

    catalogues: list[Shifted]
    initial_positions: Floats
    displacements: Floats
    field: Floats
    frame: Frame
    smoothing: float

    @classmethod
    def of(
        cls,
        past: gm.cosmology.Reconstruction,
        data: TracerFile,
        randoms: TracerFile | None,
        *,
        shape: list[int],
        needs_randoms: bool,
    ) -> Self:
        """Shift the catalogues, and put the linear field on voxels."""
        if randoms is None and needs_randoms:
            randoms = _uniform(past, data)
        files = filter(None, (data, randoms))
        return cls(
            field=past.linear_density(shape),
            catalogues=[Shifted(file, past.shift(file.positions, -1)) for file in files],
            initial_positions=past.initial_positions,
            displacements=past.displacements,
            frame=past.frame,
            smoothing=past.smoothing,
        )


@dataclass(frozen=True)
class Outputs:
    """One NPZ archive, or a table of data with files for the randoms and the field beside it."""

    data: Path
    randoms: Path
    field: Path

    @classmethod
    def checked(cls, run: Job, output: Path) -> Self:
        """Refuse paths that could not be written."""
        beside = (output.with_stem(f"{output.stem}_{part}") for part in ("randoms", "field"))
        outputs = cls(output, *beside)
        for path in outputs.paths:
            run.check_output(path, SUFFIXES)
        if not outputs.is_archive:
            _writers()
        return outputs

    @property
    def is_archive(self) -> bool:
        """Whether everything goes into one NPZ file."""
        return self.data.suffix.lower() == ".npz"

    @property
    def paths(self) -> list[Path]:
        """The files that will be written."""
        return [self.data] if self.is_archive else [self.data, self.randoms, self.field]

    def admit(self, run: Job, file: TracerFile, *, is_data: bool) -> None:
        """Before the solve, note what the output will lack, and refuse what it cannot hold."""
        if clashes := {*map(Path.resolve, self.paths)} & {*map(Path.resolve, file.columns.paths)}:
            raise ValueError(f"{clashes.pop()} is part of the input; write to another file")
        unused = file.columns.unused
        if self.is_archive:
            unused = [title for title in file.others() if not (is_data and is_id(title))] + unused
        else:
            first_row = {title: array[:1] for title, array in file.columns.arrays.items()}
            with TemporaryDirectory() as folder:
                try:
                    trial = Path(folder, self.data.name)
                    _writers().write_catalogue(trial, first_row, file.columns.header)
                except Exception as error:
                    raise ValueError(
                        f"{self.data} cannot hold the columns of {file.path} ({error}); "
                        "choose another format"
                    ) from error
        run.note_names(f"data in {file.path} that are not used", unused)

    def write(self, results: Results, settings: dict[str, float]) -> None:
        """Write the shifted catalogues and the linear field."""
        frame = results.frame
        data, *randoms = results.catalogues
        if self.is_archive:
            arrays = {
                "initial_positions": results.initial_positions,
                "displacements": results.displacements,
                "shifted_positions": data.positions,
                "linear_density": results.field,
                "origin": frame.origin,
                "corner": frame.corner,
            }
            if randoms:
                arrays["shifted_randoms"] = randoms[0].positions
            write_arrays(self.data, arrays | data.file.ids())
            return
        writers = _writers()
        for path, (file, positions) in zip(
            (self.data, self.randoms), results.catalogues, strict=True
        ):
            writers.write_catalogue(path, file.moved_to(positions), file.columns.header | settings)
        writers.write_field(self.field, results.field, frame.origin, frame.corner)


def _writers() -> ModuleType:
    with needs_extra("cosmology", "a FITS or HDF5 file"):
        from geomot._io import catalogue_writers
    return catalogue_writers


def _uniform(past: gm.cosmology.Reconstruction, data: TracerFile) -> TracerFile:
    """Return randoms that fill the box, under the titles of the data's coordinates."""
    count = len(data.positions)
    points = past.frame.sample(max(min(RANDOMS_EACH * count, MANY_RANDOMS), count), as_generator(0))
    # Radial lines of sight need them in the copy of the box that the data are in.
    middle = (data.positions.min(axis=0) + data.positions.max(axis=0)) / 2
    points = middle + past.frame.shortest(points - middle)
    titles = data.coordinates.titles
    values: Any = [points] if len(titles) == 1 else np.transpose(points)
    columns = Columns(dict(zip(titles, values, strict=True)), data.columns.paths)
    return TracerFile.of(columns, Coordinates(titles, is_sky=False), [], data.omega_m)
