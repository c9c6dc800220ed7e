"""The commands that divide a domain into Laguerre cells."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import geomot as gm
from geomot._base.files import replacing
from geomot.cli.jobs import job
from geomot.cli.options import AsJson, Decimal, Input, Layer, Output, Picture, Separator, Workers

if TYPE_CHECKING:
    from geomot.cli.sites import Sites

CELL_SUFFIXES = (".vtu", ".ply", ".obj", ".geojson", ".svg")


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
    layer: Layer = None,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Divide a map by area or population.

    Example: geomot partition tracts.gpkg zones.geojson --parts 12 --mass population
    """
    with job(region, sites, workers=workers, picture=plot, as_json=as_json) as run:
        from geomot._io.layers import LAYER_SUFFIXES, check_layer, write_layer
        from geomot.cli.maps import Map
        from geomot.cli.sites import Sites
        from geomot.domains import frame_of

        run.check_output(output, LAYER_SUFFIXES)
        if (parts is None) == (sites is None):
            raise ValueError("give either --parts or --sites")
        source = Map(region, layer=layer, crs=crs)
        kept = check_layer(output, source.crs)
        run.note_names(f"{output} gets the layer {output.stem!r}, and keeps", kept)
        domain = source.region(run, mass=mass, decimal=decimal)
        text: Any = {}
        fields = {}
        if sites is None:
            found = gm.quantize(domain, parts or 0, equal_mass=True, progress=run.progress).cells
        else:
            table = Sites(sites, ("share",), sep=sep, decimal=decimal)
            points = table.on_map(run, source, frame_of(domain))
            shares = table.sizes.get("share")
            found = gm.transport(domain, points, shares, progress=run.progress).cells
            table.check_distinct(found.owner)
            table.note_outcome(run, found.volumes, copied=table.text.columns)
            text = table.text
            fields = table.sizes
        fields |= {"area": found.volumes, "mass": found.masses}
        write_layer(output, source.to_map(found.to_shapely()), fields, text, source.crs)
        run.finish(
            lambda: gm.plot.cells(found),
            parts=len(found),
            min_mass=found.masses.min(),
            max_mass=found.masses.max(),
        )


def cells(
    points: Annotated[Path, typer.Argument(help="A CSV of x, y, perhaps z, and radius or volume.")],
    output: Output,
    box: Annotated[str | None, typer.Option(help="Lower and upper corner, as 0,0,4,3.")] = None,
    periodic: Annotated[bool, typer.Option("--periodic", help="The box repeats.")] = False,
    domain: Annotated[Path | None, typer.Option(help="Or a map, or in 3D a solid.")] = None,
    layer: Layer = None,
    sep: Separator = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Cut cells of given radii or relative volumes.

    Example: geomot cells grains.csv grains.vtu --box 0,0,0,1,1,1 --periodic
    """
    with job(points, domain, workers=workers, picture=plot, as_json=as_json) as run:
        from geomot.cli.positions import check_periods
        from geomot.cli.sites import Sites
        from geomot.domains import frame_of

        run.check_output(output, CELL_SUFFIXES)
        if (box is None) == (domain is None) or (periodic and box is None):
            raise ValueError("give either --box, which may be --periodic, or --domain")
        table = Sites(points, ("z", "radius", "volume"), sep=sep, decimal=decimal)
        if len(table.sizes) > 1:
            raise ValueError(f"{points} has both radius and volume; keep one of them")
        if table.in_degrees:
            raise ValueError(f"{points} is in degrees; use geomot partition --sites")
        dim = table.points.shape[1]
        if layer is not None and (domain is None or dim == 3):
            raise ValueError("--layer needs a map as --domain, and points without z")

        crs = None
        if domain is None:
            space: gm.Domain = _as_box(box or "", dim, periodic=periodic)
        elif dim == 3:
            space = gm.Solid(gm.read_mesh(domain))
        else:
            from geomot.cli.maps import Map

            source = Map(domain, layer=layer, crs="plane")
            space = source.region(run)
            crs = source.crs
        if periodic:
            check_periods(run, points, table.points, frame_of(space).edges.diagonal())
        else:
            table.check_near(run, frame_of(space))

        if "volume" in table.sizes:
            volumes = table.sizes["volume"]
            found = gm.transport(space, table.points, volumes, progress=run.progress).cells
            table.check_distinct(found.owner)
        else:
            found = gm.power_diagram(space, table.points, radii=table.sizes.get("radius"))
        copied = _save_cells(output, found, table, crs)
        table.note_outcome(run, found.volumes, copied=copied)
        run.finish(
            lambda: gm.plot.cells(found) if dim == 2 else gm.plot.patches(found),
            cells=len(found),
            min_volume=found.volumes.min(),
            max_volume=found.volumes.max(),
        )


def _save_cells(output: Path, found: "gm.PowerDiagram", table: "Sites", crs: Any) -> list[str]:
    """Write the cells with those of the table's columns that the format holds, and name them."""
    from geomot._io.cell_writers import CELL_FIELDS, renamed_columns
    from geomot._io.geojson import annotate_geojson

    suffix = output.suffix.lower()
    if suffix == ".vtu":
        numbers = table.other_numbers()
        found.save(output, fields=renamed_columns(numbers, CELL_FIELDS))
        return list(numbers)
    titles = list(table.text) if suffix == ".geojson" else []
    with replacing(output) as scratch:
        found.save(scratch)
        if suffix == ".geojson" and (crs is not None or titles):
            annotate_geojson(scratch, renamed_columns(table.text, CELL_FIELDS), crs)
    return titles


def _as_box(corners: str, dim: int, *, periodic: bool) -> "gm.Box":
    import numpy as np

    try:
        lower, upper = np.array(corners.split(","), dtype=float).reshape(2, dim)
    except ValueError:
        raise ValueError(
            f"--box is {corners}; for points in {dim}D it must have {2 * dim} numbers"
        ) from None
    return gm.Box(lower, upper, periodic=periodic)
