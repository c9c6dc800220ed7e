"""Transport plans from flows between neighbouring pixels, by path decomposition.

A flow crosses the sides of pixels, so its discretised cost may lie under the Euclidean distance.
A plan that pays for the chord of each path is an upper bound on that distance.
"""

from typing import NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, inner

# Long paths are traced through blocks of pixels, of which the mean path crosses at least this many.
BLOCKS_PER_PATH = 6
# Blocks are halved until the plan costs at most this much more than the flow, or until a halving
# gains less than this. Both are relative.
ACCEPTED_SURCHARGE = 0.005
LEAST_GAIN = 0.002


class Plan(NamedTuple):
    """Masses that go straight from one pixel's centre to another's. Pairs may repeat."""

    sources: Indices
    sinks: Indices
    amounts: Floats
    lengths: Floats


def traced_plan(flow: Floats, excess: Floats, steps: Floats, periodic: Bools) -> Plan:
    """Return a plan from the positive part of `excess` to its negative part.

    `flow` has shape (*shape, dim), and holds the mass from each pixel to the next. It only guides
    the plan: mass that it fails to deliver is moved too, so ``amounts @ lengths`` is an upper bound
    for any flow. Pixels are numbered in C order, and lengths are in the units of `steps`.
    """
    excess = excess.reshape(flow.shape[:-1])
    flow_cost = _centred_cost(flow, steps)
    mean_path = flow_cost / (abs(excess).sum() / 2 or 1)
    block_side = min(mean_path, (steps * excess.shape).max()) / BLOCKS_PER_PATH
    previous_cost = np.inf
    while True:
        block = np.clip(block_side // steps, 1, excess.shape).astype(int)
        plan = _trace_blocks(flow, excess, steps, periodic, block)
        cost = inner(plan.amounts, plan.lengths)
        is_close = cost <= (1 + ACCEPTED_SURCHARGE) * flow_cost
        if block.max() == 1 or is_close or cost >= (1 - LEAST_GAIN) * previous_cost:
            return plan
        previous_cost = cost
        block_side /= 2


def _centred_cost(flow: Floats, steps: Floats) -> float:
    """Return the sum of the lengths of the mean flux in each pixel."""
    squares = sum(
        (step / 2 * (flow[..., axis] + np.roll(flow[..., axis], 1, axis))) ** 2
        for axis, step in enumerate(steps)
    )
    return float(np.sqrt(squares).sum())


def _trace_blocks(
    flow: Floats, excess: Floats, steps: Floats, periodic: Bools, block: Indices
) -> Plan:
    """Trace the flow between blocks of the shape `block`."""
    starts = [np.arange(0, count, size) for count, size in zip(excess.shape, block, strict=True)]
    crossings = []
    for axis, count in enumerate(excess.shape):
        moved = flow[..., axis].take(np.r_[starts[axis][1:], count] - 1, axis)
        for other in np.delete(np.arange(excess.ndim), axis):
            moved = np.add.reduceat(moved, starts[other], other)
        crossings.append(moved)
    block_of = np.arange(crossings[0].size, dtype=np.int32).reshape(crossings[0].shape)
    for axis, count in enumerate(excess.shape):
        block_of = block_of.take(np.arange(count) // block[axis], axis)
    block_flow = np.stack(crossings, axis=-1)
    exchange = block.max() == 1  # Local search pays only where paths are short.
    pixels = _core.OpenGrid(excess.shape, steps, periodic)
    blocks = _core.OpenGrid(crossings[0].shape, steps * block, periodic)
    return Plan(*pixels.trace(excess, blocks, block_of, block_flow, exchange=exchange))
