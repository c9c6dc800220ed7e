"""Remeshes one file into another."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geomot as gm
from geomot._base.validation import as_number
from geomot._io.capacities import cut_down
from geomot._io.mesh_writers import write_mesh
from geomot._io.meshes import read_surface
from geomot._io.surfaces import COLOUR, FileSurface
from geomot.cli.jobs import Job
from geomot.cli.labels import combined, find_labels, named_labels, select, whole_numbers
from geomot.remeshing.lines import Lines
from geomot.remeshing.result import Remeshing, to_surface

FLAGS = {
    "n_vertices": "--vertices",
    "edge_length": "--edge-length",
    "max_distance": "--max-distance",
    "crease_angle": "--crease-angle",
    "adaptivity": "--adaptivity",
}
# The search for a count without crossings doubles the count, and so about doubles the time.
MOST_DOUBLINGS = 10
SEARCH_SECONDS = 30
SEARCH_RUNS = 8  # It may also take this many times as long as the first remeshing.


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked for every file. `options` are keywords of `geomot.remesh`."""

    options: dict[str, Any]
    labels: list[str]
    only_labels: list[str]
    with_textures: bool
    allow_crossings: bool

    def __post_init__(self) -> None:
        for name in self.options.keys() & {"edge_length", "max_distance"}:
            as_number(FLAGS[name], self.options[name])


def remesh_file(path: Path, target: Path, request: Request, run: Job) -> None:
    """Read, remesh and write a surface, and sum up."""
    suffix = target.suffix.lower()
    held, options = _prepared(read_surface(path), suffix, request, run)
    lines = Lines.of(held) if len(held.lines) else None
    if lines:
        options |= {"feature_edges": lines.edges, "fixed": lines.ends}

    mesh = held.to_trimesh()
    start = time.monotonic()
    try:
        result = gm.remesh(mesh, progress=run.progress, **options)
    except ValueError as error:
        message = re.sub(rf"\b({'|'.join(FLAGS)})\b", lambda name: FLAGS[name[0]], str(error))
        raise ValueError(message) from error
    if result.n_new_crossings and not request.allow_crossings:
        advice = _advice(mesh, options, len(result.vertices), time.monotonic() - start)
        raise ValueError(
            f"with {len(result.vertices)} vertices the surface would pass through itself, "
            f"so nothing is written; {advice}"
        )

    surface = to_surface(result, "material" if suffix == ".glb" else "nothing")
    surface.has_normals = held.has_normals
    if lines:
        held.left_out += _carry_lines(lines, result, surface)
    quality = result.quality
    write_mesh(target, surface)
    run.note_names(f"files that {path} names are missing", dict.fromkeys(held.missing_files))
    if held.left_out:
        run.note(f"left out of {target}: {'; '.join(dict.fromkeys(held.left_out))}")
    if result.n_new_crossings:
        run.note(f"{target} passes through itself where {path} does not")
    run.finish(
        lambda: gm.plot.mesh(result),
        vertices=len(result.vertices),
        min_angle=quality.min_angle,
        rms_distance=quality.rms,
        crossings=quality.n_crossings,
        max_distance=quality.hausdorff,
    )


def _prepared(
    source: FileSurface, suffix: str, request: Request, run: Job
) -> tuple[FileSurface, dict[str, Any]]:
    """Return what the output can hold, so that no seam is kept in vain, and the options for it."""
    options = dict(request.options)
    if options.get("weld") is False and len(source.vertices) == source.faces.size > 3:
        raise ValueError(
            "--no-weld would leave every triangle on its own, since none shares a vertex, "
            "as in any STL file; leave it out, or give the bodies as OBJ or PLY"
        )
    named = named_labels(source, request.labels)
    found = find_labels(source)
    held = cut_down(source, suffix, named + found, with_textures=request.with_textures)
    if request.labels:
        columns = [source.face_attributes[name] for name in named]
    else:
        kept = find_labels(held)
        columns = [held.face_attributes[name] for name in kept]
        run.note_names(
            "data that change from face to face, whose borders only --labels would keep",
            [name for name in whole_numbers(held) if name not in [*kept, COLOUR]],
        )
    if (labels := combined(columns)) is not None:
        options["face_labels"] = labels
    if request.only_labels:
        options["selection"] = select(source, named + found, request.only_labels)
    return held, options


def _carry_lines(lines: Lines, result: Remeshing, surface: FileSurface) -> list[str]:
    """Give the new surface its lines, and say which are lost."""
    source = lines.surface
    surface.lines, rows, is_whole = lines.carried(result)
    surface.line_attributes = {k: values[rows] for k, values in source.line_attributes.items()}
    surface.line_names = source.line_names
    losses = [] if is_whole else ["some of its labelled lines, which could not be traced"]
    if len(lines.rows) < len(source.lines):
        losses.append("the labelled lines that are no edges of its faces")
    return losses


def _advice(mesh: Any, options: dict[str, Any], count: int, seconds: float) -> str:
    """Try larger counts for a limited time, and name the first that makes no new crossing."""
    others = {k: v for k, v in options.items() if k not in ("n_vertices", "edge_length")}
    deadline = time.monotonic() + max(SEARCH_SECONDS, SEARCH_RUNS * seconds)
    for _ in range(MOST_DOUBLINGS):
        start = time.monotonic()
        if start + 2 * seconds > deadline:
            break
        try:
            if not gm.remesh(mesh, 2 * count, **others).n_new_crossings:
                in_place = " in place of --edge-length" if "edge_length" in options else ""
                return f"--vertices {2 * count} works{in_place}"
        except MemoryError:
            break
        except ValueError:  # This count cannot meet max_distance.
            pass
        count *= 2
        seconds = time.monotonic() - start
    return (
        f"no count that works was found by doubling up to {count}, "
        "so try a larger one, or give --allow-crossings"
    )
