"""Pixel and voxel grids as spaces for flows: which method brackets the true distance.

Without a mask, the discrete problem's potential is a true lower bound, since its multilinear
interpolant has a slope of at most 1. A plan traced from its flow is an upper bound. If those are
far apart, c-transforms raise the first. Where that is not enough, or masses are few, the network
simplex moves the masses as points.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Bools, Floats, inner, spatial_order
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._base.validation import as_numbers, refuse_entries
from geomot.domains import Box
from geomot.flows.pixels.discretised import DiscretisedGrid
from geomot.flows.pixels.equilibration import equilibrated
from geomot.flows.pixels.lattices import Lattice
from geomot.flows.pixels.multilinear import MultilinearElements
from geomot.flows.pixels.point_masses import PointMasses
from geomot.flows.pixels.segments import MOST_EXACT, SegmentGraph
from geomot.flows.pixels.tracing import Plan, traced_plan
from geomot.flows.restricted import RestrictedProblem
from geomot.flows.space import Solution, Space, Supply
from geomot.spaces.grids import pixel_sides
from geomot.spaces.measures import Measure

ACCURACY = 0.0099  # Of `cost`, however loose `tol` is. Rounding keeps it under 1%.
WIDEST_GAP = 0.0195  # Some value between such bounds is within ACCURACY of both.
TOL_MARGIN = 0.95  # Keeps rounding from putting the gap over `tol`.
LOOSEST_DISCRETE_TOL = 2e-3  # A wider gap would often leave the true bounds too far apart.
GUESS_TOL = 0.01
MULTILINEAR_TOL = 3e-3  # About what that bound loses by spreading masses over the corners.
# Larger masked planes gather their masses in about so many blocks, or in more if a mean path would
# cross too few.
MOST_UNGATHERED = 2**15
WANTED_BLOCKS = 2**12
BLOCKS_PER_MOVE = 12
# The simplex is quicker than splitting for up to this many masses, times the root of the pixels.
FEW_MASSES = 16


class PixelSpace(Space):
    """The pixels of a box. Inside, lengths are in units of a pixel's longest side."""

    noun = "pixel"
    mask: Bools

    def __init__(
        self, box: Box, shape: tuple[int, ...], mask: ArrayLike | None, *, discrete: bool
    ) -> None:
        self.discrete = discrete
        steps = pixel_sides(box, shape)
        check_size("the grid", math.prod(shape), 60 * box.dim * 2**box.dim)
        given = np.ones(shape, dtype=bool) if mask is None else as_numbers("mask", mask)
        if given.shape != shape:
            raise ValueError(f"mask has shape {given.shape}; it must have shape {shape}")
        refuse_entries("mask", given, (given != 0) & (given != 1), "it must be True or False")
        self.source = self.box = box
        self.shape = shape
        self.mask = given.astype(bool)
        self.scale = float(steps.max(where=np.greater(shape, 1), initial=steps.min()))
        self.steps = steps / self.scale
        self.grid = DiscretisedGrid(box, self.mask, self.steps)
        self.nodes = self.grid.nodes
        self.labels = self.grid.labels

    def measure(self, name: str, values: ArrayLike, normalize: bool) -> Measure:
        """Masked pixels may hold NaN, but no mass."""
        array = as_numbers(name, values)
        if array.shape == self.shape:
            refuse_entries(name, array, ~self.mask & (array > 0), "mask is False there")
            array = np.where(self.mask, array, 0)
        return super().measure(name, array, normalize)

    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Bracket the true distance, unless the discrete problem is asked for."""
        excess = supply.balanced(self.labels)
        if self.discrete:
            found = self.grid.solve(excess, tol, record)
        elif not excess.min() < 0 < excess.max():
            found = Solution(
                flow=np.zeros((*self.shape, self.box.dim)),
                upper_bound=0.0,
                potential=np.zeros(len(excess)),
            )
        elif self.mask.all() and self._lattice.dim > 1:
            found = _settled(self._solve_open(excess, tol, record), excess)
        else:
            found = _settled(self._solve_masked(excess, tol, record), excess)
        return found._replace(
            upper_bound=found.upper_bound * self.scale,
            potential=found.potential * self.scale,
            estimate=found.estimate and found.estimate * self.scale,
        )

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.mask, self.steps, self.box.periodic)

    @cached_property
    def _graph(self) -> SegmentGraph:
        return SegmentGraph(self._lattice)

    @cached_property
    def _unmasked(self) -> "PixelSpace":
        return PixelSpace(self.box, self.shape, None, discrete=False)

    @cached_property
    def _multilinear(self) -> MultilinearElements:
        axes = self._lattice.axes
        ahead = self.grid.neighbours[1][axes]
        return MultilinearElements(self.mask.squeeze(), ahead, self.steps[axes])

    def _solve_open(self, excess: Floats, tol: float, record: Record) -> Solution:
        if np.count_nonzero(excess) <= max(MOST_EXACT, FEW_MASSES * math.sqrt(len(excess))):
            support = _Support(self._lattice, excess)
            return support.on_grid(support.masses.solve(_aim(tol), record))
        discrete = self.grid.solve(excess, min(tol, LOOSEST_DISCRETE_TOL), record)
        lower = inner(discrete.potential, excess)
        plan = traced_plan(discrete.flow, excess, self.steps, self.box.periodic)
        found = discrete._replace(
            upper_bound=inner(plan.amounts, plan.lengths),
            estimate=(lower + discrete.upper_bound) / 2,
        )
        least = (1 - WIDEST_GAP) * found.upper_bound
        if lower < least:
            support = _Support(self._lattice, excess)
            potential = support.ascended(discrete.potential)
            found = found._replace(potential=potential, estimate=found.upper_bound)
            if inner(potential, excess) < least:
                tight = support.tighten(plan, potential, record)
                found = tight._replace(potential=_best(excess, tight.potential, potential))
        return found._replace(residual=max(1 - lower / discrete.upper_bound, 0.0))

    def _solve_masked(self, excess: Floats, tol: float, record: Record) -> Solution:
        """Lines of pixels come here too, with or without a mask."""
        if self._lattice.dim == 1:
            return self._graph.solve(excess, self.labels, np.zeros(len(excess)), _aim(tol), record)
        if self._lattice.dim == 2:
            return self._solve_masked_plane(excess, tol, record)
        # A mask only lengthens paths, so a potential without it is feasible too.
        straight = self._unmasked._solve_open(excess, GUESS_TOL, record).potential
        trilinear = self._multilinear.solve(excess, MULTILINEAR_TOL, record).potential
        feasible = _best(excess, straight * self.mask.ravel(), trilinear)
        found = self._graph.solve(excess, self.labels, feasible, _aim(tol), record)
        return found._replace(potential=feasible)

    def _solve_masked_plane(self, excess: Floats, tol: float, record: Record) -> Solution:
        """Gather the masses in blocks if they move far, and the bounds still come close."""
        is_large = len(excess) > MOST_UNGATHERED
        bilinear = self._multilinear.solve(
            excess, MULTILINEAR_TOL if is_large else GUESS_TOL, record
        )
        lower = inner(bilinear.potential, excess)
        widest = lower / excess.clip(min=0).sum() / BLOCKS_PER_MOVE
        wanted = math.sqrt(len(excess) / WANTED_BLOCKS)
        side = 2 * int(min(widest, wanted) / 2) + 1
        if is_large and side > 1:
            upper, gap = SegmentGraph(self._lattice, side).upper_bound(
                excess, self.labels, bilinear.potential, _aim(tol), record
            )
            if lower >= (1 - WIDEST_GAP) * upper:
                flow = np.zeros((*self.shape, self.box.dim))
                axes, is_open = self._lattice.axes, self.mask.ravel()
                flow.reshape(len(excess), -1)[np.ix_(is_open, axes)] = equilibrated(
                    self._multilinear, bilinear.flow, excess[is_open], self.steps[axes]
                )
                return Solution(
                    flow=flow,
                    upper_bound=upper,
                    potential=bilinear.potential,
                    estimate=upper,
                    residual=gap,
                )
        return self._graph.solve(excess, self.labels, bilinear.potential, _aim(tol), record)


class _Support:
    """The pixels where `a` and `b` differ, as point masses."""

    def __init__(self, lattice: Lattice, excess: Floats) -> None:
        self.lattice = lattice
        self.centres = lattice.centres(np.arange(len(excess)))
        pixels = np.flatnonzero(excess)
        self.pixels = pixels[spatial_order(self.centres[pixels])]
        self.masses = PointMasses(self.centres[self.pixels], excess[self.pixels], lattice.periods)

    def ascended(self, potential: Floats) -> Floats:
        """Return the double c-transform of a feasible potential, whose value is no less."""
        lowered = self.masses.lowered_at_sinks(potential[self.pixels])
        return self.masses.feasible_potential(lowered, self.centres)

    def tighten(self, plan: Plan, potential: Floats, record: Record) -> Solution:
        rows = np.zeros(len(self.centres), dtype=np.int32)
        rows[self.pixels] = np.arange(len(self.pixels))
        # By binary exponent, which sorts in linear time.
        order = np.argsort(-np.frexp(plan.amounts)[1].astype(np.int16), kind="stable")
        sources, sinks = rows[plan.sources[order]], rows[plan.sinks[order]]
        aim = TOL_MARGIN * WIDEST_GAP
        return self.on_grid(
            self.masses.tighten(sources, sinks, potential[self.pixels], aim, record)
        )

    def on_grid(self, solved: RestrictedProblem) -> Solution:
        """The flow's cost is the estimate, since it converges sooner than the potential's value."""
        tree = solved.tree
        return Solution(
            flow=self.lattice.straight_flow(self.pixels[tree.tails], tree.offsets, solved.amounts),
            upper_bound=solved.cost,
            potential=self.masses.feasible_potential(solved.potential, self.centres),
            estimate=solved.cost,
        )


def _aim(tol: float) -> float:
    return TOL_MARGIN * min(tol, ACCURACY)


def _best(excess: Floats, *potentials: Floats) -> Floats:
    return max(potentials, key=lambda potential: inner(potential, excess))


def _settled(found: Solution, excess: Floats) -> Solution:
    """Move the estimate to within `ACCURACY` of both bounds, if they are close enough for that."""
    lower, upper = inner(found.potential, excess), found.upper_bound
    least, most = (1 - ACCURACY) * upper, (1 + ACCURACY) * lower
    if found.estimate is not None and least <= most:
        found = found._replace(estimate=min(max(found.estimate, least), most))
    if found.residual is not None and upper > 0:
        found = found._replace(residual=min(found.residual, max(1 - lower / upper, 0.0)))
    return found
