"""Chains feature edges into curves, and finds their corners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, row_dots
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.crease_lines import MOST_TURN
from geomot.remeshing.creases import FLAT_SHARE, NARROW, WIDE

# The turn between the chords that lead half a scale back and on, at the corner of a ragged curve.
RAGGED_TURN = np.radians(60)
SHARE_OF_CURVE = 1 / 8  # No chord is longer, so that a small circle turns by only 45°.


@dataclass(frozen=True, eq=False)
class Curves:
    """Chains of feature edges, as their vertices one after the other."""

    vertices: Indices
    faces: Indices  # That hold the edge from each vertex to the next.
    starts: Bools
    points: Floats

    @classmethod
    def trace(cls, mesh: HalfedgeMesh, is_feature: Bools, is_corner: Bools) -> Self:
        """Chain edges from corner to corner. A loop without one starts and ends at any vertex."""
        edges = np.flatnonzero(is_feature & (mesh.edges == np.arange(len(is_feature))))
        links: dict[int, dict[int, int]] = {}
        for (a, b), face in zip(mesh.halfedges[edges].tolist(), (edges // 3).tolist(), strict=True):
            links.setdefault(a, {})[b] = links.setdefault(b, {})[a] = face
        ends = {v for v, others in links.items() if len(others) != 2 or is_corner[v]}

        rows: list[int] = []
        for start in [*sorted(ends), *links]:
            while links[start]:
                vertex, is_first = start, True
                while is_first or (vertex != start and vertex not in ends):
                    following, face = links[vertex].popitem()
                    del links[following][vertex]
                    rows += vertex, face, is_first
                    vertex, is_first = following, False
                rows += vertex, face, False
        vertices, faces, starts = np.array(rows, dtype=np.int32).reshape(-1, 3).T.copy()
        return cls(vertices, faces, starts.astype(bool), mesh.points[vertices])

    def find_corners(self, scales: Floats, least_turn: float) -> Indices:
        """Return the vertices at which curves turn, given the scale at every vertex of the mesh.

        As with creases, a corner is set apart by straight stretches. On a ragged curve it is the
        sharpest turn of its neighbourhood, seen from half a scale away.
        """
        if not len(self.vertices):
            return self.vertices
        curves = self._with_loops_repeated()
        arcs, (low, high) = curves._arcs, curves._extents
        scale = scales[curves.vertices]
        steps = np.diff(curves.points, axis=0, prepend=curves.points[:1], append=curves.points[-1:])
        is_inner = (low < arcs) & (arcs < high)
        turns = np.where(is_inner, _angles(steps[:-1], steps[1:]), 0)

        turned = np.cumsum(turns)
        ahead = np.searchsorted(turned, turned + FLAT_SHARE * turns).clip(max=len(arcs) - 1)
        behind = np.searchsorted(turned, turned - (1 + FLAT_SHARE) * turns, side="right")
        straight = [
            arcs[ahead].clip(max=high) - arcs,
            arcs - arcs[behind.clip(max=len(arcs) - 1)].clip(min=low),
        ]
        shorter, longer = np.sort(straight, axis=0) / scale
        is_corner = (turns > least_turn) & (shorter >= WIDE)
        is_corner |= (turns > MOST_TURN) & ((shorter >= 2 * NARROW) | (longer >= WIDE))

        own_length = (high - low) / np.where(curves._is_loop, 3, 1)
        reach = np.minimum(0.5 * scale, SHARE_OF_CURVE * own_length)
        back, on = (curves._at((arcs + way).clip(low, high)) for way in (-reach, reach))
        from_afar = np.where(is_inner, _angles(curves.points - back, on - curves.points), 0)
        is_middle = ~curves._is_loop | (abs(arcs - (low + high) / 2) <= own_length / 2 * (1 + 1e-9))
        entries = np.flatnonzero((from_afar > RAGGED_TURN) & (turns > MOST_TURN) & ~is_corner)
        for entry in entries[np.argsort(-from_afar[entries], kind="stable")]:
            first, last = np.searchsorted(arcs, arcs[entry] + np.array([-1, 1]) * reach[entry])
            is_corner[entry] = not is_corner[first:last].any()
        return curves.vertices[is_corner & is_middle]

    @cached_property
    def _labels(self) -> Indices:
        return np.cumsum(self.starts) - 1

    @cached_property
    def _spans(self) -> tuple[Indices, Indices]:
        """The first and the last entry of each entry's curve."""
        firsts = np.flatnonzero(self.starts)
        lasts = np.r_[firsts[1:], len(self.starts)] - 1
        return firsts[self._labels], lasts[self._labels]

    @cached_property
    def _is_loop(self) -> Bools:
        first, last = self._spans
        return self.vertices[first] == self.vertices[last]

    @cached_property
    def _arcs(self) -> Floats:
        """Along all curves, with a gap of the mesh's size from each to the next."""
        steps = np.linalg.norm(np.diff(self.points, axis=0, prepend=self.points[:1]), axis=1)
        return np.cumsum(np.where(self.starts, 1, steps))

    @property
    def _extents(self) -> tuple[Floats, Floats]:
        first, last = self._spans
        return self._arcs[first], self._arcs[last]

    def _at(self, arcs: Floats) -> Floats:
        return np.stack([np.interp(arcs, self._arcs, x) for x in self.points.T], axis=1)

    def _with_loops_repeated(self) -> Self:
        """Go round each loop three times, so that the middle turn has no ends to mind."""
        again = np.flatnonzero(self._is_loop & ~self.starts)
        entries = np.r_[np.arange(len(self.starts)), again, again]
        entries = entries[np.argsort(self._labels[entries], kind="stable")]
        return type(self)(
            self.vertices[entries], self.faces[entries], self.starts[entries], self.points[entries]
        )


def _angles(before: Floats, after: Floats) -> Floats:
    return np.arctan2(np.linalg.norm(np.cross(before, after), axis=1), row_dots(before, after))
