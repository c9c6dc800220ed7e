"""The ``geomot`` program, and its commands for images and fields.

Each command imports what it needs within its `job`. Help then comes at once, without NumPy, and
libraries start no more threads than ``--workers`` allows.
"""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import geomot as gm
from geomot._io.reading import reading
from geomot.cli.cosmology import reconstruct
from geomot.cli.dividing import cells, partition
from geomot.cli.jobs import MISUSED, PICTURE_SUFFIXES, fail, job
from geomot.cli.options import AsJson, Decimal, Input, Output, Picture, Separator, Workers
from geomot.cli.remeshing import remesh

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
app.command()(remesh)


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
    workers: Workers = None,
) -> None:
    """Draw a picture with dots of equal ink.

    A .csv lists them in pixels, from the lower left corner.

    Example: geomot stipple portrait.jpg dots.svg --points 20000
    """
    with job(image, workers=workers, picture=plot, as_json=as_json) as run:
        run.check_output(output, (*PICTURE_SUFFIXES, ".csv"))
        ink = _read_image(image, invert=True, white=_as_white(white))
        dots = gm.quantize(ink, points, equal_mass=True, inside=True, progress=run.progress)
        if output.suffix.lower() == ".csv":
            from geomot._io.snapshots import write_points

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
    tol: Annotated[
        float,
        typer.Option(
            help="The relative gap between the bounds, or above 4,096 pixels or "
            "faces that of a discretised problem."
        ),
    ] = 1e-3,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Measure the earth mover's distance.

    A and B are images, and the distance is in pixels, or they are fields on a mesh. Both totals are
    scaled to 1.

    Example: geomot w1 before.png after.png
    """
    with job(a, b, mesh, workers=workers, picture=plot, as_json=as_json) as run:
        space: Any
        if mesh is None:
            space, pair = _read_image_pair(a, b)
        else:
            from geomot._io.snapshots import read_field

            space = gm.read_mesh(mesh, surface=True)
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


app.command()(reconstruct)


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


def _read_image_pair(a: Path, b: Path) -> tuple["gm.Box", list[Any]]:
    """Return the box of two images of one size, and the brightness of each."""
    images = [_read_image(path, invert=False, white="max") for path in (a, b)]
    pair = [image.values for image in images]
    if pair[0].shape != pair[1].shape:
        sizes = (" x ".join(map(str, values.shape)) for values in pair)
        raise ValueError(f"the images have {' and '.join(sizes)} pixels; resize one")
    return images[0].box, pair


def main() -> None:
    """Run the command line, with a mistake in it reported on one line."""
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "geomot", standalone_mode=False))
    except typer.TyperException as error:
        fail(error.format_message(), MISUSED)
