"""Every public function, by what its size counts: two sizes, and a maker of the call to time."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import inputs
import matplotlib.pyplot as plt
import numpy as np
from inputs import clouds, coast, masses, network, ring, spiral, tetrahedra, tracts

import geomot as gm
from geomot import cosmology, discrete, dynamic, flows, linearized, series, variants

Row = tuple[int, int, Callable[[int], Callable[[], Any]]]
SQUARE, CUBE = gm.Box([0, 0], [1, 1]), gm.Box([0, 0, 0], [1, 1, 1])
DOMAINS: dict[str, Callable[[int], Any]] = {
    "square": lambda n: SQUARE,
    "periodic cube": lambda n: gm.Box([0, 0, 0], [1, 1, 1], periodic=True),
    "skewed torus": lambda n: gm.Torus([[1, 0], [0.4, 0.9]]),
    "image": lambda n: gm.Grid(clouds(10 * n), SQUARE),
    "voxels": lambda n: gm.Grid(clouds(10 * n, 3), CUBE),
    "coast": lambda n: gm.Region(coast(n)),
    "tracts": lambda n: gm.Region(*tracts(n // 10)),
    "surface": lambda n: gm.Surface(ring(n)),
    "solid": lambda n: gm.Solid(ring(n)),
    "tetrahedra": lambda n: tetrahedra(n // 10),
}


def placed(kind: str, n: int) -> tuple[Any, np.ndarray]:
    """A domain that grows with `n`, and as many points that are unevenly spread in it."""
    domain = DOMAINS[kind](n)
    points = domain.sample(4 * n, inputs.rng)
    odds = np.exp(2 * points[:, 0])
    return domain, inputs.rng.choice(points, n, replace=False, p=odds / odds.sum())


def cells(kind: str, n: int, **options: Any) -> gm.PowerDiagram:
    return gm.power_diagram(*placed(kind, n), **options)


def plan(n: int) -> gm.Transport:
    return gm.transport(SQUARE, spiral(n))


def drawn(draw: Callable[..., Any], result: Any) -> None:
    draw(result).figure.savefig(io.BytesIO())
    plt.close("all")


def on_domains(title: str, large: int, call: Callable[..., Any], *kinds: str) -> dict[str, Row]:
    return {f"{title}, {kind}": (500, large, partial(call, kind)) for kind in kinds or DOMAINS}


def mock(n: int) -> cosmology.Mock:
    return cosmology.zeldovich_mock(round(n ** (1 / 3)), boxsize=200, rng=inputs.rng)


def past(n: int) -> cosmology.Reconstruction:
    return cosmology.reconstruct(mock(n).positions, boxsize=200)


def on_mesh(n: int, count: int = 2) -> tuple[Any, list[np.ndarray]]:
    mesh = ring(n)
    return mesh, masses(len(mesh.vertices), count)


def mesh_flow(n: int) -> gm.Flow:
    mesh, pair = on_mesh(n)
    return gm.wasserstein1(mesh, *pair)


def pair(n: int, dim: int = 2) -> tuple[np.ndarray, np.ndarray]:
    return spiral(n, dim), inputs.rng.random((n, dim))


def saved(suffix: str, kind: str) -> Row:
    return 500, 20_000, lambda n: partial(cells(kind, n).save, "cells" + suffix)


def plotted(name: str, large: int, make: Callable[[int], Any]) -> dict[str, Row]:
    return {f"plot.{name}": (500, large, lambda n: partial(drawn, getattr(gm.plot, name), make(n)))}


P = partial
CALLS: dict[str, Row] = {
    "Region": (500, 50_000, lambda n: P(gm.Region, *tracts(n))),
    "Surface": (500, 500_000, lambda n: P(gm.Surface, ring(n))),
    "Solid": (500, 500_000, lambda n: P(gm.Solid, ring(n))),
    "Grid.from_image": (
        10**4,
        10**7,
        lambda n: P(gm.Grid.from_image, clouds(n)[..., None].repeat(3, 2)),
    ),
    "Grid.from_function": (
        10**4,
        10**7,
        lambda n: P(gm.Grid.from_function, lambda x, y: x * y, SQUARE, int(n**0.5)),
    ),
    "Graph.from_kernel": (500, 200_000, lambda n: P(gm.Graph.from_kernel, inputs.walk(n))),
    **on_domains("power_diagram", 100_000, lambda k, n: P(gm.power_diagram, *placed(k, n))),
    **on_domains("transport", 20_000, lambda k, n: P(gm.transport, *placed(k, n))),
    **on_domains(
        "transport, half filled",
        20_000,
        lambda k, n: P(gm.transport, *placed(k, n), fill=0.5),
        "square",
        "periodic cube",
        "image",
        "coast",
    ),
    **on_domains("quantize", 10_000, lambda k, n: P(gm.quantize, DOMAINS[k](n), n)),
    **on_domains(
        "quantize, equal masses",
        10_000,
        lambda k, n: P(gm.quantize, DOMAINS[k](n), n, equal_mass=True),
        "image",
        "tracts",
        "surface",
        "solid",
    ),
    **on_domains(
        "sample", 200_000, lambda k, n: P(DOMAINS[k](n).sample, n, inputs.rng), "coast", "solid"
    ),
    **on_domains(
        "to_shapely", 50_000, lambda k, n: cells(k, n).to_shapely, "skewed torus", "coast", "tracts"
    ),
    **on_domains(
        "to_mesh",
        20_000,
        lambda k, n: cells(k, n).to_mesh,
        "square",
        "periodic cube",
        "coast",
        "surface",
        "solid",
    ),
    **on_domains(
        "to_mesh, capped",
        5000,
        lambda k, n: cells(k, n, max_radius=0.5 * n ** (-1 / DOMAINS[k](n).dim)).to_mesh,
        "square",
        "periodic cube",
    ),
    **on_domains(
        "locate",
        200_000,
        lambda k, n: P(cells(k, n).locate, spiral(n, 2 + (k == "solid"))),
        "skewed torus",
        "coast",
        "solid",
    ),
    **on_domains(
        "rasterize, 20 a cell",
        100_000,
        lambda k, n: P(cells(k, n).rasterize, int((20 * n) ** (1 / (2 + (k == "solid"))))),
        "skewed torus",
        "coast",
        "solid",
    ),
    "adjacency": (500, 200_000, lambda n: P(getattr, cells("periodic cube", n), "adjacency")),
    "hessian": (500, 200_000, lambda n: cells("periodic cube", n).hessian),
    "save .geojson": saved(".geojson", "square"),
    "save .svg": saved(".svg", "square"),
    **{f"save {each}": saved(each, "periodic cube") for each in (".vtu", ".ply", ".obj")},
    "Transport.map": (500, 100_000, lambda n: P(plan(n).map, spiral(n))),
    "Transport.interpolate": (500, 100_000, lambda n: P(plan(n).interpolate, 0.5)),
    "Transport.gradient": (500, 100_000, lambda n: P(getattr, plan(n), "gradient")),
    "linearized.embed": (500, 20_000, lambda n: P(linearized.embed, SQUARE, pair(n), n_samples=n)),
    "linearized.barycenter": (
        500,
        10_000,
        lambda n: P(linearized.barycenter, [SQUARE, coast(n)], n),
    ),
    "remesh": (500, 100_000, lambda n: P(gm.remesh, ring(n), n // 2)),
    "Remeshing.quality": (
        500,
        100_000,
        lambda n: P(getattr, gm.remesh(ring(n), n // 2), "quality"),
    ),
    "wasserstein1, mesh": (
        500,
        30_000,
        lambda n: P(lambda mesh, both: gm.wasserstein1(mesh, *both), *on_mesh(n)),
    ),
    "wasserstein1, image": (
        1000,
        250_000,
        lambda n: P(gm.wasserstein1, SQUARE, clouds(n), clouds(n), normalize=True),
    ),
    "wasserstein1, masked image": (
        1000,
        40_000,
        lambda n: P(
            gm.wasserstein1, SQUARE, *inputs.maze(n), normalize=True, mask=inputs.maze(n)[0] > 0
        ),
    ),
    "wasserstein1, voxels": (
        1000,
        100_000,
        lambda n: P(gm.wasserstein1, CUBE, clouds(n, 3), clouds(n, 3), normalize=True),
    ),
    "wasserstein1, graph": (500, 50_000, lambda n: P(gm.wasserstein1, network(n), *masses(n))),
    "flows.pairwise, 4 measures": (500, 5000, lambda n: P(flows.pairwise, *on_mesh(n, 4))),
    "flows.mesh_region": (500, 50_000, lambda n: P(flows.mesh_region, coast(n // 5), n)),
    "flows.vertex_masses": (500, 100_000, lambda n: P(flows.vertex_masses, ring(n), spiral(n, 3))),
    "dynamic.geodesic": (50, 1000, lambda n: P(dynamic.geodesic, network(n), *masses(n))),
    "dynamic.barycenter": (50, 500, lambda n: P(dynamic.barycenter, network(n), masses(n, 3))),
    "dynamic.coordinates": (
        50,
        500,
        lambda n: P(dynamic.coordinates, network(n), masses(n, 3), masses(n)[0]),
    ),
    "dynamic.gradient_flow": (
        50,
        2000,
        lambda n: P(dynamic.gradient_flow, network(n), masses(n)[0], 1),
    ),
    "dynamic.cost_matrix": (50, 2000, lambda n: P(dynamic.cost_matrix, network(n))),
    "dynamic.entropic_barycenter": (
        50,
        1000,
        lambda n: P(
            dynamic.entropic_barycenter, dynamic.cost_matrix(network(n)), masses(n, 3), reg=0.01
        ),
    ),
    "dynamic.entropic_coordinates": (
        50,
        1000,
        lambda n: P(
            dynamic.entropic_coordinates,
            dynamic.cost_matrix(network(n)),
            masses(n, 3),
            masses(n)[0],
            reg=0.01,
        ),
    ),
    "cosmology.zeldovich_mock": (1000, 2 * 10**6, lambda n: P(mock, n)),
    "cosmology.reconstruct": (
        1000,
        125_000,
        lambda n: P(cosmology.reconstruct, mock(n).positions, boxsize=200),
    ),
    "cosmology.density_contrast": (
        1000,
        2 * 10**6,
        lambda n: P(
            cosmology.density_contrast, mock(n).positions, boxsize=200, n=round(n ** (1 / 3))
        ),
    ),
    "cosmology.cross_correlation": (
        1000,
        2 * 10**6,
        lambda n: P(cosmology.cross_correlation, clouds(n, 3), clouds(n, 3), boxsize=200),
    ),
    "Reconstruction.linear_density": (
        1000,
        125_000,
        lambda n: P(past(n).linear_density, round(2 * n ** (1 / 3))),
    ),
    "Reconstruction.shift": (1000, 125_000, lambda n: P(past(n).shift, 200 * spiral(n, 3))),
    "partition, 100 parts": (1000, 100_000, lambda n: P(gm.partition, spiral(n), 100)),
    "discrete.solve": (500, 30_000, lambda n: P(discrete.solve, *pair(n))),
    "discrete.solve, on a line": (500, 30_000, lambda n: P(discrete.solve, *pair(n, 1))),
    "discrete.solve, 10D": (100, 2000, lambda n: P(discrete.solve, *pair(n, 10))),
    "discrete.solve, reg=1e-3": (100, 2000, lambda n: P(discrete.solve, *pair(n), reg=1e-3)),
    "discrete.sinkhorn_divergence": (
        100,
        2000,
        lambda n: P(discrete.sinkhorn_divergence, *pair(n), reg=0.01),
    ),
    "discrete.c_transform": (
        100,
        2000,
        lambda n: P(discrete.c_transform, np.zeros(n), clouds(n * n), reg=0.01),
    ),
    "discrete.schrodinger_bridge": (
        100,
        2000,
        lambda n: P(discrete.schrodinger_bridge, *pair(n), sigma=0.1),
    ),
    "Bridge.sample": (
        100,
        2000,
        lambda n: P(discrete.schrodinger_bridge(*pair(n), sigma=0.3).sample, n),
    ),
    "Bridge.drift": (
        100,
        2000,
        lambda n: P(discrete.schrodinger_bridge(*pair(n), sigma=0.3).drift, spiral(n), 0.5),
    ),
    "discrete.witness": (100, 2000, lambda n: P(discrete.witness, *pair(n))),
    "discrete.witness, mmd": (100, 2000, lambda n: P(discrete.witness, *pair(n), kind="mmd")),
    "discrete.from_sampler, 10D": (
        10,
        300,
        lambda n: P(discrete.from_sampler, lambda k, rng: rng.random((k, 10)), spiral(n, 10)),
    ),
    "discrete.gaussian_map": (
        10,
        500,
        lambda n: P(
            discrete.gaussian_map,
            *(each for x in pair(3 * n, n) for each in (x.mean(axis=0), np.cov(x.T))),
        ),
    ),
    "discrete.flow_matching_batch": (
        100,
        2000,
        lambda n: P(discrete.flow_matching_batch, *pair(n, 10)),
    ),
    "series.change_points": (1000, 10**6, lambda n: P(series.change_points, clouds(n, 1), 50)),
    "series.change_points, angles": (
        1000,
        100_000,
        lambda n: P(series.change_points, clouds(n, 1), 50, period=0.1),
    ),
    "series.cluster_segments": (
        1000,
        10**6,
        lambda n: P(series.cluster_segments, clouds(n, 1), np.arange(0, n, 500)),
    ),
    "variants.subspace_robust, 10D": (
        30,
        300,
        lambda n: P(variants.subspace_robust, *pair(n, 10), k=2),
    ),
    "variants.brenier_map": (
        20,
        100,
        lambda n: P(variants.brenier_map, *pair(n), strong_convexity=0.5, smoothness=2),
    ),
    "variants.adversarial_cost": (
        20,
        200,
        lambda n: P(variants.adversarial_cost, clouds(n * n), reg=1, kind="quadratic"),
    ),
    "variants.weak_transport": (
        10,
        200,
        lambda n: P(variants.weak_transport, *pair(n), production=variants.ces(0.5)),
    ),
    **plotted("density", 20_000, DOMAINS["tracts"]),
    **plotted("cells", 20_000, P(cells, "coast")),
    **plotted("dots", 100_000, P(cells, "image")),
    **plotted("arrows", 20_000, plan),
    **plotted("convergence", 20_000, plan),
    **plotted("patches", 10_000, P(cells, "surface")),
    **plotted("section", 20_000, P(cells, "periodic cube")),
    **plotted("mesh", 20_000, ring),
    **plotted("potential", 10_000, mesh_flow),
    **plotted("flow", 10_000, mesh_flow),
}
