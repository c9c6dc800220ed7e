"""Compact groups of indivisible units, with given totals."""

from geomot.partitioning.solve import Partition, partition

__all__ = ["Partition", "partition"]
