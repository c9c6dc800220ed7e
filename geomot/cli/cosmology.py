"""The command that reconstructs the early universe."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import geomot as gm
from geomot.cli.jobs import Job, job
from geomot.cli.options import AsJson, Decimal, Picture, Separator, Workers

if TYPE_CHECKING:
    from geomot.cli.tracers import TracerFile

# Voxels along the longest side, however few or many the tracers.
LEAST_GRID = 4
MOST_GRID = 512
OMEGA_M = 0.315  # Planck 2018.
OWN_WEIGHTS = "--weights applies to both catalogues, unless --random-weights gives the randoms' own"
LINES_OF_SIGHT = {"x": 0, "y": 1, "z": 2, "0": 0, "1": 1, "2": 2, "radial": "radial"}


def reconstruct(
    catalogue: Annotated[
        Path, typer.Argument(help="A FITS, HDF5 or CSV table, a Gadget snapshot, NPY or NPZ.")
    ],
    output: Annotated[
        Path, typer.Argument(help="FITS or HDF5, with _randoms and _field files beside it, or NPZ.")
    ],
    box_size: Annotated[
        float | None, Option(help="The side of a periodic box, unless the file states it.")
    ] = None,
    randoms: Annotated[
        list[Path] | None,
        Option(help="Randoms to shift, which give a survey's selection. Repeat it to join files."),
    ] = None,
    bias: Annotated[float, Option(help="The linear bias of the tracers.")] = 1.0,
    growth_rate: Annotated[float, Option(help="f, for positions in redshift space.")] = 0.0,
    line_of_sight: Annotated[
        str | None, Option(help="x, y, z or radial. By default z in a box, and radial in a survey.")
    ] = None,
    observer: Annotated[str, Option(help="Where radial lines of sight meet, as x,y,z.")] = "0,0,0",
    smoothing: Annotated[
        float | None,
        Option(help="The radius that smooths the shift. By default, from the density."),
    ] = None,
    omega_m: Annotated[
        float | None, Option(help=f"Turns redshifts into Mpc/h. By default {OMEGA_M}.")
    ] = None,
    columns: Annotated[
        str | None, Option(help="The coordinates, as in RA,DEC,Z_COSMO or px,py,pz.")
    ] = None,
    weights: Annotated[
        str | None,
        Option(help="Columns to multiply, as in WEIGHT,WEIGHT_FKP or 'A*(B+C-1)', or none."),
    ] = None,
    random_weights: Annotated[
        str | None, Option(help="The same for the randoms. By default, those of --weights.")
    ] = None,
    grid: Annotated[
        int | None,
        Option(help="Voxels on the longest side. By default, one a tracer.", min=1, max=MOST_GRID),
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(help="A file to save each step to, and to resume from.")
    ] = None,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Shift galaxies, halos or particles back to the start, and find the linear density.

    Example: geomot reconstruct data.fits out.fits --randoms randoms.fits --bias 2 --growth-rate 0.8
    """
    randoms = randoms or []
    with job(
        catalogue, *randoms, workers=workers, picture=plot, as_json=as_json, checks_sizes=False
    ) as run:
        from geomot._base.validation import as_choice, as_number
        from geomot._io.catalogues import read_catalogue
        from geomot.cli.shifted import Outputs, Results
        from geomot.cli.tracers import TracerFile, joined, note_doubts
        from geomot.cli.weights import chosen_factors, names_in, titles_of

        if len({path.resolve() for path in randoms}) < len(randoms):
            raise ValueError("--randoms names a file twice; name each once")
        if random_weights and not randoms:
            raise ValueError("--random-weights is given without --randoms")
        outputs = Outputs.checked(run, output)
        if checkpoint:
            run.check_output(checkpoint, (checkpoint.suffix.lower(),))
        if line_of_sight is not None:
            line_of_sight = as_choice("--line-of-sight", line_of_sight.lower(), (*LINES_OF_SIGHT,))
        matter = as_number("--omega-m", OMEGA_M if omega_m is None else omega_m, at_most=1)
        names = _listed(columns)
        if len(names) not in (0, 1, 3):
            raise ValueError(f"--columns is {columns!r}; name three columns, or one of vectors")

        def read(path: Path, factors: list[str], *, is_data: bool) -> TracerFile:
            numeric = [*factors, *(name for each in factors for name in names_in(each))]
            table = read_catalogue(
                path, coordinates=names, weights=[*dict.fromkeys(numeric)], sep=sep, decimal=decimal
            )
            coordinates = table.coordinates(names, in_box=box_size is not None)
            factors = chosen_factors(run, table, factors, is_sky=coordinates.is_sky)
            try:
                titles_of(table, factors)
            except ValueError as error:
                if is_data or random_weights:
                    raise
                raise ValueError(f"{error}. {OWN_WEIGHTS}") from error
            file = TracerFile.of(table, coordinates, factors, matter)
            note_doubts(run, file)
            outputs.admit(run, file, is_data=is_data)
            return file

        data = read(catalogue, _listed(weights), is_data=True)
        others = None
        if randoms:
            # In a periodic box the randoms select nothing, so they need no weights.
            stored = None if data.coordinates.is_sky else data.columns.box_size
            is_survey = box_size is None and stored is None
            factors = _listed(random_weights or (weights if is_survey else "none"))
            others = joined(run, [read(path, factors, is_data=False) for path in randoms])
        volume = _volume(run, data, others, box_size)
        settings = {"BIAS": bias, "GROWTH_F": growth_rate}
        if len(set(volume.get("boxsize", ()))) == 1:
            settings["BOXSIZE"] = float(volume["boxsize"][0])
        if data.coordinates.is_sky:
            settings["OMEGA_M"] = matter
            if omega_m is None:
                run.note(f"redshifts became distances with --omega-m {OMEGA_M}")
        if not growth_rate and (data.coordinates.is_sky or line_of_sight):
            run.note("redshift distortions are left as they are without --growth-rate")

        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
            past = gm.cosmology.reconstruct(
                data.positions,
                data.weights,
                **volume,
                bias=bias,
                smoothing=smoothing,
                growth_rate=growth_rate,
                line_of_sight=_sight(line_of_sight, is_survey="randoms" in volume),
                observer=_point(observer),
                checkpoint=checkpoint,
                progress=run.progress,
            )
        for remark in remarks:
            run.note(str(remark.message))
        results = Results.of(
            past, data, others, shape=_shape(past, grid), needs_randoms=not outputs.is_archive
        )
        del past
        outputs.write(results, settings | {"SMOOTH": results.smoothing})
        run.finish(
            lambda: _draw_slice(results.field, results.frame),
            particles=len(data.positions),
            rms_displacement=float((results.displacements**2).sum(axis=1).mean() ** 0.5),
            smoothing=results.smoothing,
        )


