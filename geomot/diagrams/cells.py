"""The result of a power diagram."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot.arrays import Floats, Indices
from geomot.diagrams.sites import Sites
from geomot.domains import Domain, Evaluation
from geomot.immutable import Immutable
from geomot.validation import as_floats, as_numbers, check_size

if TYPE_CHECKING:
    from scipy import sparse

    from geomot.diagrams.facets import Facets


@dataclass(frozen=True, eq=False, repr=False)
class PowerDiagram(Immutable):
    """The cells of weighted points in a domain. Row `i` of each array is about point `i`.

    Attributes
    ----------
    domain : Domain
    points : ndarray, shape (n, d)
    weights : ndarray, shape (n,)
        Cell `i` is where ``|x - points[i]|² - weights[i]`` is least.
    volumes : ndarray, shape (n,)
        The length, area or volume of each cell inside the domain.
    masses : ndarray, shape (n,)
        The integral of the density over each cell.
    centroids : ndarray, shape (n, d)
        Centres of mass, or NaN without mass. On a periodic domain, that of the whole cell that
        surrounds or faces the point as it was given.
    costs : ndarray, shape (n,)
        The integral of ``|x - points[i]|²`` times the density.
    owner : ndarray of int, shape (n,)
        The row that holds each point's geometry. It is the point's own row, unless `transport`
        made it share the cell of a point at the same place.
    """

    domain: Domain
    points: Floats
    weights: Floats
    volumes: Floats
    masses: Floats
    centroids: Floats
    costs: Floats
    owner: Indices
    _sites: Sites
    _levels: Floats
    _workers: int

    @classmethod
    def _assemble(
        cls,
        domain: Domain,
        points: Floats,
        weights: Floats,
        sites: Sites,
        levels: Floats,
        evaluation: Evaluation,
        workers: int,
    ) -> Self:
        """Put an evaluation with moments in the rows, units and periodic images of the user."""
        count = len(points)
        found = evaluation.integrals
        volumes = sites.spread(evaluation.volumes, count)
        masses = volumes
        if not domain.is_uniform:
            masses = sites.spread(found.masses * domain.density_unit, count)
        centroids = sites.spread(found.centroids.reshape(-1, domain.dim), count, np.nan)
        if (wrapped := domain.frame.wrap(points)) is not points:
            centroids += points - wrapped
        costs = sites.spread(found.costs * domain.density_unit, count)
        arrays = (volumes, masses, centroids, costs, np.arange(count))
        cells = cls(domain, points, weights, *arrays, sites, levels, workers)
        cells._set(_evaluation=evaluation)
        return cells

    @cached_property
    def _evaluation(self) -> Evaluation:
        return self.domain.evaluate(self._sites.points, self._levels, workers=self._workers)

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"PowerDiagram({len(self)} cells in {self.domain})"

    @cached_property
    def facets(self) -> Facets:
        """Each contact between cells, with its periodic shift, size and mass."""
        from geomot.diagrams.facets import Facets

        found = self._evaluation
        pairs, shifts, sizes, masses, distances = found.diagram.contacts(found.density)
        pairs = self._sites.rows[pairs]
        frame = self.domain.frame
        periodic_shifts = shifts.astype(np.int64)
        if (wrapped := frame.wrap(self.points)) is not self.points:
            turns = np.rint(frame.count_edges(self.points - wrapped)).astype(np.int64)
            periodic_shifts += turns[pairs[:, 0]] - turns[pairs[:, 1]]
        periodic_shifts[pairs[:, 0] > pairs[:, 1]] *= -1
        ordered = np.stack([np.minimum(*pairs.T), np.maximum(*pairs.T)], axis=1)
        return Facets(ordered, periodic_shifts, sizes, masses * self.domain.density_unit, distances)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The size of the facets that each two cells share, as a symmetric sparse array.

        Periodic images are summed and the diagonal is empty. Contacts of about 1e-12 of the
        cells' size are rounding, and are left out.
        """
        return self.facets.to_matrix(self.facets.sizes, len(self))

    def hessian(self) -> sparse.csr_array:
        """Return the derivative of `masses` by `weights`, as a symmetric sparse array.

        Entry ``(i, j)`` is minus the mass of the shared facets over twice the distance between the
        two points, and each row adds up to zero.

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0.25, 0.5], [0.75, 0.5]])
        >>> cells.hessian().toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        from scipy import sparse

        facets = self.facets
        coupling = facets.to_matrix(0.5 * facets.masses / facets.distances, len(self))
        return sparse.diags_array(coupling.sum(axis=1), format="csr") - coupling

    def locate(self, x: ArrayLike) -> Indices:
        """Return the row of the cell that holds each point, or -1 outside the domain.

        Parameters
        ----------
        x : array_like, shape (..., d)

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0.25, 0.5], [0.75, 0.5]])
        >>> cells.locate([[0.9, 0.1], [0.1, 0.1], [2.0, 0.1]])
        array([ 1,  0, -1])
        """
        queries, shape = self._as_queries(x)
        return self._find(queries)[0].reshape(shape)[()]

    def _as_queries(self, x: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """Return points as rows, and the shape that one answer for each should have."""
        numbers = as_numbers("x", x)
        dim = self.domain.dim
        if dim == 1 and numbers.ndim < 2:
            numbers = numbers[..., None]
        if numbers.shape[-1:] != (dim,):
            raise ValueError(f"x has shape {numbers.shape}; it must have shape (..., {dim})")
        check_size("x", numbers.size // dim, 64 * dim)
        return as_floats("x", numbers).reshape(-1, dim), numbers.shape[:-1]

    def _find(self, queries: Floats) -> tuple[Indices, Floats]:
        """Return the row at each query and the image of its point that it faces, or -1 and NaN."""
        frame = self.domain.frame
        wrapped = frame.wrap(queries)
        inside = np.flatnonzero(self.domain.contains(wrapped))
        levels = np.where(self._evaluation.frame_volumes > 0, self._levels, -np.inf)
        nearest, images = frame.locate(self._sites.points, levels, wrapped[inside], self._workers)
        rows = np.full(len(queries), -1)
        rows[inside] = self._sites.rows[nearest]
        faced = np.full(queries.shape, np.nan)
        faced[inside] = images + (queries - wrapped)[inside]
        return rows, faced
