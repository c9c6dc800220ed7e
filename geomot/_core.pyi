"""The C++ kernels. They release the GIL, and give the same bytes for any number of workers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Ints: TypeAlias = NDArray[np.integer[Any]]

def kd_order(points: _Floats, workers: int, /) -> NDArray[np.int32]:
    """Return the permutation in which aligned runs of 8, 16, 32, ... points are k-d tree nodes."""

def first_equal(points: _Floats, /) -> NDArray[np.int32]:
    """Return, for each row, the first row that equals it."""

def first_equal_set(rows: _Ints, /) -> NDArray[np.int32]:
    """Return, for each row of vertex numbers, the first row with the same ones in any order."""

def component_labels(count: int, first: _Ints, second: _Ints, /) -> NDArray[np.int32]:
    """Return the lowest node in each node's component, for edges ``(first[k], second[k])``."""

def put_rows(table: _Floats, rows: _Ints, values: _Floats, /) -> None:
    """Do ``table[rows] = values``."""

def solve_laplacian(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    leaks: _Floats,
    rhs: _Floats,
    bounds: _Floats,
    max_iterations: int,
    workers: int,
    /,
) -> tuple[_Floats, int, float]:
    """Return the solution, the steps taken, and the largest ratio of a residual to its bound."""

class Factors:
    """L D Lᵀ of a matrix with the entries ``(first[k], second[k])`` of one triangle."""

    def __init__(self, first: _Ints, second: _Ints, ranks: _Ints, limit: int, /) -> None:
        """Analyse the elimination in the order of `ranks`, but stop if L outgrows `limit`."""
    def __len__(self) -> int: ...
    def factor(self, values: _Floats, workers: int, /) -> None: ...
    def solve(self, rhs: _Floats, /) -> _Floats: ...

class CellIntegrals:
    masses: _Floats
    centroids: _Floats  # Flat. It and `costs` are empty unless moments were asked for.
    costs: _Floats

class DensityIntegrals:
    cells: CellIntegrals
    volumes: _Floats  # Empty if the domain fills its frame.
    rim_masses: _Floats  # Empty unless balls cap the cells.

class Diagram:
    """Stands for Diagram2 and Diagram3."""

    integrals: CellIntegrals
    def contacts(
        self, density: DensityIntegrals | None, /
    ) -> tuple[_Ints, _Ints, _Floats, _Floats]:
        """Return the two cells, the shift, size and distance of each contact."""

    def conductances(
        self, density: DensityIntegrals | None, scale: float, workers: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]]:
        """Return the compressed rows of minus the Hessian's off-diagonal part, times `scale`."""

    def exact_conductances(
        self, density: DensityIntegrals | None, scale: float, workers: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], _Floats]:
        """As `conductances`, in double precision, and zero where a facet is only rounding."""

    def outlines(self, origin: _Floats, /) -> tuple[_Floats, _Ints, _Ints]:
        """Return the corners, sizes and cells of polygons: cells in 2D, and faces in 3D."""

    def outline_copies(
        self, cells: _Ints, shifts: _Floats, walls: _Floats, origin: _Floats, /
    ) -> tuple[_Floats, _Ints, _Ints]:
        """As `outlines`, for moved cells within rows of (normal, offset). Labels count copies."""
    def outline_pieces(
        self, triangles: _Floats, cells: _Ints, origin: _Floats, /
    ) -> tuple[_Floats, _Ints, _Ints]:
        """As `outlines`, for the part of each triangle in the cell that goes with it."""

    def label_rows(
        self, starts: _Floats, step: _Floats, length: int, names: _Ints, workers: int, /
    ) -> NDArray[np.int32]:
        """Return the name of the cell at each of `length` points from each start."""

