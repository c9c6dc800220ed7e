"""Weighted sites in a domain: all that is needed to compute their cells again."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geomot.arrays import Floats, Indices, row_dots
from geomot.diagrams.sites import Sites
from geomot.domains import Domain, Evaluation
from geomot.domains.frame import spatial_order
from geomot.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Layout(Immutable):
    """The arrays follow the order of the sites."""

    domain: Domain
    sites: Sites
    levels: Floats
    caps: Floats | None  # Squared radii.
    workers: int

    def knowing(self, evaluation: Evaluation) -> Self:
        """Keep cells that are already computed."""
        self._set(evaluation=evaluation)
        return self

    @cached_property
    def evaluation(self) -> Evaluation:
        """The cells, with their moments."""
        return self.domain.evaluate(
            self.sites.points, self.levels, caps=self.caps, workers=self.workers, moments=True
        )

    def locate(self, x: Floats) -> Indices:
        """Return the user's row for the cell at each point, or -1 where there is none."""
        frame = self.domain.frame
        wrapped = frame.wrap(x)
        # Each search starts from the last one's answer, so it is fast for points that lie close.
        order = spatial_order(wrapped, self.workers)
        inside = order[self.domain.contains(wrapped.take(order, axis=0))]
        queries = wrapped.take(inside, axis=0)
        levels = self.evaluation.present(self.levels)
        nearest, images = frame.locate(self.sites.points, levels, queries, self.workers)
        rows = np.full(len(x), -1)
        rows[inside] = self.sites.rows[nearest]
        if self.caps is not None:
            rows[inside[row_dots(queries - images, queries - images) > self.caps[nearest]]] = -1
        return rows
