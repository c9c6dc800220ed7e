"""Power diagrams."""

from geomot.diagrams.cells import PowerDiagram
from geomot.diagrams.compute import power_diagram
from geomot.diagrams.mesh import CellMesh

__all__ = ["CellMesh", "PowerDiagram", "power_diagram"]
