"""One solve from start to end, with the restarts that it may need."""

from dataclasses import replace
from itertools import islice

from geomot._base.arrays import Floats
from geomot._base.monitoring import Report
from geomot._engine import Engine, QuadraticCost
from geomot._engine.sites import placed_in
from geomot.semidiscrete.merging import InseparableSites, MergedSites
from geomot.semidiscrete.methods import METHODS, Method, steps_to
from geomot.semidiscrete.prediction import WarmStart
from geomot.semidiscrete.problem import Problem, State
from geomot.semidiscrete.start import cold_start, warm_start

DETOUR = 30  # Steps of L-BFGS that are tried before a problem is called infeasible.


class Run:
    """Holds the state of a solve. Points are merged as they turn out to be inseparable."""

    def __init__(
        self,
        engine: Engine,
        cost: QuadraticCost,
        points: Floats,
        fractions: Floats,
        moved_mass: float,
        start: WarmStart | None,
    ) -> None:
        self._engine = engine
        self._cost = cost
        self._points = points
        self._fractions = fractions
        self._total = moved_mass / engine.density.unit
        self._is_warm = start is not None
        self.merged = MergedSites.find(engine.frame, placed_in(engine.frame, points), fractions)
        self.state = cold_start(self._problem()) if start is None else self._warm_state(start)
        self.history = [self.state.residual]

    def solve(self, method: Method, tol: float, max_iter: int, report: Report) -> None:
        """Iterate, and start again from cold if a warm start stalls."""
        self._iterate(method, tol, max_iter, report)
        if self._is_warm and self.state.residual > tol and len(self.history) <= max_iter:
            self._restart(cold_start(self.state.problem))
            self._iterate(method, tol, max_iter, report)
        if self.state.residual > tol and method is METHODS["newton"] and self.explain_infeasible():
            # A face that is contested on the way may not be at the solution, and only block Newton.
            self._iterate(METHODS["lbfgs"], tol, min(max_iter, len(self.history) + DETOUR), report)
            self._iterate(method, tol, max_iter, report)

    def explain_infeasible(self) -> str | None:
        """Say why the problem has no solution, if the last state shows that."""
        state = self.state
        return self._engine.explain_infeasible(
            self.merged.sites, state.potentials, self._cost, state.cells, state.problem.targets
        )

    def _warm_state(self, start: WarmStart) -> State:
        """Keep the order of the earlier sites if possible, so that their neighbours can be used."""
        weights, earlier, multigrid = start
        if reordered := earlier and self.merged.sites.as_ordered_in(earlier.sites):
            self.merged = replace(self.merged, sites=reordered)
        problem = self._problem()
        if reordered and multigrid:
            problem = replace(problem, multigrid=multigrid)
        potentials = weights[self.merged.sites.rows] - self._cost.offsets(problem.points)
        guess = State(problem, potentials, earlier.cells) if earlier and reordered else None
        return warm_start(problem, problem.fix_gauge(potentials), guess)

    def _problem(self) -> Problem:
        targets = self._total * self.merged.totals(self._fractions)
        return Problem(self._engine, self._cost, self.merged.sites.points, targets)

    def _iterate(self, method: Method, tol: float, max_iter: int, report: Report) -> None:
        while True:
            try:
                steps = steps_to(self.state.problem, self.state, tol, method)
                for state in islice(steps, max_iter + 1 - len(self.history)):
                    self.state = state
                    self.history.append(self.state.residual)
                    report(self.state.residual, self._points_and_weights)
                return
            except InseparableSites as found:
                self.merged, kept = self.merged.join(found.pairs)
                self._restart(warm_start(self._problem(), found.potentials[kept]))

    def _restart(self, state: State) -> None:
        self.state = state
        self.history[-1] = state.residual

    def _points_and_weights(self) -> tuple[Floats, Floats]:
        sites = self.merged.sites
        owner = self.merged.owner
        return self._points, self._cost.reported_weights(sites, self.state.potentials, owner)
