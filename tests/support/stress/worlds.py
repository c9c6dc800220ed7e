"""Domains in or near the unit cube, each beside the simplices that it is made of."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
import trimesh
from scipy.spatial import Delaunay

import geomot as gm
from geomot._mesh.simplices import cancel, sides

DOMAINS = {
    "Box": gm.Box,
    "Grid": lambda values, **box: gm.Grid(values, gm.Box(**box)),
    "Torus": lambda edges: gm.Torus(edges),
    "Region": lambda triangles, masses=None: gm.Region(shapely.polygons(triangles), masses),
    "Surface": lambda vertices, faces, **density: gm.Surface((vertices, faces), **density),
    "Solid": lambda vertices, faces, **density: gm.Solid((vertices, faces), **density),
}


@dataclass(frozen=True)
class World:
    """The arrays that make a domain, and the same measure as simplices, for the oracle."""

    kind: str  # A key of `DOMAINS`.
    arguments: dict
    corners: np.ndarray  # (m, rank + 1, dim)
    densities: np.ndarray  # (m, rank + 1)
    periods: np.ndarray  # Short ones, as rows.

    @cached_property
    def domain(self):
        return DOMAINS[self.kind](**self.arguments)


class Units(NamedTuple):
    """A power of two and a multiple of it, so that a lattice stays exact."""

    scale: float
    offset: float

    def __call__(self, x):
        return self.scale * (np.asarray(x, float) + self.offset)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def amounts(rng, shape):
    """Equal, random, of high contrast, or with many zeros. One at least is positive."""
    random = rng.random(shape)
    values = pick(rng, 1 + 0 * random, random + 0.05, 1e-4**random, 1.0 * (random < 0.5))
    values.flat[rng.integers(values.size)] = 1
    return values


def lattice_simplices(shape):
    """Kuhn's triangulation of the pixels of the unit cube: vertices, simplices, their pixels."""
    dim, sizes = len(shape), np.add(shape, 1)
    orders = np.array(list(itertools.permutations(range(dim))))
    paths = np.pad(np.eye(dim, dtype=int)[orders].cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
    corners = np.indices(shape).reshape(dim, -1).T[:, None, None] + paths
    simplices = np.ravel_multi_index(np.moveaxis(corners, -1, 0), sizes).reshape(-1, dim + 1)
    vertices = np.indices(sizes).reshape(dim, -1).T / shape
    return vertices, simplices, np.arange(len(simplices)) // len(orders)


def some_simplices(rng, dim):
    """A part of a lattice's or a random triangulation, which has holes, islands and pinches."""
    if rng.random() < 0.6:
        vertices, simplices, pixels = lattice_simplices(tuple(rng.integers(1, 7 - dim, dim)))
        groups = pick(rng, pixels, np.arange(len(pixels)))
    else:
        vertices = rng.random((rng.integers(dim + 2, 16), dim))
        simplices = Delaunay(vertices).simplices
        groups = np.arange(len(simplices))
    kept = rng.random(len(groups)) < pick(rng, 0.3, 0.7, 1)
    kept[0] = True
    return vertices, simplices[kept[groups]]


def uniform(kind, arguments, corners, periods=()):
    periods = np.reshape(periods, (-1, corners.shape[2]))
    return World(kind, arguments, corners, np.ones(corners.shape[:2]), periods)


def box(rng, units, shape=None):
    shape = shape or (1,) * pick(rng, 1, 2, 2, 2, 3, 3)
    dim = len(shape)
    lengths = rng.choice([1, 1, 1, 1, 0.5, 3, 1 / 64], dim)
    periodic = rng.random(dim) < pick(rng, 0, 0, 0.5, 1)
    arguments = {"lower": units(np.zeros(dim)), "upper": units(lengths), "periodic": periodic}
    vertices, simplices, _ = lattice_simplices(shape)
    periods = np.diag(units.scale * lengths)[periodic]
    return uniform("Box", arguments, units(lengths * vertices)[simplices], periods)


def grid(rng, units):
    dim = pick(rng, 1, 2, 2, 2, 3)
    shape = tuple(rng.integers(1, [20, 9, 4][dim - 1], dim))
    plain, values = box(rng, units, shape), amounts(rng, shape)
    densities = values.ravel()[lattice_simplices(shape)[2], None] * plain.densities
    arguments = {"values": values, **plain.arguments}
    return replace(plain, kind="Grid", arguments=arguments, densities=densities)


def torus(rng, units):
    dim = pick(rng, 1, 2, 2, 3)
    shear = pick(rng, rng.integers(-2, 3, (dim, dim)) / 4, rng.uniform(-0.5, 0.5, (dim, dim)))
    short = units.scale * (np.eye(dim) + np.tril(shear, -1))
    given = (np.eye(dim) + np.triu(rng.integers(-2, 3, (dim, dim)), 1)) @ short
    vertices, simplices, _ = lattice_simplices((1,) * dim)
    return uniform("Torus", {"edges": given}, (vertices @ short)[simplices], short)


def region(rng, units):
    vertices, simplices = some_simplices(rng, 2)
    corners = units(vertices)[simplices]
    if rng.random() < 0.5:
        return uniform("Region", {"triangles": corners}, corners)
    corners = np.r_[corners, corners[: rng.integers(3)] + units.scale / 8]
    densities = amounts(rng, len(corners))
    masses = densities * shapely.area(shapely.polygons(corners))
    world = uniform("Region", {"triangles": corners, "masses": masses}, corners)
    return replace(world, densities=densities[:, None] * np.ones(3))


def triangles(rng):
    """Closed, flat, crumpled, thin and non-manifold surfaces, as vertices and faces."""
    kind = pick(rng, "box", "ball", "sheet", "terrain", "walls", "soup")
    if kind in ("box", "ball"):
        mesh = trimesh.creation.box() if kind == "box" else trimesh.creation.icosphere(1, 0.5)
        return (mesh.vertices + 0.5) * [1, 1, pick(rng, 1, 1, 1 / 64)], np.array(mesh.faces)
    if kind == "walls":
        vertices, tetrahedra = some_simplices(rng, 3)
        return vertices, np.unique(np.sort(sides(tetrahedra[:12])), axis=0)
    if kind == "soup":
        vertices = np.r_[np.eye(3), rng.integers(0, 5, (8, 3)) / 4]
        return vertices, np.r_[[[0, 1, 2]], rng.integers(0, 11, (8, 3))]
    vertices, faces = some_simplices(rng, 2)
    return np.c_[vertices, 0.5 + (kind == "terrain") * rng.normal(0, 0.1, len(vertices))], faces


def _with_density(rng, kind, option, vertices, simplices):
    simplices = rng.permuted(simplices, axis=1)
    corners = vertices[simplices]
    by_simplex, by_vertex = amounts(rng, len(simplices)), amounts(rng, len(vertices))
    by_simplex[0] = by_vertex[simplices[0, 0]] = 1
    options, densities = pick(
        rng,
        ({}, 1),
        ({option: by_simplex}, by_simplex[:, None]),
        ({"vertex_density": by_vertex}, by_vertex[simplices]),
    )
    world = uniform(kind, {"vertices": vertices, "faces": simplices, **options}, corners)
    # A repeated simplex counts once, with its mean density.
    keys = [frozenset(map(tuple, each)) for each in corners.tolist()]
    firsts = np.array([keys.index(key) for key in keys])
    table = densities * world.densities
    for row in np.flatnonzero(firsts != np.arange(len(keys))):
        matches = (corners[firsts[row], :, None] == corners[row]).all(axis=2).argmax(axis=1)
        table[firsts[row]] += table[row, matches]
    kept, repeats = np.unique(firsts, return_counts=True)
    return replace(world, corners=corners[kept], densities=table[kept] / repeats[:, None])


def surface(rng, units):
    vertices, faces = some_simplices(rng, 2) if rng.random() < 0.3 else triangles(rng)
    return _with_density(rng, "Surface", "face_density", units(vertices), faces)


def solid(rng, units):
    vertices, tetrahedra = some_simplices(rng, 3)
    vertices = units(vertices)
    if rng.random() < 0.5:
        return _with_density(rng, "Solid", "cell_density", vertices, tetrahedra)
    corners = vertices[tetrahedra]
    signs = np.sign(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    walls, turns = cancel(sides(tetrahedra), signs.repeat(4)[:, None])
    faces = np.where(turns > 0, walls, walls[:, ::-1])
    return uniform("Solid", {"vertices": vertices, "faces": faces}, corners)


def cloud(rng, count, dim):
    """Points about the unit cube, with many ties, or nearly so."""
    steps = max(pick(rng, 2, 3, 4, 8), int(count ** (1 / dim)))
    directions = rng.normal(size=(count, dim))
    turns = 2 * np.pi * np.arange(count)[:, None] / count + np.pi / 2 * np.arange(dim)
    points = pick(
        rng,
        rng.random((count, dim)),
        rng.uniform(-1, 2, (count, dim)),
        rng.integers(-1, steps + 2, (count, dim)) / steps,
        (rng.integers(0, steps, (count, dim)) + 0.5) / steps,
        0.5 + 0.25 * directions / np.linalg.norm(directions, axis=1, keepdims=True),
        0.5 + 0.375 * np.cos(turns),
        0.5 + np.linspace(-0.5, 0.5, count)[:, None] * rng.integers(-1, 2, dim),
        rng.random((3, dim))[rng.integers(3, size=count)] + 10 ** -rng.uniform(1, 4) * directions,
        rng.random((count, dim)) + 10 ** rng.uniform(0, 3) * directions[0],
    )
    nudge = pick(rng, 0, 0, 0, 0, 0, 2e-16, 1e-14, 1e-12, 1e-9, 1e-6)
    return points + nudge * rng.integers(-1, 2, points.shape)


def world_with_points(rng, count):
    make = pick(rng, box, box, grid, torus, region, surface, solid)
    scale = 2.0 ** pick(rng, 0, 0, 0, -30, 17)
    units = Units(scale, 0 if make is torus else pick(rng, 0, 0, 0, -0.5, 100))
    world = make(rng, units)
    return world, units(cloud(rng, count, world.corners.shape[2])), scale
