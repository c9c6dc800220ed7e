"""Slow, plain routes to what geomot computes, and small helpers for tests."""

import itertools

import numpy as np
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection

import geomot as gm
from geomot._base.arrays import component_labels


def unit_box(dim, periodic=False):
    return gm.Box([0] * dim, [1] * dim, periodic=periodic)


def row(*xs, dim=2):
    """Sites on a line along x, with the other coordinates at one half."""
    points = np.full((len(xs), dim), 0.5)
    points[:, 0] = xs
    return points


def lattice(side, dim):
    return (np.indices((side,) * dim).reshape(dim, -1).T + 0.5) / side


def box_planes(lower, upper):
    """Rows (normal, offset) with normal @ x + offset <= 0 inside."""
    eye = np.eye(len(lower))
    return np.r_[np.c_[-eye, lower], np.c_[eye, -np.asarray(upper, float)]]


def cell_planes(points, weights, i, periods=(), reach=1):
    """The bisectors of site i with every other site and image."""
    dim = points.shape[1]
    steps = list(itertools.product(range(-reach, reach + 1), repeat=len(periods)))
    shifts = np.array(steps) @ np.reshape(periods, (-1, dim))
    others = (points + shifts[:, None]).reshape(-1, dim)
    lifted = (others**2).sum(1) - np.tile(weights, len(shifts))
    planes = np.c_[2 * (others - points[i]), points[i] @ points[i] - weights[i] - lifted]
    return planes[planes[:, :-1].any(axis=1)]


def polytope(planes):
    """The corners of an intersection of half-spaces by Qhull, or None if it has no interior."""
    dim = planes.shape[1] - 1
    planes = planes / np.linalg.norm(planes[:, :-1], axis=1, keepdims=True)
    objective = np.r_[np.zeros(dim), -1]
    ball = linprog(
        objective, np.c_[planes[:, :-1], np.ones(len(planes))], -planes[:, -1], bounds=(None, None)
    ).x
    if ball[-1] < 1e-9:
        return None
    return HalfspaceIntersection(planes, ball[:-1]).intersections


def moments(corners, site, density=lambda x: np.ones(len(x))):
    """Mass, first moment and cost of a convex hull, by a rule of degree 3 on its simplices."""
    dim = len(site)
    if corners is None:
        return np.zeros(dim + 2)
    faces = corners[ConvexHull(corners).simplices]
    simplices = np.concatenate([faces, np.tile(corners.mean(axis=0), (len(faces), 1, 1))], axis=1)
    sizes = abs(np.linalg.det(simplices[:, 1:] - simplices[:, :1])) / (2 if dim == 2 else 6)
    rule = np.r_[np.full((1, dim + 1), 1 / (dim + 1)), (1 + 2 * np.eye(dim + 1)) / (dim + 3)]
    middle = -((dim + 1) ** 2) / (4 * (dim + 2))
    factors = np.r_[middle, np.full(dim + 1, (1 - middle) / (dim + 1))]
    x = (rule @ simplices).reshape(-1, dim)
    masses = np.outer(sizes, factors).ravel() * density(x)
    return masses @ np.c_[np.ones(len(x)), x, ((x - site) ** 2).sum(1)]


def box_cells(box, points, weights):
    """The moments of every cell in a box. On periodic axes the points must lie inside it."""
    sides = box.upper - box.lower
    walls = box_planes(box.lower - box.periodic * sides, box.upper + box.periodic * sides)
    periods = np.diag(sides)[box.periodic]
    return np.array(
        [
            moments(polytope(np.r_[walls, cell_planes(points, weights, i, periods)]), site)
            for i, site in enumerate(points)
        ]
    )


def cells_in_pieces(pieces, points, weights):
    """The moments of every cell over convex pieces, each given as (planes, density function)."""
    total = np.zeros((len(points), points.shape[1] + 2))
    for i, site in enumerate(points):
        bisectors = cell_planes(points, weights, i)
        for planes, density in pieces:
            total[i] += moments(polytope(np.r_[planes, bisectors]), site, density)
    return total


def assert_moments(cells, expected, atol=1e-11):
    first = np.nan_to_num(cells.centroids) * cells.masses[:, None]
    assert_allclose(np.c_[cells.masses, first, cells.costs], expected, atol=atol, rtol=1e-10)
    assert (np.isnan(cells.centroids).all(axis=1) == (cells.masses == 0)).all()


def assert_hessian(domain, points, weights, step=1e-7, rtol=1e-5, symmetric=True, **options):
    """Compare the Hessian with central differences of the masses, along a random direction."""
    direction = np.random.default_rng(1).standard_normal(len(points))
    ahead, behind = (
        gm.power_diagram(domain, points, weights + sign * step * direction, **options).masses
        for sign in (1, -1)
    )
    hessian = gm.power_diagram(domain, points, weights, **options).hessian()
    expected = (ahead - behind) / (2 * step)
    assert_allclose(hessian @ direction, expected, atol=rtol * abs(expected).max())
    assert not symmetric or abs(hessian - hessian.T).max() == 0


def assert_solves(domain, points, shares=None, tol=1e-6, fill=1.0, **options):
    """Solve, and confirm the masses from a new diagram of the weights."""
    result = gm.transport(domain, points, shares, tol=tol, fill=fill, **options)
    shares = np.ones(len(points)) if shares is None else np.asarray(shares, float)
    targets = fill * shares / shares.sum() * result.cells.domain.mass
    assert result.converged
    assert result.residual <= tol
    assert_allclose(result.cells.masses, targets, rtol=1.001 * tol)
    radii = np.sqrt(result.weights) if fill < 1 else None
    again = gm.power_diagram(domain, points, result.weights, max_radius=radii).masses
    owner = result.cells.owner
    assert_allclose(np.bincount(owner, again), np.bincount(owner, targets), rtol=10 * tol)
    return result


def simplex_piece(corners, densities):
    """A triangle or tetrahedron with a linear density, for `cells_in_pieces`."""
    barycentric = np.linalg.inv(np.c_[corners, np.ones(len(corners))])
    return -barycentric.T, lambda x: np.c_[x, np.ones(len(x))] @ barycentric @ densities


@st.composite
def degenerate(draw, nudges=(0.0,)):
    """A box, and points and weights on a coarse lattice, on which every kind of tie is common."""
    dim = draw(st.sampled_from([2, 3]))
    box = unit_box(dim, draw(st.lists(st.booleans(), min_size=dim, max_size=dim)))
    steps = draw(st.sampled_from([2, 3, 4, 6, 10]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 30))
    beyond = np.where(box.periodic, 0, 2)
    points = rng.integers(-beyond, steps + beyond, (count, dim)) / steps
    points += draw(st.sampled_from(nudges)) * rng.integers(0, 3, points.shape)
    weights = draw(st.booleans()) * rng.integers(0, 3, count) / steps**2
    return box, points, weights


def topology(mesh):
    """The Euler number, components, boundary loops, and the most faces on an edge, if over two."""
    edges, uses = np.unique(mesh.edges_sorted, axis=0, return_counts=True)
    count, rim = len(mesh.vertices), edges[uses == 1]
    loops = len(set(component_labels(count, *rim.T)[rim[:, 0]]))
    return mesh.euler_number, len(set(component_labels(count, *edges.T))), loops, max(uses.max(), 2)
