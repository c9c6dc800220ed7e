"""The result of quantization."""

from dataclasses import dataclass

from geomot._base.arrays import Floats
from geomot._base.monitoring import Iterative
from geomot.diagrams import PowerDiagram


@dataclass(frozen=True, eq=False, repr=False)
class Quantization(Iterative):
    """Points that stand for a density.

    Attributes
    ----------
    cells : PowerDiagram
        The part of the domain that each point stands for.
    cost : float
        W2²: the squared distance to the points, averaged over the mass.
    converged : bool
        Whether `residual` reached the tolerance. The points are valid either way.
    n_iter : int
    n_evaluations : int
        The placements that were tried, with the start and those that were rejected.
    residual : float
        The root mean square distance from points to centroids, in radii of their cells.
    history : ndarray, shape (n_iter + 1,)
        The cost at the start and after each step.
    """

    cells: PowerDiagram
    cost: float
    n_evaluations: int
    _history_label = "cost"

    @property
    def points(self) -> Floats:
        """The points, as rows."""
        return self.cells.points

    def __repr__(self) -> str:
        return (
            f"Quantization({len(self.cells)} points, cost={self.cost:.6g}, "
            f"converged={self.converged}, n_iter={self.n_iter})"
        )
