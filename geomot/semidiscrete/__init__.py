"""Semi-discrete optimal transport: from a density to points.

The optimal map sends each Laguerre cell to its site, for the weights that maximise Kantorovich's
dual. That function is concave. Its gradient is the targets less the cells' masses, and its Hessian
is minus a graph Laplacian on the facets.

`solve` checks the arguments and sets up a `problem`. `start` finds weights with no empty cell.
It does so by `interpolation` and `insertion`. `newton` improves them, with a `line_search` and an
eye on the `gaps` in the density, and `result` puts the cells in the user's rows.
"""

from geomot.semidiscrete.result import Transport
from geomot.semidiscrete.solve import transport

__all__ = ["Transport", "transport"]
