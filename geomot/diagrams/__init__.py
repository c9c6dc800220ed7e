"""Power diagrams."""

from geomot.diagrams.cells import PowerDiagram
from geomot.diagrams.compute import power_diagram

__all__ = ["PowerDiagram", "power_diagram"]
