"""Runs the schedule, checks what came of it, and mends or retries until the promises hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.checks import Excess, new_crossing_faces
from geomot.remeshing.outcome import Outcome
from geomot.remeshing.request import Constraints, Target
from geomot.remeshing.schedule import Schedule
from geomot.remeshing.sizing import Sizes
from geomot.remeshing.starting import start

MOST_REPAIRS = 16  # Of the distance. Each leaves about a fifth of the faces that were too far.
MOST_UNTANGLINGS = 20
PATIENCE = 5  # Untanglings in a row that gain nothing.
FEW_FACES = 4  # Repairs go on until there are so many more than twice the fewest.
MOST_RESTARTS = 2  # With a tighter limit, for the distance and again for crossings.
# The limit is divided by these: where a face is too far, and where an attempt failed.
REPAIR_TIGHTENING = 1.15
RESTART_TIGHTENING = 2.5
COUNT_GROWTH = 0.02  # The first step in the search for a count that works. Each is twice the last.


class TooFewError(Exception):
    """The count could not be met. `reached` is nearer to what is needed."""

    def __init__(self, reached: int) -> None:
        self.reached = reached


class TooFarError(Exception):
    """The distance could not be met near these `faces` of the input."""

    def __init__(self, faces: Indices) -> None:
        self.faces = faces


@dataclass(frozen=True, eq=False)
class Job:
    """All that is asked for, but the size."""

    source: HalfedgeMesh
    constraints: Constraints
    tol: float
    max_iter: int
    report: Callable[[float, Callable[[], Floats]], None]
    tightened: tuple[Indices, ...] = ()  # Vertices of the input at which earlier attempts failed.

    def run(self, target: Target) -> Outcome:
        """Return a mesh that meets the target, or say what count would."""
        try:
            return self._untangled(target)
        except TooFewError as error:
            enough = replace(self, report=lambda *_: None)._count_that_works(target, error.reached)
        needs = ["its topology and corners"]
        needs += ["the faces that are not selected"] * bool(self.constraints.is_frozen.any())
        needs += ["max_distance"] * (target.max_distance < np.inf)
        raise ValueError(
            f"n_vertices is {target.count}, too few for {', with '.join(needs)}; {enough} works"
        )

    def _count_that_works(self, target: Target, enough: int) -> int:
        growth = COUNT_GROWTH
        while True:
            enough += 1 + int(growth * enough)
            try:
                self._untangled(replace(target, count=enough))
            except TooFewError as error:
                enough = max(enough, error.reached)
                growth = min(2 * growth, 1)
            else:
                return enough

    def _untangled(self, target: Target) -> Outcome:
        """If the count is free, start again with a tighter limit where crossings are left."""
        job = self
        best = job._within_distance(target)
        for _ in range(MOST_RESTARTS if target.count is None else 0):
            if not len(best.crossing):
                break
            job = job._tighter_at(best.under_corners[best.crossing])
            outcome = job._within_distance(target)
            if len(outcome.crossing) >= len(best.crossing):
                break
            best = outcome
        return best

    def _within_distance(self, target: Target) -> Outcome:
        """Where no repair meets the distance, start again: at last with the input's own faces."""
        job = self
        while True:
            try:
                return job._attempt(target)
            except TooFarError as error:
                may_tighten = len(job.tightened) < MOST_RESTARTS
                job = job._tighter_at(error.faces) if may_tighten else job._frozen_at(error.faces)

    def _tighter_at(self, faces: Indices) -> Self:
        return replace(self, tightened=(*self.tightened, np.unique(self.source.faces[faces])))

    def _frozen_at(self, faces: Indices) -> Self:
        """Freeze more faces each time, so that the worst case is the input itself."""
        corners = self.source.faces
        before = self.constraints.is_frozen
        is_frozen = before | np.isin(corners, corners[faces]).any(axis=1)
        if (is_frozen == before).all():
            is_frozen = np.ones_like(before)
        return replace(self, constraints=replace(self.constraints, is_frozen=is_frozen))

    def _attempt(self, target: Target) -> Outcome:
        sizes = Sizes(self.source, target, self.constraints.is_frozen)
        remesher = start(self.source, self.constraints, sizes)
        for vertices in self.tightened:
            remesher.tighten(vertices, RESTART_TIGHTENING)
        schedule = Schedule(remesher, sizes)
        schedule.rough_out()
        schedule.adapt()
        if not schedule.meet_count():
            raise TooFewError(len(remesher))
        history = []
        for residual in islice(schedule.relax(), self.max_iter):
            history.append(residual)
            self.report(residual, remesher.points)
            if residual <= self.tol:
                break
        schedule.polish()
        if target.max_distance < np.inf:
            schedule.split_far_faces()
        return self._with_fewest_crossings(schedule, history)

    def _with_fewest_crossings(self, schedule: Schedule, history: list[float]) -> Outcome:
        mesh = self._proven(schedule)
        crossing = new_crossing_faces(mesh, self.source)
        best = Outcome.of(schedule.mesh, mesh, crossing, history)
        last_gain = -1
        for attempt in range(MOST_UNTANGLINGS):
            if not len(crossing) or attempt > last_gain + PATIENCE:
                break
            schedule.untangle(mesh, crossing, attempt)
            try:
                mesh = self._proven(schedule)
            except (TooFewError, TooFarError):
                break
            crossing = new_crossing_faces(mesh, self.source)
            if len(crossing) < len(best.crossing):
                best = Outcome.of(schedule.mesh, mesh, crossing, history)
                last_gain = attempt
        return best

    def _proven(self, schedule: Schedule) -> HalfedgeMesh:
        """Return a copy of the schedule's mesh, once it is known to meet the target."""
        remesher, target = schedule.mesh, schedule.sizes.target
        fewest = np.inf
        for _ in range(MOST_REPAIRS):
            if target.length is not None:
                schedule.split_long_edges()
            if not schedule.meet_count():
                raise TooFewError(len(remesher))
            mesh = self.source.with_faces(*remesher.arrays())
            excess = Excess.of(mesh, self.source, target.max_distance)
            if not len(excess.faces):
                return mesh
            if len(excess.faces) > 2 * fewest + FEW_FACES:
                break
            fewest = min(fewest, len(excess.faces))
            remesher.add_samples(excess.points, excess.source_faces, excess.faces)
            remesher.tighten(np.unique(mesh.faces[excess.faces]), REPAIR_TIGHTENING)
            schedule.split_far_faces()
        raise TooFarError(excess.source_faces)
