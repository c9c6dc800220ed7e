"""What Newton's and Lloyd's methods ask of a domain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot._engine.backend import Backend
from geomot._engine.cells import Cells, KernelCells
from geomot._engine.costs import Cost
from geomot._engine.density import Density
from geomot._engine.sites import Sites
from geomot._linalg.laplacian import Laplacian


class Engine(ABC):
    """Evaluates the Laguerre cells of distinct, wrapped sites in a density.

    Sites have *potentials* in place of weights. A `Cost` converts between the two.
    """

    def __init__(self, density: Density, backend: Backend) -> None:
        self.density = density
        self.frame = density.frame
        self.backend = backend

    @property
    def rank(self) -> int:
        """The dimension of a cell."""
        return self.frame.dim

    @abstractmethod
    def _cut(self, request: Request) -> Cells | None:
        """Compute the cells. It may return None once it sees that one will miss its floor."""

    def evaluate(
        self,
        sites: Floats,
        potentials: Floats,
        cost: Cost,
        *,
        guess: Cells | None = None,
        moments: bool = False,
    ) -> Cells:
        """Compute the cells and their masses, and with `moments` their centroids and costs.

        `guess` holds cells of the same sites, at other potentials or slightly other places.
        """
        caps = cost.caps(sites, potentials)
        cells = self._cut(Request(sites, potentials, caps, guess, floors=None, moments=moments))
        assert cells is not None
        return cells

    def evaluate_above(
        self,
        floors: Floats,
        sites: Floats,
        potentials: Floats,
        cost: Cost,
        *,
        guess: Cells,
        moments: bool,
    ) -> Cells | None:
        """As `evaluate`, but return None, early, unless each mass is above its floor."""
        caps = cost.caps(sites, potentials)
        cells = self._cut(Request(sites, potentials, caps, guess, floors, moments))
        return cells if cells and self.backend.min(cells.moments.masses - floors) > 0 else None

    def hessian(
        self,
        cells: Cells,
        sites: Floats,
        potentials: Floats,
        cost: Cost,
        *,
        scale: float,
        exact: bool = False,
    ) -> Laplacian:
        """Return `scale` times the derivative of the masses by the potentials.

        That is minus the Hessian of Kantorovich's dual: the graph Laplacian whose edges are the
        facets, each weighted by its mass over twice the distance between its sites.
        """
        starts, columns, values = cells.conductances(scale, exact=exact)
        return Laplacian(starts, columns, values, scale * cost.rim_gains(cells, sites, potentials))

    def locate(self, sites: Floats, potentials: Floats, x: Floats) -> tuple[Indices, Floats]:
        """Return the site of least power at each wrapped point, and the place of its nearest image.

        A potential of minus infinity leaves a site out.
        """
        return self.frame.locate(sites, potentials, x)

    def project(self, points: Floats, *, needs_mass: bool) -> Floats | None:
        """Return the nearest points of the domain, or None if it fills a volume."""
        return None

    def solve_exactly(self, sites: Floats, targets: Floats) -> tuple[Floats, Cells] | None:
        """Return the potentials and cells of optimal transport, if they have a closed form."""
        return None

    def explain_infeasible(
        self, sites: Sites, potentials: Floats, cost: Cost, cells: Cells, targets: Floats
    ) -> str | None:
        """Say why no weights can give the targets, if the cells of a stalled solve show that."""
        return None


class Request(NamedTuple):
    """The arguments of one evaluation."""

    sites: Floats
    potentials: Floats
    caps: Floats | None  # The squared radii of balls that cap the cells.
    guess: Cells | None
    floors: Floats | None
    moments: bool


class VolumeEngine(Engine):
    """Clips convex cells from a frame in 2D or 3D, and integrates the density over each."""

    def _cut(self, request: Request) -> Cells | None:
        sites, potentials, caps, guess, floors, moments = request
        density = self.density
        workers = thread_count()
        # No layer's density is above 1, so a floor on the mass gives one on the volume.
        if floors is not None and density.max_layers > 1:
            floors = floors / density.max_layers
        is_plain = density.is_uniform and caps is None
        earlier = guess.kernel if guess else None
        wants_unit_moments = moments and caps is None and (is_plain or density.reuses_unit_moments)
        diagram = self.frame.core.tessellate(
            sites, potentials, earlier, floors, wants_unit_moments, workers
        )
        if diagram is None:
            return None
        if is_plain:
            return KernelCells(diagram, None)
        return KernelCells(diagram, density.integrator.integrate(diagram, caps, moments, workers))
