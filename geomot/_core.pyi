"""The C++ kernels. They release the GIL, and give the same bytes for any number of workers.

Shapes are written with ``n`` sites, ``m`` queries and ``d`` = 2 or 3 dimensions. Arrays are
converted to the type that a kernel needs, and most results are read-only. The kernels check only
sizes and indices: values must be finite unless an infinity is described.

A site's *anchor* is the nearest point of the frame, and its *potential* is its weight less its
squared distance from that anchor. A potential of ``-inf`` leaves the site out. Sites may be in any
order, but the kernels are fast only for `kd_order`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Ints: TypeAlias = NDArray[np.integer[Any]]
_Polygons: TypeAlias = tuple[_Floats, _Ints, _Ints]

_Result = TypeVar("_Result")

def call_with_check(work: Callable[[], _Result], check: Callable[[], None], /) -> _Result:
    """Call `work`. Its kernels call `check` when they look for Ctrl-C, and stop if it raises."""

def kd_order(points: _Floats, workers: int, /) -> NDArray[np.int32]:
    """Return the permutation (n,) that puts `points` (n, d) in k-d tree order.

    Aligned runs of 8, 16, 32, ... points are then the nodes of the tree.
    """

def first_equal(points: _Floats, /) -> NDArray[np.int32]:
    """Return, for each row of `points` (n, k), the number of the first equal row, shape (n,)."""

def first_equal_set(rows: _Ints, /) -> NDArray[np.int32]:
    """As `first_equal`, for `rows` (n, k) of vertex numbers that are equal in any order."""

def component_labels(count: int, first: _Ints, second: _Ints, /) -> NDArray[np.int32]:
    """Return the lowest node of each node's connected component, shape (count,).

    `first` and `second`, of shape (edges,), are the two ends of each edge.
    """

def soft_transform(
    frame: Frame2,
    points: _Floats,
    powers: _Floats,
    softnesses: _Floats,
    starts: _Ints,
    neighbours: _Ints,
    level: float,
    sites: _Floats,
    seeds: _Ints,
    workers: int,
    /,
) -> _Floats:
    """Return, for `sites` (n, d), a soft minimum of the potentials that tie for some samples.

    The samples have `points` (k, d), `powers` (k,) and positive `softnesses` (k,). They are
    searched along a graph in compressed rows, `starts` and `neighbours`, from `seeds` (n,). With
    the ties t, the result w solves ``sum(max(0, 1 + (w - t) / softnesses)**2) = level``.
    """

def put_rows(table: _Floats, rows: _Ints, values: _Floats, /) -> None:
    """Do ``table[rows] = values``, for a C-contiguous (n, ...), and shapes (k,) and (k, ...)."""

def min_cost_flow(
    supply: _Ints,
    tails: _Ints,
    heads: _Ints,
    costs: _Floats,
    basis: _Ints,
    potentials: _Floats | None,
    workers: int,
    /,
) -> tuple[NDArray[np.int32], NDArray[np.int64], _Floats, NDArray[np.int64]]:
    """Run the network simplex. `_linalg.network_simplex` describes the arguments and the result."""

def contract_network(
    count: int, tails: _Ints, heads: _Ints, costs: _Floats, /
) -> tuple[_Ints, _Ints, _Ints, tuple[_Ints, _Ints, _Floats]]:
    """Merge `count` nodes into groups of two or more, along arcs of cost zero or more.

    Returns each node's group, the arcs that span the groups, the arc that stands for each coarse
    one, and the tails, heads and costs of those.
    """

def cheapest_pairs(costs: _Floats, f: _Floats, g: _Floats, workers: int, /) -> tuple[_Ints, _Ints]:
    """Find pairs of low ``costs[i, j] - f[i] - g[j]``, with the least in each row and each column.

    Returns a few columns for each row, shape (n, k), and a few rows for each column, shape (k, m).
    """

class Multigrid:
    """Keeps its coarse levels from one solve to the next, while the matrices stay close."""

    def solve(
        self,
        starts: NDArray[np.int64],
        columns: NDArray[np.int32],
        values: NDArray[np.float32],
        shifts: _Floats,
        rhs: _Floats,
        bounds: _Floats,
        max_iterations: int,
        workers: int,
        /,
    ) -> tuple[_Floats, int, float]:
        """Solve ``(Laplacian + diag(shifts)) @ x = rhs`` by conjugate gradients and multigrid.

        Parameters
        ----------
        starts : (n + 1,)
        columns, values : (entries,)
            The compressed rows of the edge weights, which are symmetric and not negative.
        shifts : (n,)
            Added to the diagonal. On a component where all are zero, `rhs` must sum to zero.
        rhs : (n,)
        bounds : (n,)
            The absolute residual that each row may keep. They are positive.

        Returns
        -------
        x : (n,)
        iterations : int
        excess : float
            The largest ratio of a residual to its bound. It is at most 1 on success.
        """

class Factors:
    """The multifrontal L D Lᵀ of a positive definite or quasi-definite matrix of order n."""

    def __init__(self, first: _Ints, second: _Ints, ranks: _Ints, limit: int, /) -> None:
        """Do the symbolic analysis.

        Parameters
        ----------
        first, second : (entries,)
            The row and column of each entry of one triangle, with the diagonal. Repeats add up.
        ranks : (n,)
            The position of each unknown in the order of elimination.
        limit : int
            The analysis stops once L has more entries. Only `len` is then valid.
        """

    def __len__(self) -> int:
        """Return the number of entries of L."""

    def fresh(self) -> Factors:
        """Return factors with no values yet, which share this symbolic analysis."""

    def factor(self, values: _Floats, workers: int, /) -> None:
        """Factor the matrix whose entries have these `values` (entries,)."""

    def solve(self, rhs: _Floats, /) -> _Floats:
        """Return the solution (n,) for `rhs` (n,)."""

class CellIntegrals:
    """Integrals over each cell. The last two are empty unless moments were asked for."""

    masses: _Floats  # (n,)
    centroids: _Floats  # (n * d,), by rows. NaN for a cell without mass.
    costs: _Floats  # (n,), the integral of the density times the squared distance to the site.

class DensityIntegrals:
    """The integrals of a density over the cells and facets of one diagram."""

    cells: CellIntegrals
    volumes: _Floats  # (n,), within the domain and ball. Empty if they are the diagram's own.
    rim_masses: _Floats  # (n,), the density's integral over each sphere. Empty without balls.

class Diagram:
    """A power diagram. It stands for Diagram2 and Diagram3.

    Where a method takes a `density`, that is of this diagram, and None means 1 all over the frame.
    """

    integrals: CellIntegrals  # At unit density, so its masses are volumes.
    def contacts(
        self, density: DensityIntegrals | None, /
    ) -> tuple[_Ints, _Ints, _Floats, _Floats]:
        """List once each of the k facets that both cells have, and that is larger than rounding.

        Returns
        -------
        cells : (k, 2)
            The lower number comes first.
        shifts : (k, d)
            The periods by which the second cell is moved to meet the first.
        sizes : (k,)
            The length or area within the domain. It is zero if only one cell's ball reaches it.
        distances : (k,)
            Between the two sites, after that move.
        """

    def conductances(
        self, density: DensityIntegrals | None, scale: float, workers: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]]:
        """Return the edge weights of the Laplacian that is the masses' derivative by the weights.

        Returns
        -------
        starts : (n + 1,)
        columns, values : (entries,)
            Compressed rows, with an entry for each facet of each cell: `scale` times its mass, over
            twice the distance between its sites. A periodic frame can repeat a column.
        """

    def realignment(
        self,
        density: DensityIntegrals | None,
        sites: _Floats,
        potentials: _Floats,
        scale: float,
        workers: int,
        /,
    ) -> tuple[NDArray[np.float32], _Floats]:
        """Return the values of `conductances` if the sites move, and the mass that each cell loses.

        Both are to first order, and times `scale`. The diagram must have its moments.
        """

    def exact_conductances(
        self, density: DensityIntegrals | None, scale: float, workers: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], _Floats]:
        """As `conductances`, in double precision, and zero for a facet that `contacts` omits."""

    def outlines(self, origin: _Floats, /) -> _Polygons:
        """Return k polygons: the cells in 2D, and their faces in 3D.

        Returns
        -------
        corners : (sizes.sum(), d)
            Of one polygon after another, relative to `origin` (d,), anticlockwise from outside.
        sizes : (k,)
            The number of corners of each.
        cells : (k,)
            The cell that each belongs to.
        """

    def outline_copies(
        self, cells: _Ints, shifts: _Floats, walls: _Floats, origin: _Floats, /
    ) -> _Polygons:
        """As `outlines`, for the nonempty `cells` (m,), moved by `shifts` (m, d) and then clipped.

        A row ``(normal, offset)`` of `walls` (w, d + 1) keeps ``normal @ (x - origin) <= offset``.
        Polygons are labelled by their position in `cells`.
        """

    def outline_capped(
        self,
        cells: _Ints,
        shifts: _Floats,
        radii: _Floats,
        ball_vertices: _Floats,
        ball_faces: _Ints,
        walls: _Floats,
        origin: _Floats,
        /,
    ) -> tuple[_Floats, NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
        """As `outline_copies`, within a convex mesh of the unit ball that `radii` (m,) scale.

        The walls must include the frame's. Returns vertices, and the corners, sizes and cells of
        polygons. Only Diagram3 has it.
        """

    def outline_pieces(self, triangles: _Floats, cells: _Ints, origin: _Floats, /) -> _Polygons:
        """As `outlines`, for the part of each of `triangles` (m, 3, 3) in its one of `cells` (m,).

        Only Diagram3 has it.
        """

    def label_rows(
        self,
        starts: _Floats,
        step: _Floats,
        length: int,
        stride: int,
        names: _Ints,
        workers: int,
        /,
    ) -> NDArray[np.int32]:
        """Return the name of the cell at ``starts[r] + k * step``, shape (m * length,).

        The names are in the C order of an array of shape (m / stride, length, stride).
        `starts` is (m, d), `step` (d,) and `names` (n,). All the points must be in the frame.
        """

class Frame2:
    """The box or flat torus that the cells tile."""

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
    ) -> None:
        """Describe the frame.

        Parameters
        ----------
        lower, upper : (d,)
            The walls, which are infinite along periodic axes.
        periods : (d, d)
            The lattice basis by rows, with a row of zeros for an axis that has walls.
        duals : (d, d)
            The dual basis: ``duals[k] @ x`` counts the periods along axis ``k`` in ``x``.
        reach : (d,)
            How many periods away a neighbour can be, up to 3. It is 0 for an axis that has walls.
        half_widths : (d,)
            More than any cell extends from its site, or infinity for an axis that has walls.
        """

    def tessellate(
        self,
        sites: _Floats,
        potentials: _Floats,
        guess: Diagram | None,
        floors: _Floats | None,
        moments: bool,
        workers: int,
        /,
    ) -> Diagram | None:
        """Return the power diagram, or None as soon as a cell's volume is not above its floor.

        Parameters
        ----------
        sites : (n, d)
            Distinct, and wrapped into the frame along periodic axes.
        potentials : (n,)
        guess : Diagram or None
            Of the same sites at other places or weights. Its neighbours are tried first.
        floors : (n,) or None
        moments : bool
            Whether to integrate centroids and costs too.
        """

    def locate(
        self, sites: _Floats, potentials: _Floats, x: _Floats, workers: int, /
    ) -> tuple[_Ints, _Ints]:
        """Find the site of least power at each of the wrapped points `x` (m, d).

        `sites` and `potentials` are as in `tessellate`.

        Returns
        -------
        cells : (m,)
        shifts : (m, d)
            The periods by which that site is moved.
        """

    def least_powers(
        self, sites: _Floats, weights: _Floats, x: _Floats, count: int, workers: int, /
    ) -> _Ints:
        """Return the `count` sites of least power at each of `x`, the best first, as (m, count).

        The frame holds the sites, and is not periodic. Unlike `locate`, it compares rounded powers.
        """

class Frame3(Frame2): ...

class Integrator:
    """A density. It stands for what the classes below share."""

    def integrate(
        self, diagram: Diagram, squared_radii: _Floats | None, moments: bool, workers: int, /
    ) -> DensityIntegrals:
        """Integrate over the cells, each within a ball about its site if `squared_radii` (n,)."""

class Uniform2(Integrator):
    """Density 1 all over the frame, for cells that balls cap."""

class Uniform3(Integrator): ...

class Grid2(Integrator):
    """A density that is constant on each pixel or voxel. Grid3 cannot take `squared_radii`."""

    def __init__(self, values: _Floats, lower: _Floats, upper: _Floats, /) -> None:
        """Spread `values` (nx, ny) or (nx, ny, nz) between the corners `lower` and `upper` (d,)."""

class Grid3(Grid2): ...

class Enclosure2(Integrator):
    """A piecewise constant density, given by its jumps across closed, oriented boundaries."""

    def __init__(self, corners: _Floats, jumps: _Floats, workers: int, /) -> None:
        """Take k segments or triangles.

        Parameters
        ----------
        corners : (k, d, d)
            Anticlockwise round the inside in 2D, and as seen from outside in 3D.
        jumps : (k, 2)
            What the domain's indicator function and its density drop by, going out across each.
        """

    def values_at(self, points: _Floats, workers: int, /) -> _Floats:
        """Return the indicator and the density at `points` (m, d), shape (m, 2)."""

class Enclosure3(Enclosure2): ...

def poisson_points(enclosure: Enclosure2, intensity: float, seed: int, /) -> _Floats:
    """Return a Poisson process of the inside, with `intensity` points in a unit of volume."""

def run_starts(
    enclosure: Enclosure2, starts: _Floats, axis: int, step: float, length: int, /
) -> NDArray[np.int64]:
    """Return ``r * length + k``, ascending, for each point that starts a run with no wall near it.

    Point `k` of row `r` is ``k * step`` along the axis from ``starts[r]``.
    """

class Elements2(Integrator):
    """A density that is linear on each triangle or tetrahedron."""

    def __init__(self, corners: _Floats, densities: _Floats, workers: int, /) -> None:
        """Take `corners` (k, d + 1, d) of positive orientation, and `densities` (k, d + 1)."""

class Elements3(Elements2): ...

class Triangles:
    """A surface in space, with a density that is linear on each triangle."""

    def __init__(self, corners: _Floats, densities: _Floats, workers: int, /) -> None:
        """Take `corners` (k, 3, 3), and the `densities` (k, 3) there."""

    def closest(self, points: _Floats, needs_mass: bool, workers: int, /) -> tuple[_Floats, _Ints]:
        """Return the nearest point (m, 3) to each of `points` (m, 3), and its triangle (m,).

        With `needs_mass`, triangles of zero density are left out.
        """

    def pierced_by(self, segments: _Floats, workers: int, /) -> _Ints:
        """Return whether each of `segments` (m, 6) passes through a triangle: 1 or 0, shape (m,).

        A row has the two ends. To touch a triangle, or to lie in its plane, does not count.
        """

    def self_intersections(
        self, tolerance: float, limit: int, workers: int, /
    ) -> tuple[_Ints, _Floats]:
        """Return pairs of triangles (p, 2), and a point (p, 3) where each is within `tolerance`.

        A pair repeats in consecutive rows, and the convex hull of its points is its intersection.
        The list is cut short somewhere past `limit` rows.
        Pairs that meet only in a shared corner or edge are left out.
        """

    def restrict(
        self,
        frame: Frame2,
        sites: _Floats,
        potentials: _Floats,
        floors: _Floats | None,
        moments: bool,
        list_overlaps: bool,
        workers: int,
        /,
    ) -> tuple[Diagram, DensityIntegrals, _Ints] | None:
        """Restrict the power diagram of `sites` (n, 3) and `potentials` (n,) to the surface.

        It returns None if some cell's mass is not above its entry of `floors` (n,).

        Returns
        -------
        diagram : Diagram
            Its volumes are areas, and its facets are the borders between cells.
        density : DensityIntegrals
        overlaps : (p, 2)
            A triangle and a site for each piece, with repeats. Empty unless `list_overlaps`.
        """

HAUSDORFF_GAP: float

class IndexedSurface:
    """A triangle mesh that does not change, set up for walks and searches."""

    def __init__(self, points: _Floats, faces: _Ints, twins: _Ints, workers: int, /) -> None:
        """Take `points` (v, 3), `faces` (f, 3) and the `twins` (3 f,) of half-edges, or -1."""

    def flat_widths(
        self, halfedges: _Ints, angles: _Floats, reaches: _Floats, workers: int, /
    ) -> _Floats:
        """Return how far a geodesic runs from each half-edge before it turns by its angle.

        All four arrays have shape (k,), and no width is over its reach.
        """

    def turns_within(self, halfedges: _Ints, reaches: _Floats, workers: int, /) -> _Floats:
        """Return the angle by which each such geodesic turns, positive if the surface is convex."""

    def points_beyond(
        self, other: IndexedSurface, distance: float, workers: int, /
    ) -> tuple[_Floats, _Ints]:
        """Return pairs of points (k, 6) that are over `distance` apart, and their faces (k, 2).

        The first is on this mesh, and the second is the nearest on `other`. The faces that are
        not listed lie within `HAUSDORFF_GAP` times the distance.
        """

    def distance_to(self, other: IndexedSurface, resolution: float, workers: int, /) -> float:
        """Return the one-sided Hausdorff distance, within a factor of `HAUSDORFF_GAP`."""

    def new_crossings(self, source: IndexedSurface, reach: float, workers: int, /) -> _Ints:
        """Return the faces that meet another, unless `source` does so within `reach` sides."""

class Guard:
    """What an edit has to respect, as in cpp_ext/remeshing/editor.hpp."""

    def __init__(self, *, cosine: float = ..., slack: float = ...) -> None: ...

class Sizing:
    """The common length, error and limit, as in cpp_ext/remeshing/passes.hpp."""

    def __init__(
        self,
        *,
        length: float,
        error: float,
        limit: float,
        max_error: float,
        max_limit: float,
        shortest: float,
        slope: float,
    ) -> None: ...

class Slivers:
    """The faces that are worth shorter edges, as in cpp_ext/remeshing/passes.hpp."""

    def __init__(
        self, *, angle: float, shortest: float, angle_in_strip: float, shortest_in_strip: float
    ) -> None: ...

class Remesher:
    """A mesh on a source surface, edited in the manner of Botsch and Kobbelt (2004).

    The methods from `measure_curvatures` on are described in cpp_ext/remeshing/passes.hpp.
    """

    def __init__(
        self, source: IndexedSurface, twins: _Ints, patches: _Ints, sizes: _Floats, workers: int, /
    ) -> None:
        """Start from the source itself.

        Parameters
        ----------
        twins : (3 f,)
            As the source's, but -1 at a feature edge too.
        patches : (f,)
            A label for each region that feature edges enclose, or -1 for a face that is frozen.
        sizes : (v,)
            The edge length wanted at each vertex, up to a common factor.
        """

    def add_features(
        self, vertices: _Ints, faces: _Ints, starts: NDArray[np.bool_], corners: _Ints, /
    ) -> None:
        """Add the curves, as in `remeshing.curves.Curves`, and the vertices that never move."""

    def add_samples(self, points: _Floats, source_faces: _Ints, faces: _Ints, /) -> None:
        """Watch the distance from `points` (k, 3) on `source_faces` (k,) to the mesh's `faces`."""

    def __len__(self) -> int: ...
    def points(self) -> _Floats:
        """Return the vertices (n, 3)."""

    def arrays(self) -> tuple[_Floats, _Ints]:
        """Compact the mesh, and return its vertices (n, 3) and faces (m, 3) in their new order."""

    def sources(self) -> tuple[_Ints, _Ints]:
        """Return two tables, after `arrays`.

        The first (n, 3) has the source face under each vertex, its source vertex or -1, and
        whether it is off all features. The second (m, 4) has the source faces under each face's
        corners and centroid.
        """

    def crowd(self, vertices: _Ints, factor: float, length: float, /) -> None:
        """Divide these vertices' lengths by `factor` for good. `length` is that of the `Sizing`."""

    def tighten(self, vertices: _Ints, factor: float, /) -> None:
        """Divide these vertices' errors and limits by `factor` for good."""

    def compact(self) -> None:
        """Drop what is gone, and number the rest anew."""

    def measure_curvatures(self, trust: float, most: float, /) -> float: ...
    def error_quantile(self, share: float, /) -> float: ...
    def set_lengths(self, sizing: Sizing, /) -> float: ...
    def crowd_slivers(self, slivers: Slivers, length: float, /) -> int: ...
    def split_edges(self, ratio: float, budget: int, guard: Guard, /) -> int: ...
    def collapse_edges(self, ratio: float, longest: float, budget: int, guard: Guard, /) -> int: ...
    def bisect_edges(self, ratio: float, length: float, guard: Guard, /) -> int: ...
    def collapse_slivers(self, angle: float, guard: Guard, /) -> int: ...
    def flip_to_delaunay(self) -> int: ...
    def even_valences(self) -> int: ...
    def relax_vertices(self, relaxation: float, /) -> float: ...
    def polish_vertices(self, angle: float, guard: Guard, /) -> int: ...
    def approach_source(self, angle: float, may_split: bool, /) -> int: ...
    def split_faces(self, faces: _Ints, /) -> int: ...
    def untangle_faces(
        self, before: IndexedSurface, faces: _Ints, angle: float, guard: Guard, /
    ) -> _Ints: ...

