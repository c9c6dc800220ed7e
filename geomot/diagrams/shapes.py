"""Builds the geometry of cells: convex outlines, trimmed to the domain and to their balls."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._engine import Engine
from geomot._engine.line import LineEngine
from geomot._engine.surface import SurfaceEngine
from geomot.diagrams.capping import outline_capped
from geomot.diagrams.cleaning import straightened, welded
from geomot.diagrams.copies import Copies, outline_copies
from geomot.diagrams.mesh import CellMesh
from geomot.diagrams.tessellation import Tessellation

# Relative errors: of a volume that is not cut, and of the cross product at a straight corner.
VOLUME_ROUNDING = 1e-12
TURN_ROUNDING = 1e-14


def build_mesh(tessellation: Tessellation, whole: bool) -> CellMesh:
    """Return the cells as a mesh, labelled with the user's rows."""
    mesh = _polygons(tessellation.engine, tessellation, whole=whole)
    is_used = np.bincount(mesh.corners, minlength=len(mesh.vertices)) > 0
    corners = (np.cumsum(is_used) - 1)[mesh.corners]
    rows = tessellation.sites.rows[mesh.cells]
    mesh = replace(mesh, vertices=mesh.vertices[is_used], corners=corners, cells=rows)
    return mesh.select(np.lexsort((mesh.parts, rows)))


def build_polygons(tessellation: Tessellation, count: int, whole: bool) -> NDArray[Any]:
    """Return a shapely polygon or multipolygon for each of the user's rows."""
    import shapely

    from geomot.diagrams.trimming import trim_polygons

    copies = outline_copies(tessellation, whole)
    mesh = _convex_cells(tessellation, copies)
    polygons = _as_polygons(mesh)
    cut = _overhanging(tessellation, copies, mesh)
    polygons[cut] = trim_polygons(
        polygons[cut],
        *_balls(tessellation, copies, mesh.cells[cut]),
        tessellation.engine.density.outline,
    )
    rows = tessellation.sites.rows[copies.sites[mesh.cells]]
    result = np.full(count, shapely.Polygon(), dtype=object)
    result[rows] = polygons
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(count + 1))
    for row in np.flatnonzero(np.diff(starts) > 1):
        result[row] = shapely.union_all(polygons[order[starts[row] : starts[row + 1]]])
    return result


def _convex_cells(tessellation: Tessellation, copies: Copies) -> CellMesh:
    """Return the copies that have a part in the domain, labelled with their numbers."""
    mesh = welded(tessellation.engine.frame, copies.corners, copies.sizes, copies.parts)
    if not (inside := tessellation.cells.volumes[copies.sites[mesh.cells]] > 0).all():
        mesh = mesh.select(np.flatnonzero(inside))
    if tessellation.domain.dim == 2:
        return mesh
    # A plane along an edge can leave a vertex in the middle of it, which other cells do not have.
    return straightened(mesh, tessellation.engine.frame)


def _overhanging(tessellation: Tessellation, copies: Copies, mesh: CellMesh) -> Indices:
    """Return the polygons of the cells that reach out of the domain or of their ball."""
    found = tessellation.cells
    is_cut = found.volumes < (1 - VOLUME_ROUNDING) * found.frame_volumes
    return np.flatnonzero(is_cut[copies.sites[mesh.cells]])


def _as_polygons(mesh: CellMesh) -> NDArray[Any]:
    import shapely

    closed = np.insert(mesh.corners, mesh.starts + mesh.sizes, mesh.corners[mesh.starts])
    offsets = (np.r_[0, np.cumsum(mesh.sizes + 1)], np.arange(len(mesh.sizes) + 1))
    coordinates = mesh.vertices.take(closed, axis=0)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, coordinates, offsets)
    # Welding can fold a sliver, which then turns right somewhere.
    following = mesh.following
    x, y = (values[following] - values for values in mesh.vertices.T.take(mesh.corners, axis=1))
    reflex_corners = np.flatnonzero(
        x * y[following] - y * x[following] <= TURN_ROUNDING * abs(x * y[following])
    )
    folded = np.unique(np.searchsorted(mesh.starts, reflex_corners, side="right") - 1)
    folded = folded[~shapely.is_valid(polygons[folded])]
    polygons[folded] = shapely.make_valid(
        polygons[folded], method="structure", keep_collapsed=False
    )
    return polygons


def _balls(
    tessellation: Tessellation, copies: Copies, parts: Indices
) -> tuple[Floats, Floats | None]:
    radii = None if tessellation.caps is None else np.sqrt(tessellation.caps[copies.sites[parts]])
    return tessellation.sites.points[copies.sites[parts]] + copies.shifts[parts], radii


