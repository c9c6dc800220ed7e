"""Weighted sites in a domain: all that is needed to compute their cells again."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from geomot._base.arrays import Floats, Indices, row_dots, spatial_order
from geomot._base.immutable import Immutable
from geomot._engine import Backend, Cells, Cost, Engine
from geomot._engine.sites import Sites
from geomot.domains import Domain, engine_for


@dataclass(frozen=True, eq=False)
class Tessellation(Immutable):
    """The diagram as the engine has it. Its arrays follow the order of the sites."""

    domain: Domain
    sites: Sites
    potentials: Floats
    cost: Cost
    backend: Backend

    def with_cells(self, cells: Cells) -> Self:
        """Keep cells, with their moments, that are already computed."""
        self._set(cells=cells)
        return self

    @cached_property
    def engine(self) -> Engine:
        """The engine of the domain."""
        return engine_for(self.domain, self.backend)

    @cached_property
    def cells(self) -> Cells:
        """The cells, with their moments."""
        return self.engine.evaluate(self.sites.points, self.potentials, self.cost, moments=True)

    @cached_property
    def caps(self) -> Floats | None:
        """The squared radii of the balls that cap the cells, if any do."""
        return self.cost.caps(self.sites.points, self.potentials)

    def locate(self, x: Floats) -> Indices:
        """Return the user's row for the cell at each point, or -1 where there is none."""
        engine = self.engine
        wrapped = engine.frame.wrap(x)
        # Each search starts from the last one's answer, so it is fast for points that lie close.
        order = spatial_order(wrapped)
        inside = order[engine.density.contains(wrapped.take(order, axis=0))]
        queries = wrapped.take(inside, axis=0)
        potentials = self.cells.without_empty(self.potentials)
        nearest, images = engine.locate(self.sites.points, potentials, queries)
        rows = np.full(len(x), -1)
        rows[inside] = self.sites.rows[nearest]
        if self.caps is not None:
            rows[inside[row_dots(queries - images, queries - images) > self.caps[nearest]]] = -1
        return rows

    def hessian(self, count: int) -> Any:
        """Return the derivative of the masses by the weights, for `count` rows of the user's."""
        engine = self.engine
        sites = self.sites
        laplacian = engine.hessian(
            self.cells,
            sites.points,
            self.potentials,
            self.cost,
            scale=engine.density.unit,
            exact=True,
        )
        return laplacian.to_sparse(sites.rows, count)
