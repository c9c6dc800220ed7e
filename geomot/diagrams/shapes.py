"""Builds the geometry of cells: convex outlines, trimmed to the domain and to their balls."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot.arrays import Floats, Indices
from geomot.diagrams.copies import Copies, outline_copies
from geomot.diagrams.layout import Layout
from geomot.diagrams.mesh import CellMesh
from geomot.domains import Frame, Surface

# Corners closer than about this fraction of the domain become one vertex.
WELD_WIDTH = 1e-10


def build_mesh(layout: Layout, whole: bool) -> CellMesh:
    """Return the cells as a mesh, labelled with the user's rows."""
    domain = layout.domain
    if domain.dim == 1:
        mesh = _intervals(layout, whole)
    elif isinstance(domain, Surface) and domain.dim == 3:
        mesh = _patches(layout, domain)
    else:
        copies = outline_copies(layout, whole)
        mesh = _trimmed(layout, copies, _convex_cells(layout, copies))
        mesh = replace(mesh, cells=copies.sites[mesh.cells])
    used, corners = np.unique(mesh.corners, return_inverse=True)
    rows = layout.sites.rows[mesh.cells]
    mesh = replace(mesh, vertices=mesh.vertices[used], corners=corners, cells=rows)
    return mesh.select(np.lexsort((mesh.parts, rows)))


def build_polygons(layout: Layout, count: int, whole: bool) -> NDArray[Any]:
    """Return a shapely polygon or multipolygon for each of the user's rows."""
    import shapely

    from geomot.diagrams.trimming import trim_polygons

    copies = outline_copies(layout, whole)
    mesh = _convex_cells(layout, copies)
    polygons = _as_polygons(mesh)
    cut = _overhanging(layout, copies, mesh)
    polygons[cut] = trim_polygons(
        polygons[cut], *_balls(layout, copies, mesh.cells[cut]), layout.domain.outline
    )
    rows = layout.sites.rows[copies.sites[mesh.cells]]
    result = np.full(count, shapely.Polygon(), dtype=object)
    result[rows] = polygons
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(count + 1))
    for row in np.flatnonzero(np.diff(starts) > 1):
        result[row] = shapely.union_all(polygons[order[starts[row] : starts[row + 1]]])
    return result


def _welded(frame: Frame, points: Floats, sizes: Indices, cells: Indices) -> CellMesh:
    """Weld corners that are relative to the frame's origin, and put those near a wall on it."""
    width = WELD_WIDTH * abs(frame.edges).sum(axis=0)
    if frame.is_skewed:
        width[:] = width.max()
    # Each axis is welded in proportion to its extent, but never finer than its coordinates are.
    width = np.maximum(width, 4 * np.spacing(np.maximum(abs(frame.origin), abs(frame.corner))))
    mesh = CellMesh.from_soup(points, sizes, cells, width)
    vertices = frame.origin + mesh.vertices
    for wall in () if frame.is_skewed else (frame.origin, frame.corner):
        vertices = np.where(abs(vertices - wall) < 0.1 * width, wall, vertices)
    return replace(mesh, vertices=vertices)


def _convex_cells(layout: Layout, copies: Copies) -> CellMesh:
    """Return the copies that have a part in the domain, labelled with their numbers."""
    mesh = _welded(layout.domain.frame, copies.corners, copies.sizes, copies.parts)
    if not (inside := layout.evaluation.volumes[copies.sites[mesh.cells]] > 0).all():
        mesh = mesh.select(np.flatnonzero(inside))
    if layout.domain.dim == 2:
        return mesh
    # A plane along an edge can leave a vertex in the middle of it, which other cells do not have.
    return mesh.straightened(WELD_WIDTH * layout.domain.frame.diameter)


def _overhanging(layout: Layout, copies: Copies, mesh: CellMesh) -> Indices:
    """Return the polygons of the cells that reach out of the domain or of their ball."""
    found = layout.evaluation
    is_cut = found.volumes < (1 - 1e-12) * found.frame_volumes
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
    dents = np.flatnonzero(x * y[following] - y * x[following] <= 1e-14 * abs(x * y[following]))
    bent = np.unique(np.searchsorted(mesh.starts, dents, side="right") - 1)
    bent = bent[~shapely.is_valid(polygons[bent])]
    polygons[bent] = shapely.make_valid(polygons[bent], method="structure", keep_collapsed=False)
    return polygons


