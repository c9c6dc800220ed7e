"""Keeps the labelled lines of a finite-element mesh, such as the inlet and the walls of a flow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot._base.arrays import Bools, Indices, component_labels, row_codes
from geomot._io.surfaces import FileSurface
from geomot._mesh.simplices import sides
from geomot._mesh.welding import weld
from geomot.remeshing.result import Remeshing

LEAST_WEIGHT = 1e-6  # A smaller barycentric coordinate is rounding.


@dataclass(frozen=True, eq=False)
class Lines:
    """The lines of a surface that are edges of its faces.

    Attributes
    ----------
    rows : ndarray of int
        Their rows in the surface's `lines`.
    ends : ndarray of int
        The vertices where they end, branch or change their labels, which must be fixed.
    """

    surface: FileSurface
    rows: Indices
    ends: Indices

    @classmethod
    def of(cls, surface: FileSurface) -> Self:
        """Find them in a surface that has lines."""
        rows = np.flatnonzero(_are_edges(surface.lines, surface.faces))
        vertices = surface.lines[rows].ravel()
        labels = row_codes(*surface.line_attributes.values())[rows].repeat(2)
        pieces = row_codes(vertices, labels)
        is_end = (np.bincount(pieces)[pieces] != 2) | (np.bincount(vertices)[vertices] != 2)
        return cls(surface, rows, np.unique(vertices[is_end]))

    @property
    def edges(self) -> Indices:
        """Their vertices, shape (k, 2), which must be feature edges."""
        return self.surface.lines[self.rows]

    def carried(self, result: Remeshing) -> tuple[Indices, Indices, bool]:
        """Return the new edges along them, the row of each in `lines`, and whether that is all."""
        count = len(self.surface.vertices)
        places = weld(self.surface.vertices)[1]
        edges = places[self.edges]
        order = np.argsort(-result.barycentric, axis=1)
        corners = np.take_along_axis(places[self.surface.faces[result.source_faces]], order, axis=1)
        weights = np.take_along_axis(result.barycentric, order, axis=1)

        # Nodes are the old vertices, and after them the new ones that lie within an old line.
        new_at = np.r_[np.full(count, -1), np.arange(len(corners))]
        is_at_vertex = weights[:, 1] < LEAST_WEIGHT
        new_at[corners[is_at_vertex, 0]] = np.flatnonzero(is_at_vertex)
        hosts = _rows_among(corners[:, :2], edges)
        within = np.flatnonzero(~is_at_vertex & (weights[:, 2] < LEAST_WEIGHT) & (hosts >= 0))
        is_nearer_head = corners[within, 0] == edges[hosts[within], 1]
        shares = np.where(is_nearer_head, weights[within, 0], weights[within, 1])

        # Cut the old lines at those nodes.
        numbers = np.arange(len(edges))
        lines = np.r_[numbers, hosts[within], numbers]
        along = np.lexsort((np.r_[np.zeros(len(edges)), shares, np.ones(len(edges))], lines))
        nodes = np.r_[edges[:, 0], count + within, edges[:, 1]][along]
        starts = np.flatnonzero(np.diff(lines[along]) == 0)
        pieces = np.c_[nodes[starts], nodes[starts + 1]]

        # Pieces that meet at an old vertex which is gone make up one new edge.
        ends = new_at[pieces]
        rows, columns = np.nonzero(ends < 0)
        runs = component_labels(len(pieces) + count, rows, len(pieces) + pieces[rows, columns])
        columns, rows = np.nonzero(ends.T >= 0)  # Tails come first, to keep the direction.
        is_paired = np.bincount(runs[rows])[runs[rows]] == 2
        paired = np.flatnonzero(is_paired)[np.argsort(runs[rows[is_paired]], kind="stable")]
        new_edges = ends[rows[paired], columns[paired]].reshape(-1, 2)
        sources = self.rows[lines[along][starts[rows[paired[::2]]]]]
        is_edge = _are_edges(new_edges, result.faces)
        is_whole = is_edge.sum() == len(np.unique(runs[: len(pieces)]))
        return new_edges[is_edge], sources[is_edge], bool(is_whole)


def _are_edges(pairs: Indices, faces: Indices) -> Bools:
    return _rows_among(pairs, sides(faces)) >= 0


def _rows_among(pairs: Indices, edges: Indices) -> Indices:
    """Return the row of `edges` that has the two vertices of each pair, or -1."""
    codes = row_codes(*np.sort(np.r_[edges, pairs], axis=1).T)
    rows = np.full(len(codes), -1)
    rows[codes[: len(edges)]] = np.arange(len(edges))
    return rows[codes[len(edges) :]]
