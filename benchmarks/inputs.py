"""Seeded inputs of about a given size, of kinds that no other benchmark uses."""

import numpy as np
import shapely
import trimesh
from scipy import fft, sparse
from scipy.spatial import Delaunay

import geomot as gm

rng = np.random.default_rng(0)


def spiral(n: int, dim: int = 2) -> np.ndarray:
    """Points about two arms of a spiral in the unit cube."""
    radii = 0.45 * np.sqrt(rng.random(n))
    turns = np.exp(1j * (14 * radii + np.pi * rng.integers(2, size=n) + rng.normal(0, 0.5, n)))
    return (
        0.5 + np.c_[radii * turns.real, radii * turns.imag, rng.normal(0, 0.1, (n, dim))][:, :dim]
    )


def clouds(n: int, dim: int = 2) -> np.ndarray:
    """An image with detail at every scale, from 0 to 1."""
    shape = (round(n ** (1 / dim)),) * dim
    waves = 1 + np.linalg.norm(np.indices(shape), axis=0)
    field = fft.idctn(rng.normal(size=shape) / waves ** (0.5 + dim / 2))
    return ((field - field.min()) / np.ptp(field)) ** 2


def coast(n: int) -> shapely.Polygon:
    """A ragged island with a lake."""
    waves = np.arange(n // 2 + 1)
    noise = fft.irfft(np.exp(2j * np.pi * rng.random(len(waves))) / (3 + waves) ** 1.4, n)
    shore = (0.37 + 0.1 * noise / abs(noise).max()) * np.exp(2j * np.pi * np.arange(n) / n)
    return shapely.Polygon(0.5 + np.c_[shore.real, shore.imag]) - shapely.box(0.4, 0.4, 0.5, 0.55)


def ring(n: int) -> trimesh.Trimesh:
    """A knobbly torus with `n` vertices."""
    side = round((n / 3) ** 0.5)
    mesh = trimesh.creation.torus(0.3, 0.12, 3 * side, side)
    bumps = 0.02 * np.sin(25 * mesh.vertices).prod(axis=1, keepdims=True)
    return trimesh.Trimesh(0.5 + mesh.vertices + bumps * mesh.vertex_normals, mesh.faces)


def tetrahedra(n: int) -> gm.Solid:
    vertices = rng.random((n, 3))
    return gm.Solid((vertices, Delaunay(vertices).simplices), vertex_density=vertices[:, 0] + 0.1)


def tracts(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Polygons that tile an island, and their populations."""
    island = gm.Region(coast(2000))
    return gm.power_diagram(island, island.sample(n, rng)).to_shapely(), rng.lognormal(7, 1, n)


def network(n: int) -> gm.Graph:
    places = spiral(n)
    edges = trimesh.Trimesh(np.c_[places, np.zeros(n)], Delaunay(places).simplices).edges_unique
    lengths = np.linalg.norm(np.subtract(*places[edges.T]), axis=1)
    return gm.Graph(edges, lengths=lengths, conductances=np.ones(len(edges)))


def masses(shape: int | tuple[int, ...], count: int = 2) -> list[np.ndarray]:
    """Measures of total 1 that rise and fall along the order of their entries."""
    ramp = np.linspace(0, 1, np.prod(shape)).reshape(shape)
    bumps = [np.exp(2 * np.cos(9 * ramp + 7 * rng.random())) for _ in range(count)]
    return [bump / bump.sum() for bump in bumps]


def walk(n: int) -> sparse.csr_array:
    """The Markov kernel of the random walk on a network."""
    ends = network(n).edges
    rows, columns = np.r_[ends, ends[:, ::-1]].T
    return sparse.csr_array((1 / np.bincount(rows)[rows], (rows, columns)))


def maze(n: int) -> list[np.ndarray]:
    """Two images that are blank on two walls, and positive elsewhere."""
    images = [clouds(n) + 0.01, clouds(n) + 0.01]
    third = len(images[0]) // 3
    for image in images:
        image[third, :-third] = image[2 * third, third:] = 0
    return images


def blots(n: int) -> np.ndarray:
    """Small discs of many sizes in the unit square, each astray within a tile of its own."""
    side = int(np.ceil(n**0.5))
    tiles = np.c_[np.divmod(rng.permutation(side**2)[:n], side)]
    centres = (tiles + rng.uniform(0.35, 0.65, (n, 2))) / side
    return shapely.buffer(shapely.points(centres), rng.uniform(0.1, 0.3, n) / side, quad_segs=4)


def sieve(n: int) -> shapely.Polygon:
    """The unit square with `n` holes."""
    return shapely.Polygon(shapely.box(0, 0, 1, 1).exterior, shapely.get_exterior_ring(blots(n)))


def husk(n: int) -> trimesh.Trimesh:
    """The two sides of a knobbly torus's wall, which fills a thousandth of its bounding box."""
    outer = ring(n // 2)
    inner = trimesh.Trimesh(outer.vertices - 2e-4 * outer.vertex_normals, outer.faces[:, ::-1])
    return outer + inner
