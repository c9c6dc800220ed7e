"""The order of the passes that turn a mesh into a good one."""

import itertools
from collections.abc import Iterator

import numpy as np

from geomot import _core
from geomot._base.arrays import Indices
from geomot._core import Guard, Slivers
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.sizing import Sizes

ALL = 2**62
# Multiples of the length that an edge should have. Half of `LONG` is over `SHORT`, so a collapse
# does not undo a split.
SHORT, LONG = 0.68, 1.4
SHORTISH, LONGISH = 0.92, 1.1  # These are the first to go to meet a count.
LONGEST = 1.7
# Smallest angles.
NEEDLE, POOR, SLIVER, FAIR, GOOD, PERFECT = np.radians([12, 18, 22, 28, 38, 58])

CAREFUL = Guard()
BOLD = Guard(cosine=0.2)
FORCED = Guard(cosine=0.1, slack=np.inf)
SLACK = 1.6  # On the limit, to be rid of a sliver or a crossing, unless the limit is promised.
# To meet a count, the limit rises to these many even lengths before faces may turn further.
LIMITS_TO_MEET_COUNT = ((CAREFUL, 0.15), (BOLD, 1.0))

OVER_RELAXATION = 1.9
DAMPED_RELAXATION = 1.3  # For the few vertices that still swing after `STEPS_UNDAMPED`.
STEPS_UNDAMPED = 24
SETTLED = 0.1  # Edits for each vertex, in a pass after which the lengths count as met.
FEW_SLIVERS = 0.005  # For each vertex.
MOST_PASSES = 64  # A pass halves or doubles the edges, so these do for any mesh.
LEAST_ROUNDS, MOST_ROUNDS = 3, 10
# Without a count or a length, slivers get no edges under these shares of the mesh's size.
LEAST_LENGTH, LEAST_LENGTH_IN_STRIP = 5e-4, 0.02


