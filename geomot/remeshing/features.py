"""Finds the borders, creases and corners of a mesh."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, component_labels, group_sums, row_dots
from geomot._mesh.halfedges import HalfedgeMesh

CREASE_ANGLE = np.radians(30)
CORNER_ANGLE = np.radians(40)
# Beside a crease the surface bends by less than this fraction of what it does across it. On a
# coarse or noisy smooth surface, the edges that bend most are hardly set apart from the rest.
CONTRAST = 0.25


def find_creases(mesh: HalfedgeMesh, length: float) -> Bools:
    """Say which sides are creases: sharp, set apart from their surroundings, and in long chains."""
    is_first = mesh.edges == np.arange(len(mesh.edges))
    sharp = mesh.dihedral_angles > CREASE_ANGLE
    edges = np.flatnonzero(sharp & is_first)
    if not len(edges):
        return sharp
    a, b = mesh.halfedges[edges].T
    lengths = mesh.lengths[edges]
    around = np.zeros(len(mesh.points))
    np.maximum.at(around, mesh.halfedges[:, 0], np.where(sharp, 0, mesh.dihedral_angles))
    softness = np.minimum(around[a], around[b]) / mesh.dihedral_angles[edges]

    networks = component_labels(len(mesh.points), a, b)[a]
    totals = group_sums(networks, lengths)[networks]
    is_clean = group_sums(networks, lengths * softness)[networks] < CONTRAST * totals
    is_long = totals > 12 * length
    is_sharp = (
        group_sums(networks, lengths * mesh.dihedral_angles[edges])[networks]
        > 1.5 * CREASE_ANGLE * totals
    )
    kept = np.zeros(len(sharp), dtype=bool)
    if lengths[is_clean].sum() < 0.7 * lengths.sum():
        # Most sharp edges are noise, so only those beyond doubt count.
        is_many = np.bincount(networks)[networks] > 24
        kept[edges[is_clean & is_long & is_sharp & is_many]] = True
        return kept[mesh.edges]

    # A short network counts if it has no loose end, as the rim of a small hole has none.
    degrees = np.bincount(
        np.r_[a, b, mesh.halfedges[mesh.twins < 0].ravel()], minlength=len(around)
    )
    is_loose = group_sums(networks, 1.0 * ((degrees[a] == 1) | (degrees[b] == 1)))[networks] > 0
    kept[edges[is_clean & (is_long | ~is_loose)]] = True
    return _with_fading_ends(mesh, kept)[mesh.edges]


def _with_fading_ends(mesh: HalfedgeMesh, kept: Bools) -> Bools:
    """Follow each crease on from its loose end, for as long as it still bends the surface."""
    degrees = np.bincount(
        mesh.halfedges[kept | (mesh.twins < 0)].ravel(), minlength=len(mesh.points)
    )
    faint = np.flatnonzero((mesh.dihedral_angles > CREASE_ANGLE / 3) & ~kept[mesh.edges])
    ends = np.flatnonzero(kept[mesh.edges] & (degrees[mesh.halfedges[:, 1]] == 1))
    leaving = faint[np.argsort(mesh.halfedges[faint, 0], kind="stable")]
    bounds = np.searchsorted(mesh.halfedges[leaving, 0], np.arange(len(mesh.points) + 1))
    for side in ends:
        while degrees[vertex := mesh.halfedges[side, 1]] == 1:
            options = leaving[bounds[vertex] : bounds[vertex + 1]]
            straight = (
                mesh.vectors[options] @ mesh.vectors[side]
                > 0.9 * mesh.lengths[options] * mesh.lengths[side]
            )
            if not straight.any():
                break
            side = options[straight][mesh.dihedral_angles[options[straight]].argmax()]
            kept[mesh.edges[side]] = True
            degrees[mesh.halfedges[side]] += 1
    return kept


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
        for (a, b), side in zip(mesh.halfedges[edges].tolist(), edges.tolist(), strict=True):
            links.setdefault(a, {})[b] = links.setdefault(b, {})[a] = side // 3
        ends = {v for v, others in links.items() if len(others) != 2 or is_corner[v]}

        rows = []
        for start in [*sorted(ends), *links]:
            while links[start]:
                vertex, is_first = start, True
                while is_first or (vertex != start and vertex not in ends):
                    following, face = links[vertex].popitem()
                    del links[following][vertex]
                    rows.append((vertex, face, is_first))
                    vertex, is_first = following, False
                rows.append((vertex, face, False))
        vertices, faces, starts = np.array(rows, dtype=np.int32).reshape(-1, 3).T.copy()
        return cls(vertices, faces, starts.astype(bool), mesh.points[vertices])

    @property
    def labels(self) -> Indices:
        """The number of the curve that each entry is on."""
        return np.cumsum(self.starts) - 1

    def turns(self, reach: float = 0.0) -> Floats:
        """Return the angle between the chords that lead `reach` back and on, or to neighbours."""
        if not len(self.vertices):
            return np.empty(0)
        steps = np.linalg.norm(np.diff(self.points, axis=0, prepend=self.points[:1]), axis=1)
        arcs = np.cumsum(steps)
        firsts = np.flatnonzero(self.starts)
        lasts = np.r_[firsts[1:], len(arcs)] - 1
        low, high = arcs[firsts][self.labels], arcs[lasts][self.labels]
        closed = (self.vertices[firsts] == self.vertices[lasts])[self.labels]
        back, on = np.where(self.starts, steps[lasts][self.labels], steps), np.roll(steps, -1)
        on[lasts] = steps[firsts + 1]

        def chord(offsets: Floats) -> Floats:
            ahead = arcs + offsets
            at = np.where(closed, low + (ahead - low) % (high - low), np.clip(ahead, low, high))
            return np.stack([np.interp(at, arcs, x) for x in self.points.T], axis=1) - self.points

        within = np.minimum(reach, (high - low) / 4)
        before, after = -chord(-np.maximum(back, within)), chord(np.maximum(on, within))
        return np.arctan2(
            np.linalg.norm(np.cross(before, after), axis=1), row_dots(before, after) + 1e-30
        )

    def find_corners(self, length: float) -> Indices:
        """Return the vertices at which curves turn sharply. A ragged curve is judged from afar."""
        turns, labels = self.turns(), self.labels
        counts = np.bincount(labels)[labels]
        ragged = (counts > 9) & (
            group_sums(labels, 1.0 * (turns > CORNER_ANGLE))[labels] > 0.2 * counts
        )
        corners = list(np.flatnonzero(~ragged & (turns > CORNER_ANGLE)))
        spans = np.linalg.norm(np.diff(self.points, axis=0, prepend=self.points[:1]), axis=1)
        from_afar = np.where(ragged & (turns > CORNER_ANGLE), self.turns(length), 0)
        taken = np.zeros(len(turns), dtype=bool)
        arcs = np.cumsum(spans)
        for entry in np.argsort(-from_afar)[: np.count_nonzero(from_afar > 1.25 * CORNER_ANGLE)]:
            if not taken[entry]:
                corners.append(entry)
                taken[
                    slice(*np.searchsorted(arcs, arcs[entry] + np.array([-0.7, 0.7]) * length))
                ] = True
        return self.vertices[corners]
