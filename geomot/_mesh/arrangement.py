"""The true boundary of what a closed surface encloses, where that surface passes through itself.

This is a mesh arrangement (Zhou, Grinspun, Zorin and Jacobson, 2016), in floating point. Faces are
cut along their intersections, the winding number is taken on both sides of each piece, and the
pieces with the inside on just one side are kept.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot._base.arrays import (
    TINY,
    Bools,
    Floats,
    Indices,
    component_labels,
    group_sums,
    largest_in_groups,
    ranges,
    row_dots,
)
from geomot._base.resources import check_size, thread_count
from geomot._mesh.cracks import fill_cracks
from geomot._mesh.simplices import (
    CACHED_ROWS,
    edge_numbers,
    enclose,
    enclosed_volumes,
    manifold_pairs,
    sides,
    signed_sizes,
)
from geomot._mesh.welding import weld
from geomot.errors import TooLargeError

# What is within this fraction of the mesh's size touches. Features of about that width are
# ambiguous and can leave a gap, in which case the next is tried.
TOLERANCES = (1e-11, 3e-13, 1e-9, 1e-7)
# In tolerances: how far from a face its winding numbers are taken, and how far vertices are welded.
PROBE_OFFSET = 2
WELD_WIDTH = 8
# In squares of the mesh's size: the most area that may be added to close cracks.
CRACK_AREA = 1e-6
# Faces are cut on a grid of this many steps along each edge, on which their borders are exact.
GRID_STEPS = 2.0**46
# Faces that are joined at random meet in a number of places that grows as the square or cube of
# their count. A mesh may have this many points of intersection, and some more for each face.
MAX_POINTS = 300_000
MAX_POINTS_PER_FACE = 200
BYTES_PER_POINT = 300
TOO_TANGLED = "mesh passes through itself nearly everywhere; check the numbering of its vertices"


def true_boundary(vertices: Floats, faces: Indices) -> tuple[Floats, Indices] | None:
    """Return outward faces that wind once round the inside, or None if `faces` do so already.

    The faces must be closed. Inward shells are cavities, and a point is inside if the other shells
    wind round it more often than those do, in either sense.
    """
    columns = vertices.T.copy()
    centre = (columns.min(axis=1) + columns.max(axis=1)) / 2
    size = 2.0 ** np.ceil(np.log2(np.ptp(columns, axis=1).max()))
    for tolerance in TOLERANCES:
        arrangement = _Arrangement((vertices - centre) / size, faces, tolerance)
        if not arrangement.has_overlaps():
            return None
        points, triangles = arrangement.boundary()
        patches = fill_cracks(points, triangles)
        if signed_sizes(points[patches]).sum() <= CRACK_AREA:
            return centre + size * points, np.r_[triangles, patches]
    place = (centre + size * points[patches[0, 0]]).tolist()
    raise ValueError(f"mesh passes through itself near {place} and cannot be resolved; repair it")


class _Arrangement:
    """A closed mesh of size about 1, and the intersections of its faces."""

    def __init__(self, vertices: Floats, faces: Indices, tolerance: float) -> None:
        self.vertices = vertices
        self.all_faces = faces
        self.tolerance = tolerance
        corners = vertices.take(faces, axis=0)
        normals, widths = _planes(corners)
        # Thinner faces have no plane. They are left out, and the cracks are filled afterwards.
        kept = np.flatnonzero(widths > tolerance)
        rows = slice(None) if len(kept) == len(faces) else kept
        self.faces = faces[rows]
        self.corners = corners[rows]
        self.normals = normals[rows]
        self.widths = widths[rows]
        if not len(kept):
            raise ValueError("mesh encloses no volume; a solid must have some")
        tree = _core.Triangles(self.corners, np.ones((len(kept), 3)), thread_count())
        limit = MAX_POINTS + MAX_POINTS_PER_FACE * len(kept)
        self.pairs, self.points = tree.self_intersections(tolerance, limit, thread_count())
        if len(self.points) > limit:
            raise TooLargeError(TOO_TANGLED)
        check_size("the list of the mesh's intersections", len(self.points), BYTES_PER_POINT)
        self.is_cut = np.bincount(self.pairs.ravel(), minlength=len(kept)) > 0

    def has_overlaps(self) -> bool:
        """Say whether any place is wound round other than once or not at all."""
        if len(self.pairs) and self._has_crossings():
            return True
        samples = np.flatnonzero(self._representatives == np.arange(len(self.faces)))
        if len(samples) == 1:
            return False
        windings = self._windings(self.corners[samples].mean(axis=1), samples)
        return not np.isin(windings.sum(axis=-1), (0, 1)).all()

    def _has_crossings(self) -> bool:
        """Say whether two faces cross within both. Those of bodies that only touch do not."""
        is_new = np.r_[True, np.diff(self.pairs, axis=0).any(axis=1)]
        groups = np.cumsum(is_new) - 1
        middles = group_sums(groups, self.points) / np.bincount(groups)[:, None]
        first, second = self.pairs[is_new].T
        sines = np.linalg.norm(np.cross(self.normals[first], self.normals[second]), axis=1)
        depths = np.c_[self._locate(middles, first)[1], self._locate(middles, second)[1]]
        return bool((sines * depths.min(axis=1) > PROBE_OFFSET * self.tolerance).any())

    def boundary(self) -> tuple[Floats, Indices]:
        """Return the welded, outward triangles that part the inside from the outside."""
        whole = np.flatnonzero(~self.is_cut)
        samples, of_face = np.unique(self._representatives[whole], return_inverse=True)
        senses = self._senses(self.corners[samples].mean(axis=1), samples)[of_face]
        corners = self.corners[whole]
        if self.is_cut.any():
            pieces, piece_senses = self._pieces()
            corners = np.r_[corners, pieces]
            senses = np.r_[senses, piece_senses]
        corners = np.where(senses[:, None, None] < 0, corners[:, ::-1], corners)[senses != 0]
        points, numbers = weld(corners.reshape(-1, 3), WELD_WIDTH * self.tolerance)
        triangles = numbers.reshape(-1, 3)
        return points, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]

    @cached_property
    def _representatives(self) -> Indices:
        """For each face, the widest of those with the same winding numbers on their two sides."""
        halfedges = sides(self.faces)
        first, second = manifold_pairs(edge_numbers(halfedges))
        a = first // 3
        b = second // 3
        joins = (halfedges[first, 0] != halfedges[second, 0]) & ~self.is_cut[a] & ~self.is_cut[b]
        patches = component_labels(len(self.faces), a[joins], b[joins])
        widest = np.zeros(len(patches), dtype=int)
        found = largest_in_groups(patches, self.widths)
        widest[patches[found]] = found
        return widest[patches]

    @cached_property
    def _enclosure(self) -> _core.Enclosure2:
        """Its two values are the winding numbers of the bodies and of the cavities."""
        faces = self.all_faces
        shells = component_labels(len(self.vertices), *sides(faces).T)[faces[:, 0]]
        is_cavity = (group_sums(shells, enclosed_volumes(self.vertices, faces)) < 0)[shells]
        is_cavity &= not is_cavity.all()
        return enclose(self.vertices, faces, np.c_[~is_cavity, is_cavity].astype(float))

    def _windings(self, places: Floats, rows: Indices) -> Floats:
        """Return the winding numbers behind and before places on faces, shape (2, k, 2)."""
        offsets = PROBE_OFFSET * self.tolerance * self.normals[rows]
        probes = np.r_[places - offsets, places + offsets]
        return self._enclosure.values_at(probes, thread_count()).reshape(2, -1, 2)

    def _senses(self, places: Floats, rows: Indices) -> Indices:
        """Return 1 where only the back of a face is inside, -1 for only the front, or else 0."""
        windings = abs(self._windings(places, rows))
        behind, before = (windings[..., 0] > windings[..., 1]).astype(int)
        return behind - before

    def _pieces(self) -> tuple[Floats, Indices]:
        """Return the corners and senses of the triangles that the cut faces fall into."""
        import shapely

        from geomot._mesh.polygons import triangulate

        rows, partners, hulls = self._intersections()
        cut, starts = np.unique(rows, return_index=True)
        is_flat = shapely.area(hulls) > 0
        lines = np.where(is_flat, shapely.boundary(hulls), hulls)
        border = shapely.LinearRing(GRID_STEPS * np.eye(3, 2))
        graphs = []
        n_edges = 0
        for own in np.split(lines, starts[1:]):
            graphs.append(shapely.get_parts(shapely.union_all([border, *own], grid_size=1)))
            n_edges += len(graphs[-1])
            # Lines that cross each other too make more edges than there were points.
            if n_edges > MAX_POINTS + 2 * len(self.points):
                raise TooLargeError(TOO_TANGLED)
        with np.errstate(invalid="ignore"):  # GEOS leaves that flag set after flat rings.
            collections = np.array([shapely.polygonize(graph) for graph in graphs])
        polygons, sources = shapely.get_parts(collections, return_index=True)
        hosts = cut[sources]

        triangles, of_polygon = triangulate(polygons)
        # The widest triangle of a polygon has a centre that is far from its border.
        widest = largest_in_groups(of_polygon, signed_sizes(triangles))
        centres = triangles[widest].mean(axis=1)
        homes = hosts[of_polygon[widest]]
        # Where faces overlap in one plane, the first of them stands for all.
        is_ceded = is_flat & (partners < rows)
        is_repeat = _is_covered(centres, homes, hulls[is_ceded], rows[is_ceded])
        senses = np.zeros(len(polygons), dtype=int)
        senses[of_polygon[widest]] = self._senses(self._in_space(centres, homes), homes)
        senses[of_polygon[widest[is_repeat]]] = 0
        corners = self._in_space(triangles.reshape(-1, 2), hosts[of_polygon].repeat(3))
        return corners.reshape(-1, 3, 3), senses[of_polygon]

    def _intersections(self) -> tuple[Indices, Indices, NDArray[Any]]:
        """Return a face, another that it meets, and their intersection on the first one's grid."""
        import shapely

        # Points that different pairs found by different sums must be the same point.
        points, numbers = weld(self.points, self.tolerance)
        pairs = np.r_[self.pairs, self.pairs[:, ::-1]].astype(np.int64)
        keys, groups = np.unique(pairs @ [len(self.faces), 1], return_inverse=True)
        order = np.argsort(groups, kind="stable")
        places = self._on_grid(points[np.tile(numbers, 2)], pairs[:, 0])
        hulls = shapely.convex_hull(shapely.multipoints(places[order], indices=groups[order]))
        rows, partners = np.divmod(keys, len(self.faces))
        return rows, partners, hulls

    def _locate(self, points: Floats, rows: Indices) -> tuple[Floats, Floats]:
        """Return unscaled barycentric coordinates in faces, and the distances from their edges."""
        arms = self.corners[rows] - points[:, None]
        starts = arms[:, [1, 2, 0]]
        ends = arms[:, [2, 0, 1]]
        coordinates = np.einsum("nkd,nd->nk", np.cross(starts, ends), self.normals[rows])
        return coordinates, coordinates / np.linalg.norm(ends - starts, axis=2)

    def _on_grid(self, points: Floats, rows: Indices) -> Floats:
        """Return two barycentric coordinates in grid steps. A point near an edge goes onto it."""
        coordinates, distances = self._locate(points, rows)
        is_near = distances < PROBE_OFFSET * self.tolerance
        coordinates[is_near & (coordinates < coordinates.max(axis=1, keepdims=True))] = 0
        running = np.cumsum(coordinates, axis=1)
        return np.diff(np.rint(GRID_STEPS * running[:, :2] / running[:, 2:]), prepend=0)

    def _in_space(self, places: Floats, rows: Indices) -> Floats:
        coordinates = np.c_[places, GRID_STEPS - places.sum(axis=1)] / GRID_STEPS
        return np.einsum("nk,nkd->nd", coordinates, self.corners[rows])


