"""Remeshes one file into another."""

import math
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
from geomot._io.precision import SINGLE_PRECISION, most_rounding
from geomot._io.surfaces import COLOUR, FileSurface
from geomot.cli.jobs import Job
from geomot.cli.labels import combined, find_labels, named_labels, select, whole_numbers
from geomot.cli.remesh_notes import shortcomings
from geomot.remeshing.lines import Lines
from geomot.remeshing.result import Remeshing, repeats_of, to_surface

FLAGS = {
    "n_vertices": "--vertices",
    "edge_length": "--edge-length",
    "max_distance": "--max-distance",
    "crease_angle": "--crease-angle",
    "adaptivity": "--adaptivity",
}
MOST_ROUNDING_SHARE = 0.5  # Of --max-distance, that may be set aside for single precision.
# The multiples of the count that are tried against crossings. A few more vertices often do.
SEARCH_FACTORS = (1.25, 1.5, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256, 512, 1024)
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
    if suffix in SINGLE_PRECISION and "max_distance" in options:
        options["max_distance"] = _less_rounding(options["max_distance"], held, target)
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
    held.left_out += repeats_of(result).losses("--no-weld")
    quality = result.quality
    write_mesh(target, surface)
    run.note_names(f"files that {path} names are missing", dict.fromkeys(held.missing_files))
    if held.left_out:
        run.note(f"left out of {target}: {'; '.join(dict.fromkeys(held.left_out))}")
    for note in shortcomings(result, options, path, target):
        run.note(note)
    run.finish(
        lambda: gm.plot.mesh(result),
        vertices=len(result.vertices),
        min_angle=quality.min_angle,
        rms_distance=quality.rms,
        crossings=quality.n_crossings,
        max_distance=quality.hausdorff,
        converged=bool(result.converged),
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


def _less_rounding(max_distance: float, surface: FileSurface, target: Path) -> float:
    """Return the bound to remesh with, so that `max_distance` holds in single precision too."""
    margin = most_rounding(abs(surface.vertices[surface.faces]).max(axis=(0, 1)) + max_distance)
    if margin > MOST_ROUNDING_SHARE * max_distance:
        raise ValueError(
            f"{target} has too few digits for --max-distance {max_distance:g}: it may move "
            f"vertices by {margin:.3g}; write a .ply or .obj"
        )
    return max_distance - margin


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
    last = count
    for larger in sorted({math.ceil(factor * count) for factor in SEARCH_FACTORS}):
        start = time.monotonic()
        if start + seconds * larger / last > deadline:
            break
        try:
            if not gm.remesh(mesh, larger, **others).n_new_crossings:
                in_place = " in place of --edge-length" if "edge_length" in options else ""
                return f"--vertices {larger} works{in_place}"
        except MemoryError:
            break
        except ValueError:  # This count cannot meet max_distance.
            pass
        last = larger
        seconds = time.monotonic() - start
    return (
        f"no count that works was found up to {last}, "
        "so try a larger one, or give --allow-crossings"
    )
