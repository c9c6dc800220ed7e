"""The seam between solvers and domains.

A solver sees an `Engine`, which evaluates Laguerre cells, and a `Cost`. An engine is made of

- a `Density`, which says how to integrate over a convex cell, and where there is mass;
- a geometry, which is its subclass, and cuts cells in a volume, on a surface or on a line;
- a `Backend`, which says where the work runs, and reduces arrays that have an entry for each site.

A new kind of domain is a `Density`, with a public class in `geomot.domains` that makes it. It needs
a subclass of `Engine` only if its cells are cut in a new way.
"""

from geomot._engine.backend import Backend
from geomot._engine.balls import FixedBalls, PartialCost
from geomot._engine.cells import Cells
from geomot._engine.costs import Cost, QuadraticCost
from geomot._engine.density import Density
from geomot._engine.engine import Engine
from geomot._engine.frame import Frame

__all__ = [
    "Backend",
    "Cells",
    "Cost",
    "Density",
    "Engine",
    "FixedBalls",
    "Frame",
    "PartialCost",
    "QuadraticCost",
]
