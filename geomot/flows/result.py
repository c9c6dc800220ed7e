"""The result of `wasserstein1`."""

from dataclasses import dataclass, field

from geomot._base.arrays import Bools, Floats, Indices
from geomot._base.monitoring import Iterative
from geomot.domains import Box
from geomot.spaces.graph import Graph


@dataclass(frozen=True, eq=False)
class Flow(Iterative):
    """A way to move `a` to `b`, and the proof that no other is much cheaper.

    Attributes
    ----------
    cost : float
        The distance. It lies between the bounds.
    lower_bound : float
        The sum of ``potential * (a - b)``.
    upper_bound : float
        The cost of some way to move the mass. On a graph, or with `discrete`, that is `flow`.
    flow : ndarray
        On a mesh, a vector for each face or tetrahedron: the mass that crosses a unit of length or
        area. In a box, ``flow[..., k]`` is the mass that goes from each pixel to the next along
        axis `k`. On a graph, the mass along each edge, which is negative if it runs backwards.
    potential : ndarray, the shape of `a`
        No two of its values differ by more than their distance. Mass moves down it.
    space : Box, Graph or (vertices, faces)
    mask : ndarray of bool, or True
        In a box, the pixels that mass may cross.
    converged : bool
    history : ndarray
        The relative gap that `tol` limits, after each step. A graph takes one step.
    """

    cost: float
    lower_bound: float
    upper_bound: float
    flow: Floats = field(repr=False)
    potential: Floats = field(repr=False)
    space: Box | Graph | tuple[Floats, Indices] = field(repr=False)
    mask: Bools | bool = field(repr=False)
