"""Change points and states of a time series, from the laws of its stretches."""

from geomot.series.changes import Changes, change_points
from geomot.series.states import cluster_segments

__all__ = ["Changes", "change_points", "cluster_segments"]
