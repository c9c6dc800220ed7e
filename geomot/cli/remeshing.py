"""The command ``remesh``: its options, and which file is written where."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from geomot.cli.jobs import FAILED, MISUSED, Job, complain, describe, fail, job
from geomot.cli.options import AsJson, Picture, Workers

# In a folder, a mesh keeps its format. One that is not written gets its nearest kin, or else PLY.
KIN = {".gltf": ".glb", ".meshb": ".mesh", ".stl_ascii": ".stl", ".vtk": ".vtu", ".vtp": ".vtu"}


def remesh(
    paths: Annotated[
        list[Path], typer.Argument(help="The meshes, and last the output.", show_default=False)
    ],
    vertices: Annotated[int | None, typer.Option(help="How many the result has.", min=1)] = None,
    edge_length: Annotated[
        float | None, typer.Option(help="The length of an edge, in place of --vertices.")
    ] = None,
    max_distance: Annotated[
        float | None, typer.Option(help="The most that the surface may move, in its own units.")
    ] = None,
    crease_angle: Annotated[
        float | None, typer.Option(help="Keep the edges that bend by more degrees. 180 keeps none.")
    ] = None,
    adaptivity: Annotated[
        float | None,
        typer.Option(help="From 0, for even sizes, to 1. By default, sizes follow the error."),
    ] = None,
    fit: Annotated[
        bool, typer.Option("--fit", help="Let vertices leave the surface, so faces lie closer.")
    ] = False,
    no_weld: Annotated[
        bool, typer.Option("--no-weld", help="Keep bodies apart that only touch.")
    ] = False,
    labels: Annotated[
        list[str] | None,
        typer.Option(help="Data on faces whose borders are kept, or none. May be repeated."),
    ] = None,
    only_label: Annotated[
        list[str] | None,
        typer.Option(
            help="Remesh only this group or material, by name or number. May be repeated."
        ),
    ] = None,
    no_textures: Annotated[
        bool, typer.Option("--no-textures", help="Drop UVs and materials, and so their seams.")
    ] = False,
    allow_crossings: Annotated[
        bool, typer.Option("--allow-crossings", help="Write a result that passes through itself.")
    ] = False,
    suffix: Annotated[
        str | None, typer.Option(help="The format in an output folder. By default, each input's.")
    ] = None,
    as_json: AsJson = False,
    plot: Picture = None,
    workers: Workers = None,
) -> None:
    """Give surfaces well-shaped triangles, and keep their textures and labels.

    The output is a file, or a folder for any number of meshes.

    Example: geomot remesh scan.stl even.ply --vertices 5000
    """
    *meshes, output = paths
    if not meshes:
        fail("Missing argument 'output'.", MISUSED)
    if vertices is None and edge_length is None and max_distance is None:
        fail("give --vertices, --edge-length or --max-distance", MISUSED)
    if vertices is not None and edge_length is not None:
        fail("--vertices and --edge-length are both given; give one of them", MISUSED)
    if plot and len(meshes) > 1:
        fail("--plot draws one mesh; give one, or leave it out", MISUSED)
    is_batch = len(meshes) > 1 or suffix is not None or output.is_dir()

    with job(workers=workers, picture=None, as_json=as_json) as run:
        from geomot._io.mesh_writers import MESH_SUFFIXES
        from geomot.cli.remesh_file import Request, remesh_file

        given = {"n_vertices": vertices, "edge_length": edge_length, "max_distance": max_distance}
        given |= {"crease_angle": crease_angle, "adaptivity": adaptivity, "fit": fit}
        given["weld"] = False if no_weld else None
        options = {name: value for name, value in given.items() if value is not None}
        request = Request(
            options=options,
            labels=labels or [],
            only_labels=only_label or [],
            with_textures=not no_textures,
            allow_crossings=allow_crossings,
        )
        if not is_batch:
            run = Job(meshes, picture=plot, as_json=as_json)
            run.check_output(output, MESH_SUFFIXES)
            remesh_file(meshes[0], output, request, run)
            return

        targets = _targets(meshes, output, suffix, MESH_SUFFIXES)
        output.mkdir(exist_ok=True)
        run.protect(meshes)
        for target in targets:
            run.check_output(target, MESH_SUFFIXES)
        n_failed = 0
        for mesh, target in zip(meshes, targets, strict=True):
            try:
                run = Job([mesh], picture=plot, as_json=as_json, files=(mesh, target))
                remesh_file(mesh, target, request, run)
            except Exception as error:
                message = describe(error)
                complain(message if message.startswith(str(mesh)) else f"{mesh}: {message}")
                n_failed += 1
        if n_failed and len(meshes) > 1:
            fail(f"{n_failed} of {len(meshes)} meshes failed", FAILED)
        if n_failed:
            sys.exit(FAILED)


def _targets(
    meshes: list[Path], folder: Path, suffix: str | None, suffixes: tuple[str, ...]
) -> list[Path]:
    """Return the file in a folder for each mesh, or refuse names that clash."""
    from geomot._base.validation import as_choice

    # The last name of a pattern such as *.stl is no folder that was meant to be made.
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in suffixes):
        raise ValueError(
            f"{folder} is not a folder; with several meshes or --suffix, name one last"
        )
    if not folder.resolve().parent.is_dir():
        raise ValueError(f"the folder of {folder} does not exist")
    if suffix is not None:
        suffix = as_choice("--suffix", "." + suffix.lower().removeprefix("."), suffixes)
    sources: dict[str, Path] = {}
    targets = []
    for mesh in meshes:
        own = mesh.suffix.lower()
        name = mesh.stem + (suffix or (own if own in suffixes else KIN.get(own, ".ply")))
        if name.casefold() in sources:  # Windows and macOS do not tell the cases apart.
            raise ValueError(
                f"{sources[name.casefold()]} and {mesh} would both be written to {folder / name}; "
                "rename one, or remesh them into two folders"
            )
        sources[name.casefold()] = mesh
        targets.append(folder / name)
    return targets