def _planes(corners: Floats) -> tuple[Floats, Floats]:
    """Return the unit normal of each triangle, and its height over its longest edge."""
    normals = np.empty((len(corners), 3))
    widths = np.empty(len(corners))
    for first in range(0, len(corners), CACHED_ROWS):
        rows = slice(first, first + CACHED_ROWS)
        a, b, c = np.moveaxis(corners[rows], 1, 0)
        doubled = np.cross(b - a, c - a)
        doubled_areas = np.sqrt(row_dots(doubled, doubled))
        longest = np.sqrt(np.max([row_dots(edge, edge) for edge in (b - a, c - b, a - c)], axis=0))
        normals[rows] = doubled / np.maximum(doubled_areas, TINY)[:, None]
        widths[rows] = doubled_areas / np.maximum(longest, TINY)
    return normals, widths


def _is_covered(places: Floats, hosts: Indices, overlaps: NDArray[Any], rows: Indices) -> Bools:
    """Say which places lie in a polygon of `overlaps` on the same face. `hosts` must ascend."""
    import shapely

    starts = np.searchsorted(hosts, rows)
    counts = np.searchsorted(hosts, rows, side="right") - starts
    candidates = ranges(starts, counts)
    hits = shapely.contains_xy(overlaps.repeat(counts), places[candidates])
    return np.bincount(candidates[hits], minlength=len(places)) > 0