class SurfaceGeodesics:
    """Exact geodesic distances on triangles that are scaled to a size of about 1."""

    def __init__(
        self, points: _Floats, faces: _Ints, edges: _Ints, is_singular: NDArray[np.bool_], /
    ) -> None:
        """Lay out each face.

        Parameters
        ----------
        points : (n, 3)
        faces : (m, 3)
        edges : (3 * m,)
            For each half-edge, the first on the same edge.
        is_singular : (n,)
            The vertices whose faces do not form one disc.
        """

    def transform(self, offsets: _Floats, guard: Callable[[int], None], /) -> tuple[_Floats, _Ints]:
        """Return each vertex's least sum of an offset and the distance from it, and that seed.

        A vertex with an infinite offset (n,) is no seed, and one out of reach gets infinity and -1.
        `guard` is told a number of windows before room is made for them, and may raise.
        """

class SolidGeodesics:
    """Short paths through tetrahedra that are scaled to a size of about 1."""

    def __init__(
        self,
        nodes: _Floats,
        corners: _Ints,
        neighbours: _Ints,
        incidences: _Ints,
        links: _Ints,
        apart: _Floats,
        order: _Ints,
        /,
    ) -> None:
        """Index the cells and nodes.

        Parameters
        ----------
        nodes : (k, 3)
            The vertices, and then the Steiner points.
        corners : (m, 4)
        neighbours : (4 * m,)
            The cell across the face opposite each corner, or -1.
        incidences : (i, 2)
            Each node with each cell that it lies on.
        links : (j, 2)
            Each node with each that is next to it on a reflex edge.
        apart : (k, 3)
            The nodes, with the components of the solid moved far from each other.
        order : (k,)
            A k-d tree order of `apart`.
        """

    def transform(self, offsets: _Floats, /) -> tuple[_Floats, _Ints]:
        """As `SurfaceGeodesics.transform`, for all nodes. Paths may be longer than the shortest."""

