"""Problems on power diagrams. A `draw_` function makes the arrays that a `check_` one takes."""

import re

import numpy as np
import shapely
from numpy.testing import assert_allclose

import geomot as gm
from geomot.domains import density_of, frame_of
from stress import clipping
from stress.worlds import amounts, pick, world_with_points

WORKERS = 3


def _totals(world):
    """The volume and mass of the domain."""
    volume, mass, *_ = clipping.integrals(np.dstack([world.corners, world.densities]))
    is_stacked = isinstance(world.domain, gm.Region)
    return (shapely.union_all(shapely.polygons(world.corners)).area if is_stacked else volume), mass


def check_cells(rng, world, cells, scale, radii=None, n_checked=1):
    """Compare the totals, and some cells from a random one on, with the oracle's."""
    volume, mass = _totals(world)
    assert min(cells.volumes.min(), cells.masses.min(), cells.costs.min()) >= 0
    assert np.isfinite(np.c_[cells.costs, cells.centroids][cells.masses > 0]).all()
    if radii is None:
        assert_allclose([cells.volumes.sum(), cells.masses.sum()], [volume, mass], rtol=1e-8)
    count = len(np.unique(cells.owner))
    for row in np.roll(np.arange(count), -rng.integers(count))[:n_checked]:
        _check_cell(rng, world, cells, row, mass, scale, radii)


def _check_cell(rng, world, cells, row, mass, scale, radii):
    """A cell must lie between those of the oracle, with bisectors moved by rounding each way."""
    owners = np.unique(cells.owner)
    points, weights = cells.points[owners], cells.weights[owners]
    members = cells.owner == owners[row]
    found = cells.masses[members].sum()

    reach = abs(points).max() + abs(world.corners).max()
    turned = 4e-15 * reach * scale if len(world.periods) else 0
    squared_span = np.ptp(np.r_[points, world.corners[0]], axis=0).max() ** 2 + scale**2
    blur = 1e-10 if world.domain.rank < world.domain.dim else 1e-14
    slack = np.array([blur * reach, 1e-15 * abs(weights).max() + turned + 1e-15 * squared_span])
    error = 1e-9 * mass
    outer = clipping.pieces(world, points, weights, row, slack)
    _, most, first, cost = clipping.integrals(outer)
    if radii is None and abs(found - most) <= error:
        if found > 1e-4 * mass and members.sum() == 1:
            arm = cells.centroids[owners[row]] - points[row]
            assert_allclose(arm, first / most, atol=1e-4 * scale)
            assert_allclose(cells.costs[owners[row]], cost, rtol=1e-4, atol=1e-8 * mass * scale**2)
        return
    inner = clipping.pieces(world, points, weights, row, -slack)
    least = clipping.integrals(inner)[1]
    if radii is not None:
        radius = np.broadcast_to(radii, len(cells))[owners[row]]
        least = np.subtract(*clipping.mass_within(inner, radius, rng))
        most = min(most, np.add(*clipping.mass_within(outer, radius, rng)))
    assert least - error <= found <= most + error, (owners[row], least, found, most)


def draw_diagram(rng, count):
    world, points, scale = world_with_points(rng, count)
    weights = pick(rng, 0, 0, 1 / 16, 1 / 64, 1e-3 * rng.random(count)) * rng.integers(0, 3, count)
    radii = None
    if density_of(world.domain).allows_caps and rng.random() < 0.25:
        radii = scale * pick(rng, 0.25, 0.5, 0.5**0.5, 0.6 * rng.random(count))
    return {
        "world": world,
        "points": points,
        "scale": scale,
        "weights": scale**2 * weights,
        "radii": radii,
    }


def check_diagram(rng, world, points, scale, weights, radii=None, n_checked=1):
    cells = gm.power_diagram(world.domain, points, weights, max_radius=radii, workers=WORKERS)
    check_cells(rng, world, cells, scale, radii, n_checked)
    hessian = cells.hessian()
    assert np.isfinite(hessian.data).all()
    assert (hessian.diagonal() >= 0).all()
    assert (cells.adjacency.data > 0).all()
    return cells


def draw_geometry(rng, count):
    inputs = draw_diagram(rng, min(count, 300))
    whole = rng.random() < 0.5
    return dict(inputs, whole=whole, shape=rng.integers(1, 7, inputs["points"].shape[1]))