def _listed(option: str | None) -> list[str]:
    return [name.strip() for name in option.split(",")] if option else []


def _sight(option: str | None, *, is_survey: bool) -> Any:
    return LINES_OF_SIGHT[option or ("radial" if is_survey else "z")]


def _point(option: str) -> list[float]:
    try:
        x, y, z = map(float, _listed(option))
    except ValueError:
        raise ValueError(f"--observer is {option!r}; give three numbers, as in 0,0,0") from None
    return [x, y, z]


def _volume(
    run: Job, data: "TracerFile", randoms: "TracerFile | None", box_size: float | None
) -> dict[str, Any]:
    """Return the arguments of `reconstruct` that describe the periodic box or the survey."""
    import numpy as np

    from geomot._base.validation import as_number
    from geomot.cli.positions import check_box_size, check_clump, check_periods
    from geomot.cosmology.mesh import periodic_box

    if data.coordinates.is_sky and (box_size is not None or randoms is None):
        raise ValueError(f"{data.path} has sky coordinates; give --randoms, and no --box-size")
    stored: Any = None if data.coordinates.is_sky else data.columns.box_size
    if box_size is None and stored is None:
        if randoms is None:
            raise ValueError("give --box-size for a periodic box, or --randoms for a survey")
        return {"randoms": randoms.positions, "random_masses": randoms.weights}
    if box_size is not None:
        check_box_size(data.path, stored, as_number("--box-size", box_size))
    sides = periodic_box(np.squeeze(stored) if box_size is None else box_size).upper
    for file in filter(None, (data, randoms)):
        check_periods(run, file.path, file.positions, sides)
        check_clump(run, file.path, file.positions, sides)
    if randoms:
        run.note(f"the box is periodic, so {randoms.path} is shifted but selects nothing")
    return {"boxsize": sides}


def _shape(past: "gm.cosmology.Reconstruction", grid: int | None) -> list[int]:
    """Return the numbers of voxels that are nearly cubes."""
    sides = past.frame.corner - past.frame.origin
    longest = grid or min(max(round(sides.max() / past.spacing), LEAST_GRID), MOST_GRID)
    return [max(round(longest * side / sides.max()), 1) for side in sides]


def _draw_slice(field: Any, frame: Any) -> Any:
    """Draw the plane of constant z that has the most of the survey, or else the middle one."""
    import matplotlib.pyplot as plt

    areas = (field != 0).sum(axis=(0, 1))
    widest = (areas == areas.max()).nonzero()[0]
    plane = field[..., widest[len(widest) // 2]]
    limit = abs(plane).max()
    extent = (frame.origin[0], frame.corner[0], frame.origin[1], frame.corner[1])
    figure, axes = plt.subplots()
    image = axes.imshow(plane.T, origin="lower", extent=extent, cmap="RdBu_r", clim=(-limit, limit))
    axes.set(xlabel="x", ylabel="y")
    figure.colorbar(image, label="linear density contrast")
    return axes
