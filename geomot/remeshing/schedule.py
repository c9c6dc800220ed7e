"""The order of the passes that turn a mesh into an even one."""

from collections.abc import Iterator

import numpy as np

from geomot import _core

ALL = 2**62
# Edges are kept between these multiples of their length. Half the longer is over the shorter, so
# a collapse does not undo a split.
SHORT, LONG = 0.68, 1.4
# The cosine of the most that an edit may turn a face: first, and if the count cannot be met so.
GUARDS = (0.7, 0.2, -1.0)
# Lengths grow by at most this much for each unit of distance.
SLOPE = 0.4
OVER_RELAXATION = 1.9


class Schedule:
    """Brings a mesh to a length of edges, or to a number of vertices."""

    def __init__(self, mesh: _core.Remesher, length: float, count: int | None) -> None:
        self._mesh, self._length, self._count = mesh, length, count

    def resize(self) -> bool:
        """Split and collapse until the edges have their lengths, and say if the count is met."""
        mesh = self._mesh
        # A pass halves or doubles the edges, so this many are enough for any mesh.
        for _ in range(64):
            mesh.set_lengths(self._length, SLOPE)
            if self._split_and_collapse() <= 0.1 * len(mesh):
                break
        mesh.compact()
        for _ in range(3):
            self._loosen()
            needed = mesh.set_lengths(self._length, SLOPE)
            if self._count is not None:
                self._length *= np.sqrt(needed / self._count)
                mesh.set_lengths(self._length, SLOPE)
            self._split_and_collapse()
            self._meet_count(GUARDS[0])
        for guard in GUARDS:
            self._loosen()
            self._meet_count(guard)
        mesh.compact()
        return self._count in (None, len(mesh))

    def relax(self) -> Iterator[float]:
        """Take Lloyd steps, and yield the residual of each."""
        while True:
            self._mesh.set_lengths(self._length, SLOPE)
            residual = self._mesh.relax(OVER_RELAXATION)
            self._mesh.flip(False)
            yield residual

    def polish(self) -> None:
        """Improve all faces a little, and then the worst for as long as that helps."""
        for angle in [58] * 6 + [38] * 12:
            if not self._mesh.polish(np.radians(angle)) + self._mesh.flip(False):
                break

    def _split_and_collapse(self) -> int:
        mesh = self._mesh
        edits = mesh.split(LONG, ALL, GUARDS[0]) + mesh.collapse(SHORT, LONG, ALL, GUARDS[0])
        mesh.flip(False)
        return edits

    def _loosen(self) -> None:
        for _ in range(2):
            self._mesh.relax(OVER_RELAXATION)
            self._mesh.flip(True)

    def _meet_count(self, guard: float) -> None:
        """Split the longest edges or collapse the shortest. Topology may leave too many."""
        mesh, count = self._mesh, self._count
        if count is None:
            return
        for ratio in (1.1, 0.0):
            while len(mesh) < count and mesh.split(
                ratio, min(count - len(mesh), len(mesh) - 1), guard
            ):
                mesh.flip(False)
        for ratio in (0.92, np.inf):
            while len(mesh) > count and mesh.collapse(ratio, np.inf, len(mesh) - count, guard):
                mesh.flip(False)
