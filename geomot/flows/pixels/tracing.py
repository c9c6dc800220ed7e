"""Transport plans from flows between neighbouring pixels, by path decomposition.

A flow crosses the sides of pixels, so its discretised cost may lie under the Euclidean distance.
A plan that pays for the chord of each path is an upper bound on that distance.
"""

from typing import NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices

# Long paths are traced through blocks of pixels. These are as small as lets a pixel's share of the
# work, in steps of a parcel from block to block, stay under this times 2**dim.
STEPS_PER_PIXEL = 2
# Whatever the work, the mean path crosses this many blocks. On photographs they add under 1%.
BLOCKS_PER_PATH = 12
# Local search gains over 0.1% only where the mean path crosses fewer pixels than this times dim.
SHORT_PATH = 6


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
    dim, side = excess.ndim, steps.max()
    mean_path = _centred_cost(flow, steps / side) / (abs(excess).sum() / 2 or 1)
    affordable = np.ceil((mean_path / (STEPS_PER_PIXEL * 2**dim)) ** (1 / (dim + 1)))
    block_side = side * min(affordable, mean_path / BLOCKS_PER_PATH)
    block = np.clip(block_side // steps, 1, excess.shape).astype(int)
    block_flow, block_of = _coarsened(flow, block)
    pixels = _core.OpenGrid(excess.shape, steps, periodic)
    blocks = _core.OpenGrid(block_flow.shape[:-1], steps * block, periodic)
    exchange = mean_path < SHORT_PATH * dim
    return Plan(*pixels.trace(excess, blocks, block_of, block_flow, exchange=exchange))


def _centred_cost(flow: Floats, steps: Floats) -> float:
    """Return the sum of the lengths of the mean flux in each pixel."""
    squares = sum(
        (step / 2 * (flow[..., axis] + np.roll(flow[..., axis], 1, axis))) ** 2
        for axis, step in enumerate(steps)
    )
    return float(np.sqrt(squares).sum())


def _coarsened(flow: Floats, block: Indices) -> tuple[Floats, Indices]:
    """Return the flow between blocks of the shape `block`, and the block of each pixel."""
    shape = flow.shape[:-1]
    starts = [np.arange(0, count, size) for count, size in zip(shape, block, strict=True)]
    crossings = []
    for axis, count in enumerate(shape):
        moved = flow[..., axis].take(np.r_[starts[axis][1:], count] - 1, axis)
        for other in np.delete(np.arange(len(shape)), axis):
            moved = np.add.reduceat(moved, starts[other], other)
        crossings.append(moved)
    block_of = np.arange(crossings[0].size, dtype=np.int32).reshape(crossings[0].shape)
    for axis, count in enumerate(shape):
        block_of = block_of.take(np.arange(count) // block[axis], axis)
    return np.stack(crossings, axis=-1), block_of