class Schedule:
    """Brings a mesh to its sizes, and improves it."""

    def __init__(self, mesh: _core.Remesher, sizes: Sizes) -> None:
        self.mesh = mesh
        self.sizes = sizes
        self._target = sizes.target
        self._is_bounded = sizes.target.max_distance < np.inf
        self._lenient = Guard(cosine=0.2, slack=1 if self._is_bounded else SLACK)

    def rough_out(self) -> None:
        """Split and collapse until the edges have about their lengths, or the limit stops that."""
        slots = len(self.mesh)
        for _ in range(MOST_PASSES):
            self.sizes.apply(self.mesh)
            is_settled = self._split_and_collapse()
            if is_settled or 2 * len(self.mesh) < slots:
                self.mesh.compact()
                slots = len(self.mesh)
            if is_settled and not self.sizes.raise_first_limit(len(self.mesh)):
                break

    def adapt(self) -> None:
        """Measure the error, and move vertices to where it or a sliver calls for them."""
        mesh, sizes = self.mesh, self.sizes
        for round_ in range(1, MOST_ROUNDS + 1):
            self._loosen()
            sizes.measure(mesh)
            n_slivers = 0
            if round_ > 1:  # Before that, most slivers are just not relaxed yet.
                mesh.collapse_slivers(SLIVER, self._lenient)
                mesh.polish_vertices(SLIVER, self._lenient)
                n_slivers = mesh.crowd_slivers(self._slivers(), sizes.length)
            count = sizes.fit_count(mesh)
            for _ in range(MOST_ROUNDS):
                if self._split_and_collapse():
                    break
            self._approach_count(count, CAREFUL, LONGISH, SHORTISH, LONGEST)
            is_done = self._target.count or n_slivers <= FEW_SLIVERS * len(mesh)
            if is_done and round_ >= LEAST_ROUNDS + self._is_bounded:
                break
        mesh.compact()

    def meet_count(self) -> bool:
        """Say whether the count, if there is one, could be met with as little harm as it takes."""
        count = self._target.count
        if count is None:
            return True
        for guard, most_limit in LIMITS_TO_MEET_COUNT:
            while not self._force_count(count, guard):
                self._loosen()
                if self._force_count(count, guard) or len(self.mesh) < count:
                    break
                if not self.sizes.raise_limit(self.mesh, most_limit):
                    break
            if len(self.mesh) == count:
                return True
        return self._force_count(count, Guard(cosine=-1, slack=1 if self._is_bounded else np.inf))

    def relax(self) -> Iterator[float]:
        """Take Lloyd steps, and yield the residual of each."""
        self._loosen()
        for step in itertools.count():
            is_late = step >= STEPS_UNDAMPED
            residual = self.mesh.relax_vertices(DAMPED_RELAXATION if is_late else OVER_RELAXATION)
            if step % 2 == 0:
                self.mesh.flip_to_delaunay()
            yield residual

    def polish(self) -> None:
        """Improve all faces a little, and between whiles the worst in distance and in shape."""
        mesh = self.mesh
        self._improve(PERFECT, CAREFUL, passes=2)
        if not self._is_bounded:
            self.sizes.lower_limit(mesh)
            for _ in range(2):
                mesh.approach_source(FAIR, self._target.adaptivity > 0)
                self._restore_count()
        for _ in range(2):
            self._improve(SLIVER, self._lenient, passes=2)
            if not mesh.collapse_slivers(SLIVER, self._lenient):
                break
            self._restore_count()
        self._grade_needles()
        self._improve(PERFECT, CAREFUL, passes=3)
        for _ in range(4):
            if not mesh.approach_source(FAIR, False) + self._improve(GOOD, CAREFUL, passes=1):
                break
        self._improve(SLIVER, self._lenient, passes=4)

    def split_far_faces(self) -> None:
        """Bring the samples within the limit, as far as a few splits of each face do."""
        for _ in range(8):
            if not self.mesh.approach_source(SLIVER, True):
                break
            self._improve(FAIR, CAREFUL, passes=1)

    def split_long_edges(self) -> None:
        """Leave no edge over `LONGEST` times the length that was asked for."""
        for _ in range(MOST_PASSES):
            if not self.mesh.bisect_edges(LONGEST, self.sizes.length, FORCED):
                break
            self._improve(FAIR, CAREFUL, passes=1)

    def untangle(self, copy: HalfedgeMesh, crossing: Indices, attempt: int) -> None:
        """Part the faces that cross: first gently, then boldly, and every other time by splits."""
        mesh = self.mesh
        angle, guard = (NEEDLE, self._lenient) if attempt else (SLIVER, Guard(cosine=0.5))
        left = mesh.untangle_faces(copy.surface, crossing, angle, guard)
        left = left[copy.lengths.reshape(-1, 3)[left].max(axis=1) > 3 * self.sizes.shortest]
        if attempt % 2 and len(left):
            mesh.crowd(np.unique(copy.faces[left]), LONG, self.sizes.length)
            mesh.split_faces(left)
            self._restore_count()

    def _slivers(self) -> Slivers:
        """Return the slivers that are worth more vertices."""
        shortest = 1.5 * self.sizes.shortest
        if not self._target.is_by_distance:
            return Slivers(
                angle=POOR, shortest=shortest, angle_in_strip=NEEDLE, shortest_in_strip=3 * shortest
            )
        return Slivers(
            angle=SLIVER,
            shortest=max(shortest, LEAST_LENGTH),
            angle_in_strip=SLIVER,
            shortest_in_strip=max(shortest, LEAST_LENGTH_IN_STRIP),
        )

    def _grade_needles(self) -> None:
        """Let the sizes fall steeply toward the few tiny edges that nothing could remove."""
        mesh, sizes = self.mesh, self.sizes
        shortest = max(0.15 * sizes.shortest, LEAST_LENGTH * self._target.is_by_distance)
        needles = Slivers(angle=NEEDLE, shortest=shortest, angle_in_strip=0, shortest_in_strip=0)
        for _ in range(3):
            if sizes.are_scarce or not mesh.crowd_slivers(needles, sizes.length):
                break
            sizes.apply(mesh)
            for _ in range(3):
                mesh.split_edges(LONG, len(mesh) // 50, self._lenient)
                mesh.flip_to_delaunay()
            self._restore_count()

    def _restore_count(self) -> None:
        self.meet_count()
        self._improve(GOOD, CAREFUL, passes=2)

    def _improve(self, angle: float, guard: Guard, *, passes: int) -> int:
        """Move vertices and flip edges for the faces that have a smaller angle than this."""
        edits = 0
        for _ in range(passes):
            made = self.mesh.polish_vertices(angle, guard) + self.mesh.flip_to_delaunay()
            edits += made
            if not made:
                break
        return edits

    def _split_and_collapse(self) -> bool:
        """Make one pass of each, and say whether the lengths are about met."""
        mesh, count = self.mesh, self._target.count
        edits = mesh.collapse_edges(SHORT, LONG, ALL, CAREFUL)
        # Long, thin parts call for more vertices than their area tells, and must not get them.
        room = ALL if count is None else max(2 * count - len(mesh), 0)
        edits += mesh.split_edges(LONG, room, CAREFUL)
        mesh.flip_to_delaunay()
        return edits <= SETTLED * len(mesh)

    def _loosen(self) -> None:
        for _ in range(2):
            self.mesh.relax_vertices(OVER_RELAXATION)
            self.mesh.flip_to_delaunay()
            self.mesh.even_valences()

    def _approach_count(
        self, count: int, guard: Guard, over: float, under: float, longest: float
    ) -> None:
        """Split the edges that are `over` their length, or collapse those that are `under` it."""
        mesh = self.mesh
        while len(mesh) < count and mesh.split_edges(over, count - len(mesh), guard):
            mesh.flip_to_delaunay()
        while len(mesh) > count and mesh.collapse_edges(under, longest, len(mesh) - count, guard):
            mesh.flip_to_delaunay()

    def _force_count(self, count: int, guard: Guard) -> bool:
        self._approach_count(count, guard, LONGISH, SHORTISH, LONGEST)
        self._approach_count(count, guard, over=1e-30, under=1e30, longest=np.inf)
        return len(self.mesh) == count