def _balls(layout: Layout, copies: Copies, parts: Indices) -> tuple[Floats, Floats | None]:
    radii = None if layout.caps is None else np.sqrt(layout.caps[copies.sites[parts]])
    return copies.centres[parts], radii


def _trimmed(layout: Layout, copies: Copies, mesh: CellMesh) -> CellMesh:
    """Replace the cells that overhang by convex polygons that fill or bound what remains."""
    overhanging = _overhanging(layout, copies, mesh)
    if not len(overhanging):
        return mesh
    frame, kept = (
        layout.domain.frame,
        mesh.select(np.delete(np.arange(len(mesh.sizes)), overhanging)),
    )
    trim = _trimmed_in_plane if frame.dim == 2 else _trimmed_in_space
    points, sizes, parts = trim(layout, copies, mesh.select(overhanging))
    points = np.r_[kept.vertices[kept.corners] - frame.origin, points]
    return _welded(frame, points, np.r_[kept.sizes, sizes], np.r_[kept.cells, parts])


def _trimmed_in_plane(
    layout: Layout, copies: Copies, mesh: CellMesh
) -> tuple[Floats, Indices, Indices]:
    from geomot.diagrams.trimming import trim_polygons
    from geomot.domains.region import ring_edges, triangulate

    origin, outline = layout.domain.frame.origin, layout.domain.outline
    polygons = trim_polygons(_as_polygons(mesh), *_balls(layout, copies, mesh.cells), outline)
    if outline is None:
        points, starts, sources = ring_edges(polygons)
        rows, sizes = np.unique(sources, return_counts=True)
        return points[starts] - origin, sizes, mesh.cells[rows]
    triangles, sources = triangulate(polygons)
    return triangles.reshape(-1, 2) - origin, np.full(len(sources), 3), mesh.cells[sources]


def _trimmed_in_space(
    layout: Layout, copies: Copies, mesh: CellMesh
) -> tuple[Floats, Indices, Indices]:
    from geomot.diagrams.trimming import trim_polyhedra

    origin, outline, mesh = layout.domain.frame.origin, layout.domain.outline, mesh.separated()
    parts, firsts = np.unique(mesh.cells, return_index=True)
    hulls = np.split(
        mesh.vertices - origin, np.minimum.reduceat(mesh.corners, mesh.starts[firsts])[1:]
    )
    centres, radii = _balls(layout, copies, parts)
    pieces = trim_polyhedra(
        hulls, centres - origin, radii, outline and (outline[0] - origin, outline[1])
    )
    parts = np.repeat(parts, [len(piece) for piece in pieces])
    return np.concatenate(pieces).reshape(-1, 3), np.full(len(parts), 3), parts


def _patches(layout: Layout, surface: Surface) -> CellMesh:
    faces, cells = surface.overlaps(layout.sites.points, layout.levels, layout.workers)
    triangles = surface.vertices[surface.faces[faces]]
    pieces = layout.evaluation.diagram.outline_pieces(triangles, cells, surface.frame.origin)
    return _welded(surface.frame, *pieces)


def _intervals(layout: Layout, whole: bool) -> CellMesh:
    frame = layout.domain.frame
    order, cuts = frame.cut_line(layout.sites.points, layout.levels)
    if frame.periodic[0] and not whole:
        turned = cuts[:-1] + frame.volume * np.arange(-2, 3)[:, None]
        order, cuts = np.tile(order, 5), np.clip(np.r_[turned.ravel(), np.inf], 0, frame.volume)
    alive = np.flatnonzero(np.diff(cuts) > 0)
    vertices = frame.origin + np.r_[cuts[alive], cuts[-1]][:, None]
    corners = np.arange(len(vertices)).repeat(2)[1:-1]
    return CellMesh(vertices, corners, np.full(len(alive), 2), order[alive], alive)