class Frame2:
    def __init__(
        self,
        lower: _Floats,
        upper: _Floats,
        periods: _Floats,
        duals: _Floats,
        reach: _Ints,
        half_widths: _Floats,
        volume: float,
        /,
    ) -> None: ...
    def tessellate(
        self,
        sites: _Floats,
        levels: _Floats,
        guess: Diagram | None,
        floors: _Floats | None,
        moments: bool,
        workers: int,
        /,
    ) -> Diagram | None:
        """Return the cells of distinct, wrapped sites, or None if one is not above its floor."""

    def locate(
        self, sites: _Floats, levels: _Floats, x: _Floats, workers: int, /
    ) -> tuple[_Ints, _Ints]:
        """Return the site of least power at each point, and the periods that it is shifted by."""

class Frame3(Frame2): ...

class Integrator:
    """Stands for what the classes below share."""

    def integrate(
        self, diagram: Diagram, squared_radii: _Floats | None, moments: bool, workers: int, /
    ) -> DensityIntegrals: ...

class Uniform2(Integrator): ...
class Uniform3(Integrator): ...

class Grid2(Integrator):
    def __init__(self, values: _Floats, lower: _Floats, upper: _Floats, /) -> None: ...

class Grid3(Grid2): ...

class Enclosure2(Integrator):
    """Oriented walls, with what "inside" and the density drop by across each."""

    def __init__(self, corners: _Floats, jumps: _Floats, workers: int, /) -> None: ...
    def values_at(self, points: _Floats, workers: int, /) -> _Floats:
        """Return "inside" and the density at each point."""

class Enclosure3(Enclosure2): ...

class Elements2(Integrator):
    """Positive simplices, with the density at their corners."""

    def __init__(self, corners: _Floats, densities: _Floats, workers: int, /) -> None: ...

class Elements3(Elements2): ...

class Triangles:
    """A surface in space, with the density at the corners."""

    def __init__(self, corners: _Floats, densities: _Floats, workers: int, /) -> None: ...
    def closest(self, points: _Floats, needs_mass: bool, workers: int, /) -> tuple[_Floats, _Ints]:
        """Return the nearest point of the triangles, or of those with some density, and its row."""

    def pierced_by(self, segments: _Floats, workers: int, /) -> _Ints:
        """Return 1 for each row of two ends that passes through a triangle, and else 0."""
    def self_intersections(self, tolerance: float, workers: int, /) -> tuple[_Ints, _Floats]:
        """Return pairs of rows, shape (k, 2), and a point where each pair meets, shape (k, 3).

        The points of a pair are consecutive, and their convex hull is its intersection. Pairs that
        meet only in a shared corner or edge are left out.
        """
    def restrict(
        self, frame: Frame2, sites: _Floats, levels: _Floats, list_overlaps: bool, workers: int, /
    ) -> tuple[Diagram, DensityIntegrals, _Ints]:
        """Return the cells on it and, if asked, a triangle and a site for each piece."""

class Remesher:
    """A mesh on a source surface. Its passes are described in cpp_ext/remeshing/passes.hpp."""

    def __init__(
        self,
        points: _Floats,
        sizes: _Floats,
        faces: _Ints,
        across: _Ints,
        patches: _Ints,
        workers: int,
        /,
    ) -> None: ...
    def add_features(
        self,
        vertices: _Ints,
        faces: _Ints,
        sizes: _Floats,
        starts: NDArray[np.bool_],
        corners: _Ints,
        /,
    ) -> None:
        """Set the curves, as points one after the other, and the vertices that never move."""

    def __len__(self) -> int: ...
    def arrays(self) -> tuple[_Floats, _Ints, _Ints, _Ints]:
        """Return vertices, faces, the source face of each vertex, and whether it is free."""

    def compact(self) -> None: ...
    def refine(self, vertices: _Ints, factor: float, /) -> None:
        """Multiply the lengths at some vertices, and at those that are made beside them."""
    def set_lengths(self, scale: float, slope: float, /) -> float: ...
    def split(self, ratio: float, budget: int, cosine: float, /) -> int: ...
    def collapse(self, ratio: float, longest: float, budget: int, cosine: float, /) -> int: ...
    def flip(self, by_valence: bool, /) -> int: ...
    def relax(self, relaxation: float, /) -> float: ...
    def polish(self, angle: float, /) -> int: ...
