"""The commands. Each imports what it needs, so that help comes at once."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import geomot as gm
from geomot.cli.jobs import AsJson, Input, Output, Picture, fail, job
from geomot.cli.readers import read_field, read_image, read_particles
from geomot.files import replacing

app = typer.Typer(
    help="Equal-mass cells, stippling, remeshing and transport distances, from file to file.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
def partition(
    region: Input,
    output: Output,
    parts: Annotated[
        int | None, typer.Option(help="A number of compact, equal parts.", min=1)
    ] = None,
    sites: Annotated[
        Path | None, typer.Option(help="Or a CSV of x, y, and share and name.")
    ] = None,
    mass: Annotated[str | None, typer.Option(help="A field to balance, and not the area.")] = None,
    crs: Annotated[
        str | None, typer.Option(help="The map's system, as EPSG:4326, or plane.")
    ] = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Divide a map by area or population.

    Example: geomot partition tracts.gpkg zones.geojson --parts 12 --mass population
    """
    from geomot._io.tables import read_points
    from geomot.cli.maps import DRIVERS, Map

    with job([region, sites], output, tuple(DRIVERS), plot, as_json) as run:
        if (parts is None) == (sites is None):
            raise ValueError("give either --parts or --sites")
        source = Map(region, crs)
        domain = source.region(mass)
        fields: dict[str, Any] = {}
        if sites is None:
            found = gm.quantize(domain, parts or 0, equal_mass=True, progress=run.progress).cells
        else:
            given, fields, in_degrees = read_points(sites, ("share", "name"))
            points = source.place(given[:, :2], in_degrees)
            found = gm.transport(domain, points, fields.get("share"), progress=run.progress).cells
            if len(twins := np.flatnonzero(found.owner != np.arange(len(found)))):
                raise ValueError(f"{sites} has two sites at {given[twins[0]].tolist()}; merge them")
        fields |= {"part": np.arange(len(found)), "area": found.volumes, "mass": found.masses}
        source.save(output, found.to_shapely(), fields)
        least, most = found.masses.min(), found.masses.max()
        run.finish(lambda: gm.plot.cells(found), parts=len(found), min_mass=least, max_mass=most)


@app.command()
def stipple(
    image: Input,
    output: Output,
    points: Annotated[int, typer.Option(help="How many dots.", min=1)],
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Draw a picture with dots of equal ink.

    A .csv lists them in pixels, from the lower left corner.

    Example: geomot stipple portrait.jpg dots.svg --points 20000
    """
    with job([image], output, (".svg", ".png", ".pdf", ".csv"), plot, as_json) as run:
        ink = read_image(image, invert=True)
        dots = gm.quantize(ink, points, equal_mass=True, inside=True, progress=run.progress)
        with replacing(output) as scratch:
            if output.suffix.lower() == ".csv":
                np.savetxt(scratch, dots.points, "%.9g", ",", header="x,y", comments="")
            else:
                gm.plot.dots(dots).figure.savefig(scratch, dpi=150)  # type: ignore[union-attr]
        run.finish(lambda: gm.plot.dots(dots), points=points, cost=dots.cost)


@app.command()
def cells(
    points: Annotated[Path, typer.Argument(help="A CSV of x, y, perhaps z, and radius or volume.")],
    output: Output,
    box: Annotated[str | None, typer.Option(help="Lower and upper corner, as 0,0,4,3.")] = None,
    periodic: Annotated[bool, typer.Option("--periodic", help="The box repeats.")] = False,
    domain: Annotated[Path | None, typer.Option(help="Or a map, or in 3D a solid.")] = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Cut cells of given radii or relative volumes.

    Example: geomot cells grains.csv grains.vtu --box 0,0,0,1,1,1 --periodic
    """
    from geomot._io.tables import read_points

    suffixes = (".vtu", ".ply", ".obj", ".geojson", ".svg")
    with job([points, domain], output, suffixes, plot, as_json) as run:
        if (box is None) == (domain is None) or (periodic and box is None):
            raise ValueError("give either --box, which may be --periodic, or --domain")
        places, sizes, in_degrees = read_points(points, ("radius", "volume"))
        if len(sizes) > 1:
            raise ValueError(f"{points} has both radius and volume; keep one of them")
        if in_degrees:
            raise ValueError(f"{points} is in degrees; use geomot partition --sites")
        source = None
        if domain is None:
            space: gm.Domain = _as_box(box or "", periodic, places.shape[1])
        elif places.shape[1] == 3:
            from geomot._io.meshes import read_mesh

            space = gm.Solid(read_mesh(domain))
        else:
            from geomot.cli.maps import Map

            source = Map(domain, "plane")
            space = source.region(None)
        if "volume" in sizes:
            found = gm.transport(space, places, sizes["volume"], progress=run.progress).cells
        else:
            found = gm.power_diagram(space, places, radii=sizes.get("radius"))
        if source and output.suffix.lower() == ".geojson":
            fields = {"cell": np.arange(len(found)), "volume": found.volumes, "mass": found.masses}
            source.save(output, found.to_shapely(), fields | {"weight": found.weights})
        else:
            found.save(output)
        run.finish(
            lambda: (gm.plot.cells if space.dim == 2 else gm.plot.patches)(found),
            cells=len(found),
            min_volume=found.volumes.min(),
            max_volume=found.volumes.max(),
        )


@app.command()
def w1(
    a: Input,
    b: Input,
    mesh: Annotated[Path | None, typer.Option(help="A and B then list masses by vertex.")] = None,
    tol: Annotated[float, typer.Option(help="The relative gap between the bounds.")] = 1e-3,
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
            first, second = read_image(a), read_image(b)
            if first.values.shape != second.values.shape:
                sizes = (" x ".join(map(str, each.values.shape)) for each in (first, second))
                raise ValueError(f"the images have {' and '.join(sizes)} pixels; resize one")
            space, pair = first.box, [first.values, second.values]
        else:
            from geomot._io.meshes import read_surface

            space, pair = read_surface(mesh), [read_field(a), read_field(b)]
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
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Find the initial state of a cosmological snapshot.

    Example: geomot reconstruct snapshot.npz initial.npz --box-size 250
    """
    with job([snapshot], output, (".npz",), plot, as_json) as run:
        positions, masses = read_particles(snapshot, box_size)
        past = gm.cosmology.reconstruct(
            positions, masses, boxsize=box_size, fill=fill, progress=run.progress
        )
        side = grid or max(round(len(positions) ** (1 / 3)), 4)
        field = past.linear_density(side)
        with replacing(output) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                initial_positions=past.initial_positions,
                displacements=past.displacements,
                linear_density=field,
            )

        def draw() -> Any:
            import matplotlib.pyplot as plt

            return plt.imshow(
                field[..., side // 2].T, origin="lower", extent=(0, box_size) * 2
            ).axes

        run.finish(draw, particles=len(positions), rms_displacement=past.cost**0.5)


def _as_box(corners: str, periodic: bool, dim: int) -> "gm.Box":
    if len(numbers := corners.split(",")) != 2 * dim:
        raise ValueError(f"--box is {corners}; for points in {dim}D it must have {2 * dim} numbers")
    return gm.Box(*np.array(numbers, dtype=float).reshape(2, dim), periodic=periodic)


def main() -> None:
    """Run the command line, with a mistake in it reported on one line."""
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "geomot", standalone_mode=False))
    except typer.TyperException as error:
        fail(error.format_message(), 2)
