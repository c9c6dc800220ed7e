"""The commands. Each imports what it needs, so that help comes at once."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import geomot as gm
from geomot._base.validation import as_number, as_points
from geomot._io.reading import reading
from geomot._io.snapshots import read_field, read_snapshot, write_arrays, write_points
from geomot.cli.dividing import cells, partition
from geomot.cli.jobs import AsJson, Decimal, Input, Output, Picture, Separator, fail, job
from geomot.cli.positions import check_fills, check_periods

White = float | Literal["max"] | None

app = typer.Typer(
    help="Equal-mass cells, stippling, remeshing and transport distances, from file to file.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(partition)
app.command()(cells)


@app.command()
def remesh(
    mesh: Input,
    output: Output,
    vertices: Annotated[int, typer.Option(help="How many the result has.", min=1)],
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Give a surface even triangles.

    Example: geomot remesh scan.stl even.ply --vertices 5000
    """
    from geomot._io.meshes import WRITTEN, read_surface, write_mesh

    with job([mesh], output, WRITTEN, plot, as_json) as run:
        result = gm.remesh(read_surface(mesh), vertices, progress=run.progress)
        write_mesh(output, result.to_trimesh())
        quality = result.quality
        run.finish(
            lambda: gm.plot.mesh(result),
            vertices=vertices,
            min_angle=quality.min_angle,
            rms_distance=quality.rms,
            crossings=quality.n_crossings,
        )


@app.command()
def stipple(
    image: Input,
    output: Output,
    points: Annotated[int, typer.Option(help="How many dots.", min=1)],
    white: Annotated[
        str | None, typer.Option(help="The value that is white, or max for the brightest.")
    ] = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Draw a picture with dots of equal ink.

    A .csv lists them in pixels, from the lower left corner.

    Example: geomot stipple portrait.jpg dots.svg --points 20000
    """
    with job([image], output, (".svg", ".png", ".pdf", ".csv"), plot, as_json) as run:
        ink = _read_image(image, invert=True, white=_as_white(white))
        dots = gm.quantize(ink, points, equal_mass=True, inside=True, progress=run.progress)
        if output.suffix.lower() == ".csv":
            write_points(output, dots.points)
        else:
            from geomot._io.figures import write_figure

            write_figure(output, gm.plot.dots(dots).figure, crop=False)
        run.finish(lambda: gm.plot.dots(dots), points=points, cost=dots.cost)


@app.command()
def w1(
    a: Input,
    b: Input,
    mesh: Annotated[Path | None, typer.Option(help="A and B then list masses by vertex.")] = None,
    tol: Annotated[float, typer.Option(help="The relative gap between the bounds.")] = 1e-3,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Measure the earth mover's distance.

    A and B are images, and the distance is in pixels, or they are fields on a mesh. Both totals are
    scaled to 1.

    Example: geomot w1 before.png after.png
    """
    with job([a, b, mesh], None, (), plot, as_json) as run:
        space: Any
        if mesh is None:
            images = [_read_image(path, invert=False, white="max") for path in (a, b)]
            space = images[0].box
            pair = [image.values for image in images]
            if pair[0].shape != pair[1].shape:
                sizes = (" x ".join(map(str, values.shape)) for values in pair)
                raise ValueError(f"the images have {' and '.join(sizes)} pixels; resize one")
        else:
            from geomot._io.meshes import read_surface

            space = read_surface(mesh)
            pair = []
            for path in (a, b):
                masses, unused = read_field(path, sep=sep, decimal=decimal)
                run.note_names(f"columns of {path} that are not used", unused)
                pair.append(masses)
        found = gm.wasserstein1(
            space, pair[0], pair[1], tol=tol, normalize=True, progress=run.progress
        )
        run.finish(
            lambda: gm.plot.flow(found, gm.plot.potential(found)),
            distance=found.cost,
            lower_bound=found.lower_bound,
            upper_bound=found.upper_bound,
        )


@app.command()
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
) -> None:
    """Find the initial state of a cosmological snapshot.

    Example: geomot reconstruct snapshot.npz initial.npz --box-size 250
    """
    with job([snapshot], output, (".npz",), plot, as_json) as run:
        box_size = as_number("--box-size", box_size)
        particles = read_snapshot(snapshot, sep=sep, decimal=decimal)
        if particles.box_size is not None and not np.allclose(particles.box_size, box_size, atol=0):
            raise ValueError(
                f"the box of {snapshot} has the size {particles.box_size}, "
                f"but --box-size is {box_size:g}"
            )
        positions = as_points("positions", particles.positions, 3)
        check_periods(snapshot, positions, box_size)
        check_fills(snapshot, positions, box_size)
        run.note_names(f"data in {snapshot} that are not used", particles.unused)
        past = gm.cosmology.reconstruct(
            positions, particles.masses, boxsize=box_size, fill=fill, progress=run.progress
        )
        side = grid or max(round(len(positions) ** (1 / 3)), 4)
        field = past.linear_density(side)
        results = {
            "initial_positions": past.initial_positions,
            "displacements": past.displacements,
            "linear_density": field,
        }
        write_arrays(output, results | particles.ids)

        def draw() -> Any:
            import matplotlib.pyplot as plt

            axes = plt.subplots()[1]
            axes.imshow(field[..., side // 2].T, origin="lower", extent=(0, box_size) * 2)
            return axes

        run.finish(draw, particles=len(positions), rms_displacement=past.cost**0.5)


def _as_white(option: str | None) -> White:
    if option is None:
        return None
    try:
        return "max" if option == "max" else float(option)
    except ValueError:
        raise ValueError(f"--white is {option}; it must be a number, or max") from None


def _read_image(path: Path, *, invert: bool, white: White) -> "gm.Grid":
    with reading(path):
        return gm.Grid.from_image(path, invert=invert, white=white)


def main() -> None:
    """Run the command line, with a mistake in it reported on one line."""
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "geomot", standalone_mode=False))
    except typer.TyperException as error:
        fail(error.format_message(), 2)
