"""The commands. Each imports what it needs, so that help comes at once."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import geomot as gm
from geomot.cli.jobs import AsJson, Input, Output, Picture, job, reading
from geomot.files import replacing

app = typer.Typer(
    help="Equal-mass cells, stippling, remeshing and transport distances, from file to file.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def remesh(
    mesh: Input,
    output: Output,
    vertices: Annotated[int, typer.Option(help="How many the result has.")],
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Give a surface even triangles, with the same topology and creases.

    Example: geomot remesh scan.stl even.ply --vertices 5000
    """
    with job([mesh], output, (".ply", ".obj", ".stl", ".off", ".glb"), plot, as_json) as run:
        result = gm.remesh(_read_mesh(mesh), vertices, progress=run.progress)
        surface = result.to_trimesh()
        with replacing(output) as scratch:
            surface.export(scratch, file_type=output.suffix[1:].lower())

        def draw() -> Any:
            import matplotlib.pyplot as plt

            ax = plt.figure().add_subplot(projection="3d")
            style = {"color": "w", "edgecolor": "k", "lw": 0.1}
            ax.plot_trisurf(*surface.vertices.T, triangles=surface.faces, **style)
            ax.set_aspect("equal")
            return ax

        quality = result.quality
        run.finish(draw, vertices=vertices, min_angle=quality.min_angle, rms_distance=quality.rms)


@app.command()
def partition(
    region: Input,
    output: Output,
    parts: Annotated[int | None, typer.Option(help="A number of compact, equal parts.")] = None,
    sites: Annotated[
        Path | None, typer.Option(help="Or a CSV of x, y, and share and name.")
    ] = None,
    mass: Annotated[str | None, typer.Option(help="A field to balance, and not the area.")] = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Divide a map into parts of equal or given area, or population.

    Example: geomot partition tracts.gpkg zones.geojson --parts 12 --mass population
    """
    from geomot.cli.maps import Map
    from geomot.cli.tables import read_table

    with job([region, sites], output, (".geojson", ".gpkg"), plot, as_json) as run:
        if (parts is None) == (sites is None):
            raise ValueError("give either --parts or --sites")
        source, fields = Map(region), {}
        domain = source.region(mass)
        if sites is None:
            found = gm.quantize(domain, parts or 0, equal_mass=True, progress=run.progress).cells
        else:
            fields = read_table(sites, ("share", "name"))
            points = source.to_plane(fields.pop("points")[:, :2])
            found = gm.transport(domain, points, fields.get("share"), progress=run.progress).cells
        fields |= {"part": np.arange(len(found)), "area": found.volumes, "mass": found.masses}
        source.save(output, found.to_shapely(), fields)
        least, most = found.masses.min(), found.masses.max()
        run.finish(lambda: gm.plot.cells(found), parts=len(found), min_mass=least, max_mass=most)


@app.command()
def stipple(
    image: Input,
    output: Output,
    points: Annotated[int, typer.Option(help="How many dots.")],
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Draw a picture with dots of equal ink, or list them in pixels from its lower left corner.

    Example: geomot stipple portrait.jpg dots.svg --points 20000
    """
    with job([image], output, (".svg", ".png", ".pdf", ".csv"), plot, as_json) as run:
        ink = _read_image(image, invert=True)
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
    domain: Annotated[Path | None, typer.Option(help="Or a map, or a closed mesh in 3D.")] = None,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Cut the cells of points with given radii, or with given relative volumes.

    Example: geomot cells grains.csv grains.vtu --box 0,0,0,1,1,1 --periodic
    """
    from geomot.cli.tables import read_table

    suffixes = (".vtu", ".ply", ".obj", ".geojson", ".svg")
    with job([points, domain], output, suffixes, plot, as_json) as run:
        table = read_table(points, ("radius", "volume"))
        if len(table) > 2:
            raise ValueError(f"{points} has both radius and volume; keep one of them")
        space = _read_domain(box, periodic, domain, table["points"].shape[1])
        if "volume" in table:
            found = gm.transport(
                space, table["points"], table["volume"], progress=run.progress
            ).cells
        else:
            found = gm.power_diagram(space, table["points"], radii=table.get("radius"))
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
    """Measure the earth mover's distance between two images, in pixels, or two fields on a mesh.

    Both totals are scaled to 1. Example: geomot w1 before.png after.png
    """
    with job([a, b, mesh], None, (), plot, as_json) as run:
        if mesh is None:
            first, second = _read_image(a), _read_image(b)
            space, pair = first.box, [first.values, second.values]
        else:
            space, pair = _read_mesh(mesh, maintain_order=True), [_read_field(a), _read_field(b)]
        found = gm.wasserstein1(space, pair[0], pair[1], tol=tol, normalize=True)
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
    grid: Annotated[int, typer.Option(help="Voxels a side for the density.", min=1, max=512)] = 64,
    fill: Annotated[float, typer.Option(help="The fraction of matter in the particles.")] = 1.0,
    as_json: AsJson = False,
    plot: Picture = None,
) -> None:
    """Find the initial positions and density field of a cosmological snapshot.

    Example: geomot reconstruct snapshot.npz initial.npz --box-size 250
    """
    with job([snapshot], output, (".npz",), plot, as_json) as run:
        positions, masses = _read_particles(snapshot)
        past = gm.cosmology.reconstruct(
            positions, masses, boxsize=box_size, fill=fill, progress=run.progress
        )
        field = past.linear_density(grid)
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
                field[..., grid // 2].T, origin="lower", extent=(0, box_size) * 2
            ).axes

        run.finish(draw, particles=len(positions), rms_displacement=past.cost**0.5)


def _read_mesh(path: Path, **options: bool) -> Any:
    import trimesh

    with reading(path):
        return trimesh.load_mesh(path, process=False, skip_materials=True, **options)


def _read_image(path: Path, invert: bool = False) -> Any:
    with reading(path):
        return gm.Grid.from_image(path, invert=invert)


def _read_field(path: Path) -> Any:
    with reading(path):
        return (
            np.load(path)
            if path.suffix.lower() == ".npy"
            else np.loadtxt(path, encoding="utf-8-sig")
        )


def _read_particles(path: Path) -> tuple[Any, Any]:
    if path.suffix.lower() not in (".npy", ".npz"):
        from geomot.cli.tables import read_table

        table = read_table(path, ("mass",))
        return table["points"], table.get("mass")
    with reading(path), path.open("rb") as file:
        stored = np.load(file)
        if isinstance(stored, np.ndarray):
            return stored, None
        return stored["positions"], stored.get("masses")


def _read_domain(box: str | None, periodic: bool, path: Path | None, dim: int) -> Any:
    if box is not None and path is None:
        if len(corners := box.split(",")) != 2 * dim:
            raise ValueError(f"--box is {box}; for points in {dim}D it must have {2 * dim} numbers")
        return gm.Box(*np.array(corners, dtype=float).reshape(2, dim), periodic=periodic)
    if box is not None or path is None or periodic:
        raise ValueError("give either --box, which may be --periodic, or --domain")
    if dim == 3:
        return gm.Solid(_read_mesh(path))
    from geomot.cli.maps import Map

    source = Map(path)
    if source.projection is not None:
        raise ValueError(f"{path} is in degrees; project it, or use geomot partition --sites")
    return source.region(None)
