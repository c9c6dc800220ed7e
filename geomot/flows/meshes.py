"""Triangle meshes as spaces for flows."""

from typing import Any

import numpy as np

from geomot._base.arrays import component_labels, in_space, row_dots
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.domains.mesh_arguments import as_triangles
from geomot.flows.elements import Elements
from geomot.flows.interior_point import solve_cones
from geomot.flows.space import Solution, Space, Supply

# A thinner face is taken to be this high over its longest side, so that it has a gradient.
LEAST_HEIGHT = 1e-5


class MeshSpace(Space):
    """A welded mesh, with a frame along and across the longest side of each face."""

    noun = "vertex"

    def __init__(self, mesh: Any, *, discrete: bool) -> None:
        self.discrete = discrete
        vertices, faces = self.source = as_triangles(mesh)
        check_size("faces", len(faces), 2500)
        self.shape, self.flow_shape = (len(vertices),), (len(faces), vertices.shape[1])
        welded = HalfedgeMesh.of(in_space(vertices), faces)
        self.rows, self.scale = welded.rows, welded.scale
        self.nodes = welded.nodes
        self.labels = component_labels(self.nodes.max() + 1, *welded.halfedges.T)

        longest = welded.lengths.reshape(-1, 3).argmax(axis=1)
        corners = np.take_along_axis(welded.faces, (longest[:, None] + np.arange(3)) % 3, 1).T
        base, apex = welded.points[corners[1:]] - welded.points[corners[0]]
        length = np.sqrt(row_dots(base, base))
        foot = row_dots(apex, base) / length**2
        across = apex - foot[:, None] * base
        height = np.maximum(np.sqrt(row_dots(across, across)), LEAST_HEIGHT * length)
        self.frames = np.array([base / length[:, None], across / height[:, None]])
        slopes = [[-1 / length, (foot - 1) / height], [1 / length, -foot / height]]
        slopes.append([np.zeros_like(length), 1 / height])
        self.elements = Elements(corners, np.array(slopes), length * height / 2, self.labels)

    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Solve by the interior-point method."""
        vectors, cost, potential = solve_cones(
            self.elements, supply.balanced(self.labels), tol, record
        )[:3]
        flux = np.einsum("km,kmi->mi", vectors / self.elements.sizes, self.frames)
        flow = np.zeros(self.flow_shape)
        flow[self.rows] = flux[:, : flow.shape[1]] / -self.scale
        return Solution(flow, cost * self.scale, potential * self.scale)