def check_geometry(rng, world, points, scale, weights, whole, shape, radii=None):
    """Exported cells have the sizes that were computed, and labels name the least power."""
    domain = world.domain
    cells = gm.power_diagram(domain, points, weights, max_radius=radii, workers=WORKERS)
    # A ball is exported as a polyhedron.
    close = {"atol": 1e-7 * scale**domain.rank, "rtol": 0}
    if radii is not None:
        close["atol"] += 0.01 * np.max(radii) ** domain.dim * 4 * 2
    mesh = cells.to_mesh(whole=whole)
    faces, polygons = mesh.triangles
    corners, rows = mesh.vertices[faces], mesh.cells[polygons]
    if domain.dim == 1:
        parts, rows = np.diff(mesh.vertices[mesh.corners, 0])[::2], mesh.cells
    elif domain.rank == 2:
        parts = clipping.sizes(corners)
    else:
        parts = np.linalg.det(corners - frame_of(domain).origin) / 6
    assert_allclose(np.bincount(rows, parts, len(cells)), cells.volumes, **close)
    if domain.dim == 2:
        shapes = cells.to_shapely(whole=whole)
        assert shapely.is_valid(shapes).all()
        assert_allclose(shapely.area(shapes), cells.volumes, **close)

    if domain.rank == domain.dim:
        shape = tuple(shape)
        labels = cells.rasterize(shape).ravel()
        x = density_of(domain).window.pixel_centres(shape)
    else:
        labels = cells.rasterize()
        x = world.arguments["vertices"][world.arguments["faces"]].mean(axis=1)
    powers = clipping.powers(world, cells.points, x) - cells.weights
    for found in (labels, cells.locate(x)):
        assert (
            radii is not None
            or density_of(domain).outline is not None
            or domain.rank < 3
            or found.min() >= 0
        )
        chosen = powers[np.arange(len(x)), found]
        slack = 1e-9 * scale**2 + 1e-13 * abs(powers).max()
        assert (chosen <= powers[:, cells.volumes > 0].min(axis=1, initial=np.inf) + slack)[
            found >= 0
        ].all()
    return cells


def _check_contest(world, points, message):
    first, second, face = map(int, re.findall(r"\[(\d+)\]", message))
    corners = world.arguments["vertices"][world.arguments["faces"][face]]
    between, sides = points[first] - points[second], np.diff(corners, axis=0)
    assert abs(sides @ between).max() < 1e-6 * np.linalg.norm(sides) * np.linalg.norm(between)


def draw_transport(rng, count):
    world, points, scale = world_with_points(rng, count)
    shares = amounts(rng, count)
    fill = pick(rng, 1, 1, 1, 1, 0.9, 0.3) if density_of(world.domain).allows_caps else 1
    if abs(points - world.corners[0, 0]).max() > 900 * frame_of(world.domain).diameter / 2:
        fill = 1
    init = scale**2 * rng.normal(0, 0.01, count) if rng.random() < 0.1 else None
    return {
        "world": world,
        "points": points,
        "scale": scale,
        "shares": shares,
        "fill": fill,
        "init": init,
    }


def check_transport(rng, world, points, scale, shares, fill, init=None, n_checked=1):
    """Return the plan, or the error if it names a face that two points do contest."""
    try:
        plan = gm.transport(world.domain, points, shares, fill=fill, init=init, workers=WORKERS)
    except gm.NoSolutionError as error:
        _check_contest(world, points, str(error))
        return error
    targets = fill * _totals(world)[1] * shares / shares.sum()
    assert_allclose(plan.cells.masses, targets, rtol=1.01e-6)
    if fill == 1 or shares.all():
        radii = np.sqrt(plan.weights) if fill < 1 else None
        check_cells(rng, world, plan.cells, scale, radii, n_checked)
    return plan


def draw_quantize(rng, count):
    world, points, scale = world_with_points(rng, count)
    equal_mass, inside = rng.random(2) < 0.4
    return {
        "world": world,
        "start": pick(rng, count, points),
        "scale": scale,
        "method": pick(rng, "lbfgs", "lloyd"),
        "equal_mass": equal_mass,
        "inside": inside,
    }


def check_quantize(rng, world, start, scale, n_checked=1, **options):
    result = gm.quantize(world.domain, start, max_iter=5, rng=rng, workers=WORKERS, **options)
    check_cells(rng, world, result.cells, scale, n_checked=n_checked)
    if options["equal_mass"]:
        count = len(start) if np.ndim(start) else start
        assert_allclose(result.cells.masses, world.domain.mass / count, rtol=1.01e-6)
    else:
        assert (np.diff(result.history) < 0).all()
    return result
