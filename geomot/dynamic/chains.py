"""Every space as a reversible Markov chain: edges with conductances, and nodes with volumes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, Indices, component_labels, group_sums, in_space
from geomot._base.resources import check_size
from geomot._base.validation import as_choice, as_count, as_numbers
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.diagrams import PowerDiagram
from geomot.domains import Box
from geomot.domains.mesh_arguments import as_triangles, is_mesh
from geomot.dynamic.intrinsic import finite_volumes
from geomot.dynamic.means import MEANS
from geomot.spaces.graph import Graph
from geomot.spaces.grids import pixel_neighbours, pixel_sides
from geomot.spaces.measures import Support

# Estimates of memory, for refusing a problem that cannot fit.
BYTES_PER_PIXEL = 200
BYTES_PER_EDGE_STEP = 1500  # For the entries of the Newton system.
BYTES_PER_FILL = 400  # For its factor, per node, step, and unit of the thickness in `as_steps`.


class _FiniteVolumes(NamedTuple):
    """The finite volumes of a space: pairs of neighbours, their conductances, and cell volumes."""

    edges: Indices
    conductances: Floats
    volumes: Floats


class Chain(Support):
    """A space with some measures on it, which are scaled to a total of 1."""

    def __init__(
        self, space: Any, named: dict[str, ArrayLike], mean: str, *, normalize: bool = False
    ) -> None:
        self.mean = MEANS[as_choice("mean", mean, tuple(MEANS))]
        first = next(iter(named))
        self._read(space, as_numbers(first, named[first]).shape)
        self.conducts = (self.conductances > 0) & np.not_equal(*self.edges.T)
        self.labels = component_labels(len(self.volumes), *self.edges[self.conducts].T)
        checked = [self.measure(name, values, normalize) for name, values in named.items()]
        for other in checked[1:]:
            self.check_balance(checked[0], other)
        self.total = checked[0].masses.sum()
        if not self.total:
            raise ValueError(f"{first} is all zero; at least one mass must be positive")
        self.measures = np.array([each.masses for each in checked]) / self.total
        # Nothing moves on a lone node, or in a component that is empty.
        self.totals = np.array([group_sums(self.labels, row) for row in self.measures]).min(axis=0)
        self.active = ((self.totals > 0) & (np.bincount(self.labels) > 1))[self.labels]

    def as_steps(self, n_steps: int, n_paths: int = 1) -> int:
        """Return a number of time steps whose Newton system fits in memory."""
        steps = as_count("n_steps", n_steps, least=2)
        count = len(self.volumes)
        # The factor fills in like that of a slab, until that is as thick as it is wide.
        fill = BYTES_PER_FILL * min(steps, count**0.5)
        entries = BYTES_PER_EDGE_STEP * len(self.edges) / count
        check_size("nodes times steps", count * steps * n_paths, entries + fill)
        return steps

    def by_entry(self, masses: Floats) -> Floats:
        """Return rows of masses in the user's shape and units. Merged vertices split a mass."""
        shared = (self.total * masses / np.bincount(self.nodes))[..., self.nodes]
        return shared.reshape(*masses.shape[:-1], *self.shape)

    def _read(self, space: Any, shape: tuple[int, ...]) -> None:
        """Set the graph of a space. A box takes its pixels from the `shape` of a measure."""
        merged_nodes = None
        if isinstance(space, Graph):
            self.noun = "node"
            self.shape = (space.n_nodes,)
            cells = _of_graph(space)
        elif isinstance(space, Box):
            self.noun = "pixel"
            self.shape = shape
            cells = _of_box(space, shape)
        elif isinstance(space, PowerDiagram):
            self.noun = "cell"
            self.shape = (len(space),)
            cells = _of_diagram(space)
        elif is_mesh(space):
            self.noun = "vertex"
            cells, merged_nodes = _of_mesh(space)
            self.shape = (len(merged_nodes),)
        else:
            raise TypeError(
                f"space is a {type(space).__name__}; it must be a Graph, a Box, a PowerDiagram "
                "or a triangle mesh"
            )
        self.edges = cells.edges
        self.conductances = cells.conductances
        self.volumes = cells.volumes
        self.nodes = np.arange(len(self.volumes)) if merged_nodes is None else merged_nodes


def _of_graph(graph: Graph) -> _FiniteVolumes:
    """The stationary measure of the random walk is the sum of conductances at each node."""
    if graph.conductances is None or graph.directed:
        raise ValueError(
            "the graph must be undirected, and made with Graph(edges, conductances=...)"
        )
    ends = np.c_[graph.conductances, graph.conductances * np.not_equal(*graph.edges.T)]
    volumes = group_sums(graph.edges.ravel(), ends.ravel(), graph.n_nodes)
    total = volumes.sum() or 1.0
    return _FiniteVolumes(
        graph.edges, conductances=graph.conductances / total, volumes=volumes / total
    )


def _of_box(box: Box, shape: tuple[int, ...]) -> _FiniteVolumes:
    steps = pixel_sides(box, shape)
    check_size("the grid", math.prod(shape), BYTES_PER_PIXEL)
    ahead = pixel_neighbours(box, shape)[1]
    axes, pixels = np.nonzero(ahead != np.arange(ahead.shape[1]))
    conductances = (steps.prod() / steps**2)[axes]
    return _FiniteVolumes(
        edges=np.c_[pixels, ahead[axes, pixels]],
        conductances=conductances,
        volumes=np.full(ahead.shape[1], steps.prod()),
    )


def _of_diagram(cells: PowerDiagram) -> _FiniteVolumes:
    """The Hessian holds the mass of each facet over twice the distance between its sites."""
    upper = sparse.triu(cells.hessian(), k=1, format="coo")
    edges = np.c_[upper.row, upper.col]
    both_have_mass = (cells.masses[edges] > 0).all(axis=1)
    return _FiniteVolumes(
        edges, conductances=2 * abs(upper.data) * both_have_mass, volumes=cells.masses
    )


def _of_mesh(space: Any) -> tuple[_FiniteVolumes, Indices]:
    """Also return the node of each vertex. Those in no face come last, and have no volume."""
    vertices, faces = as_triangles(space)
    mesh = HalfedgeMesh.of(in_space(vertices), faces)
    edges, conductances, areas = finite_volumes(mesh)
    n_unused = mesh.nodes.max() + 1 - len(areas)
    volumes = np.pad(areas * mesh.scale**2, (0, n_unused))
    return _FiniteVolumes(edges, conductances, volumes), mesh.nodes