def locate_in_tetrahedra(
    points: _Floats, corners: _Ints, queries: _Floats, workers: int, /
) -> _Ints:
    """Return a cell that holds each query (k, 3), or -1. The cells (m, 4) are in k-d tree order."""

class OpenGrid:
    """Kernels for flows on 1 to 3 axes of pixels without a mask.

    A `state` is (d, 2**d, *shape), and `fluxes` are (d, 2, *shape), by axis and side. Arrays that
    are written to must be C-contiguous and of the right type.
    """

    def __init__(
        self, shape: tuple[int, ...], steps: _Floats, periodic: NDArray[np.bool_], /
    ) -> None: ...
    def step(
        self,
        potential: _Floats,
        excess: NDArray[np.float32],
        state: NDArray[np.float32],
        fluxes: NDArray[np.float32],
        imbalance: NDArray[np.float32],
        penalty: float,
        flux_scale: float,
        previous_relaxation: float,
        relaxation: float,
        workers: int,
    ) -> None:
        """Complete a Douglas-Rachford step on `state`, and start the next.

        This writes `fluxes`, and the `imbalance` whose Poisson solution corrects `potential`.
        `flux_scale` is the previous penalty over this one.
        """

    def measure(
        self, potential: _Floats, state: NDArray[np.float32], fluxes: _Floats, workers: int
    ) -> float:
        """Write the `fluxes` of a state, over the penalty, and return the sum of their lengths."""

    def steepest(self, potential: _Floats, workers: int) -> float:
        """Return the length of the largest gradient on any element."""

    def trace(
        self,
        excess: _Floats,
        blocks: OpenGrid,
        block_of: _Ints,
        block_flow: _Floats,
        exchange: bool,
    ) -> tuple[_Ints, _Ints, _Floats, _Floats]:
        """Return the sources, sinks, amounts and lengths of a plan that follows a flow.

        The flow is between `blocks` of pixels. `exchange` adds a local search.
        """

