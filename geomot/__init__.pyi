from . import linearized as linearized
from . import plot as plot
from .diagrams import CellMesh as CellMesh
from .diagrams import PowerDiagram as PowerDiagram
from .diagrams import power_diagram as power_diagram
from .diagrams.facets import Facets as Facets
from .domains import Box as Box
from .domains import Domain as Domain
from .domains import Grid as Grid
from .domains import Solid as Solid
from .domains import Surface as Surface
from .domains import Torus as Torus
from .domains.region import Region as Region
from .errors import ConvergenceError as ConvergenceError
from .errors import NoSolutionError as NoSolutionError
from .errors import TooLargeError as TooLargeError
from .monitoring import Iteration as Iteration
from .quantization import Quantization as Quantization
from .quantization import quantize as quantize
from .remeshing import Remeshing as Remeshing
from .remeshing import remesh as remesh
from .semidiscrete import Transport as Transport
from .semidiscrete import transport as transport

__version__: str
