"""The command that reconstructs the early universe."""

from pathlib import Path
from typing import Annotated, Any

import typer

import geomot as gm
from geomot.cli.jobs import job
from geomot.cli.options import AsJson, Decimal, Output, Picture, Separator, Workers

LEAST_GRID = 4  # Voxels a side, however few the particles.


def reconstruct(
    snapshot: Annotated[Path, typer.Argument(help="NPY, NPZ with positions and masses, or CSV.")],
    output: Output,
    box_size: Annotated[float, typer.Option(help="The side of the periodic box.")],
    grid: Annotated[
        int | None,
        typer.Option(help="Voxels a side. By default, one a particle.", min=1, max=512),
    ] = None,
    fill: Annotated[float, typer.Option(help="The fraction of matter in the particles.")] = 1.0,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Find the initial state of a cosmological snapshot.

    Example: geomot reconstruct snapshot.npz initial.npz --box-size 250
    """
    with job(snapshot, workers=workers, picture=plot, as_json=as_json) as run:
        from geomot._base.validation import as_number, as_points
        from geomot._io.snapshots import read_snapshot, write_arrays
        from geomot.cli.positions import check_box_size, check_periods, note_clump

        run.check_output(output, (".npz",))
        box_size = as_number("--box-size", box_size)
        particles = read_snapshot(snapshot, sep=sep, decimal=decimal)
        check_box_size(snapshot, particles.box_size, box_size)
        positions = as_points("positions", particles.positions, 3)
        check_periods(run, snapshot, positions, box_size)
        note_clump(run, snapshot, positions, box_size)
        run.note_names(f"data in {snapshot} that are not used", particles.unused)
        past = gm.cosmology.reconstruct(
            positions, particles.masses, boxsize=box_size, fill=fill, progress=run.progress
        )
        side = grid or max(round(len(positions) ** (1 / 3)), LEAST_GRID)
        field = past.linear_density(side)
        results = {
            "initial_positions": past.initial_positions,
            "displacements": past.displacements,
            "linear_density": field,
        }
        write_arrays(output, results | particles.ids)
        run.finish(
            lambda: _draw_middle_slice(field, box_size),
            particles=len(positions),
            rms_displacement=past.cost**0.5,
        )


def _draw_middle_slice(field: Any, box_size: float) -> Any:
    import matplotlib.pyplot as plt

    _, axes = plt.subplots()
    middle = field[..., len(field) // 2]
    axes.imshow(middle.T, origin="lower", extent=(0, box_size, 0, box_size))
    return axes