def solve_tridiagonal(
    values: NDArray[Any], inverse_pivots: NDArray[Any], scale: float, workers: int
) -> None:
    """Overwrite `values` with `scale` times the solutions of systems along their first axis.

    The systems have -1 beside the diagonal. Both arrays are float32, or both float64.
    """

def lowest_cones2(
    points: _Floats, apexes: _Floats, heights: _Floats, shifts: _Floats, workers: int, /
) -> tuple[_Floats, NDArray[np.int32]]:
    """Return the least ``height + |point + shift - apex|`` at each point (m, 2), and its cone.

    `apexes` (n, 2) should be in k-d tree order. `shifts` (k, 2) include zero.
    """

def lowest_cones3(
    points: _Floats, apexes: _Floats, heights: _Floats, shifts: _Floats, workers: int, /
) -> tuple[_Floats, NDArray[np.int32]]:
    """As `lowest_cones2`, with three coordinates."""

class Lattice:
    """The pixels of a grid of three axes, and then the reflex corners of its mask, as nodes.

    Offsets have three coordinates, which count half pixels.
    """

    def __init__(
        self, mask: NDArray[np.bool_], steps: _Floats, periodic: list[bool], /
    ) -> None: ...
    def __len__(self) -> int: ...
    def taut_saving(self, tails: _Ints, heads: _Ints, offsets: _Ints, amounts: _Floats, /) -> float:
        """Return the cost saved by pulling taut the paths of a flow on a forest of arcs."""

    def follow(self, offset: list[int], /) -> NDArray[np.int32]:
        """Return the node that each node sees at this offset, or -1."""

    def price(
        self,
        stencil: _Ints,
        strides: _Ints,
        potential: _Floats,
        previous: _Floats,
        least_slope: float,
        workers: int,
        /,
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], float]:
        """Return the ends (k, 2) and offsets (k, 3) of arcs to add, and the steepest slope or 1.

        They are violated, or pass `least_slope` as they did not under `previous`. An empty
        `stencil` stands for all directions on a plane. A centre's offsets are multiplied by its
        stride, and a node whose stride is 0 has no arcs.
        """

    def rasterise(self, tails: _Ints, offsets: _Ints, amounts: _Floats, /) -> _Floats:
        """Return the mass that these arcs take from each pixel to the next, shape (pixels, 3)."""