def _trimmed(tessellation: Tessellation, copies: Copies, mesh: CellMesh, whole: bool) -> CellMesh:
    """Replace the cells that overhang by convex polygons that fill or bound what remains."""
    overhanging = _overhanging(tessellation, copies, mesh)
    if not len(overhanging):
        return mesh
    frame = tessellation.engine.frame
    kept = mesh.select(np.delete(np.arange(len(mesh.sizes)), overhanging))
    if frame.dim == 3 and tessellation.caps is not None:
        cut = np.unique(mesh.cells[overhanging])
        points, corners, sizes, parts = outline_capped(tessellation, copies, cut, whole)
    else:
        trim = _trimmed_in_plane if frame.dim == 2 else _trimmed_in_space
        points, sizes, parts = trim(tessellation, copies, mesh.select(overhanging))
        corners = np.arange(len(points))
    corners = np.r_[np.arange(len(kept.corners)), len(kept.corners) + corners]
    points = np.r_[kept.vertices[kept.corners] - frame.origin, points]
    return welded(frame, points, np.r_[kept.sizes, sizes], np.r_[kept.cells, parts], corners)


def _trimmed_in_plane(
    tessellation: Tessellation, copies: Copies, mesh: CellMesh
) -> tuple[Floats, Indices, Indices]:
    from geomot._mesh.polygons import ring_edges, triangulate
    from geomot.diagrams.trimming import trim_polygons

    origin = tessellation.engine.frame.origin
    outline = tessellation.engine.density.outline
    polygons = trim_polygons(_as_polygons(mesh), *_balls(tessellation, copies, mesh.cells), outline)
    if outline is None:
        points, starts, sources = ring_edges(polygons)
        rows, sizes = np.unique(sources, return_counts=True)
        return points[starts] - origin, sizes, mesh.cells[rows]
    triangles, sources = triangulate(polygons)
    return triangles.reshape(-1, 2) - origin, np.full(len(sources), 3), mesh.cells[sources]


def _trimmed_in_space(
    tessellation: Tessellation, copies: Copies, mesh: CellMesh
) -> tuple[Floats, Indices, Indices]:
    from geomot.diagrams.trimming import trim_polyhedra

    origin = tessellation.engine.frame.origin
    vertices, faces = tessellation.engine.density.outline
    mesh = mesh.separated()
    parts, firsts = np.unique(mesh.cells, return_index=True)
    hulls = np.split(
        mesh.vertices - origin, np.minimum.reduceat(mesh.corners, mesh.starts[firsts])[1:]
    )
    pieces = trim_polyhedra(hulls, vertices - origin, faces)
    parts = np.repeat(parts, [len(piece) for piece in pieces])
    return np.concatenate(pieces).reshape(-1, 3), np.full(len(parts), 3), parts


@singledispatch
def _polygons(engine: Engine, tessellation: Tessellation, *, whole: bool) -> CellMesh:
    """Return the cells labelled with their sites. A new kind of engine registers here."""
    copies = outline_copies(tessellation, whole)
    mesh = _trimmed(tessellation, copies, _convex_cells(tessellation, copies), whole)
    return replace(mesh, cells=copies.sites[mesh.cells])


@_polygons.register
def _surface_pieces(engine: SurfaceEngine, tessellation: Tessellation, *, whole: bool) -> CellMesh:
    faces, sites = engine.pieces(tessellation.sites.points, tessellation.potentials)
    triangles = engine.density.given_corners(faces)
    pieces = tessellation.cells.kernel.outline_pieces(triangles, sites, engine.frame.origin)
    return welded(engine.frame, *pieces)


@_polygons.register
def _intervals(engine: LineEngine, tessellation: Tessellation, *, whole: bool) -> CellMesh:
    frame = engine.frame
    order, cuts = engine.cuts(tessellation.sites.points, tessellation.potentials)
    if frame.periodic[0] and not whole:
        turned = cuts[:-1] + frame.volume * np.arange(-2, 3)[:, None]
        order = np.tile(order, 5)
        cuts = np.clip(np.r_[turned.ravel(), np.inf], 0, frame.volume)
    nonempty = np.flatnonzero(np.diff(cuts) > 0)
    vertices = frame.origin + np.r_[cuts[nonempty], cuts[-1]][:, None]
    corners = np.arange(len(vertices)).repeat(2)[1:-1]
    return CellMesh(vertices, corners, np.full(len(nonempty), 2), order[nonempty], nonempty)
