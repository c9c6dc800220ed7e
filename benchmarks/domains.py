"""Regions, surfaces, solids and outputs, beside boxes, shapely and SciPy."""

import json
from pathlib import Path

import numpy as np
import shapely
import trimesh
from harness import Table, best_time, parser, run
from scipy.spatial import cKDTree

import geomot as gm
from geomot.domains import frame_of


def scattered(domain: gm.Domain, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws from the density."""
    return rng.permutation(domain.sample(8 * count, rng))[:count]


def diagram_time(domain: gm.Domain, points: np.ndarray) -> float:
    return best_time(lambda: gm.power_diagram(domain, points), warm_up=True)[0]


def compare_with_boxes(domains: dict[str, gm.Domain], rng: np.random.Generator) -> None:
    table = Table("One diagram, 100,000 sites", "Seconds", "Over the box (target 3)")
    boxes = {}
    for dim in (2, 3):
        boxes[dim] = diagram_time(gm.Box([0] * dim, [1] * dim), rng.random((100_000, dim)))
        table.add(f"{dim}D box", boxes[dim], 1.0)
    for name, domain in domains.items():
        seconds = diagram_time(domain, scattered(domain, 100_000, rng))
        ratio = seconds / boxes[domain.rank]
        table.add(f"{name}, against {domain.rank}D", seconds, ratio, met=ratio <= 3)


def measure_growth(mesh: trimesh.Trimesh, rng: np.random.Generator) -> None:
    finer = [mesh.subdivide(iterations=k) for k in (2, 4)]
    table = Table(
        "1,000 sites", *(f"{len(m.faces):,} triangles" for m in finer), "Ratio (linear: 16)"
    )
    for make in (gm.Surface, gm.Solid):
        points = scattered(make(mesh), 1000, rng)
        coarse, fine = (diagram_time(make(each), points) for each in finer)
        table.add(make.__name__, coarse, fine, fine / coarse, met=fine / coarse <= 20)


def compare_transport(
    domains: dict[str, gm.Domain], limit: float, rng: np.random.Generator
) -> None:
    table = Table("10,000 equal cells", "Seconds", "Steps", "Target: sdot on uniform-2d-100000")
    for name, domain in domains.items():
        anywhere = (
            frame_of(domain).origin + rng.random((10_000, domain.dim)) @ frame_of(domain).edges
        )
        for where, points in (("on it", scattered(domain, 10_000, rng)), ("in its box", anywhere)):
            seconds, result = best_time(lambda d=domain, p=points: gm.transport(d, p))
            table.add(f"{name}, sites {where}", seconds, result.n_iter, limit, met=seconds < limit)


def compare_outputs(rng: np.random.Generator) -> None:
    table = Table("Output", "geomot", "Peer", "Ratio", "Target")
    points, square = rng.random((100_000, 2)), shapely.box(0, 0, 1, 1)
    ours, polygons = best_time(
        lambda: gm.power_diagram(gm.Box([0, 0], [1, 1]), points).to_shapely()
    )

    def with_shapely() -> np.ndarray:
        whole = shapely.voronoi_polygons(
            shapely.multipoints(points), extend_to=square, ordered=True
        )
        return shapely.clip_by_rect(shapely.get_parts(whole), 0, 0, 1, 1)

    theirs, expected = best_time(with_shapely)
    np.testing.assert_allclose(shapely.area(polygons), shapely.area(expected), rtol=1e-6)
    table.add(
        "100,000 polygons, against shapely", ours, theirs, theirs / ours, 2, met=theirs > 2 * ours
    )

    points = rng.random((10_000, 3))
    centres = (np.indices((256,) * 3).reshape(3, -1).T + 0.5) / 256
    ours, labels = best_time(
        lambda: gm.power_diagram(gm.Box([0] * 3, [1] * 3), points).rasterize(256)
    )
    theirs, (_, nearest) = best_time(lambda: cKDTree(points).query(centres, workers=-1))
    np.testing.assert_array_equal(labels.ravel(), nearest)
    table.add("256³ labels, against cKDTree", ours, theirs, theirs / ours, 1, met=theirs > ours)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("region", type=Path, help="a GeoJSON file in projected coordinates")
    options.add_argument("mesh", type=Path, help="a closed mesh")
    arguments = options.parse_args()
    generator = np.random.default_rng(arguments.seed)
    body = trimesh.load_mesh(arguments.mesh)
    flat = {
        arguments.region.stem: gm.Region(json.loads(arguments.region.read_text())),
        f"{arguments.mesh.stem} as a surface": gm.Surface(body),
    }
    compare_with_boxes(flat | {f"{arguments.mesh.stem} as a solid": gm.Solid(body)}, generator)
    measure_growth(body, generator)
    sdot = run(arguments.sdot, "solvers.sdot_transport", "uniform-2d-100000", arguments.seed)
    compare_transport(flat, sdot["seconds"] if sdot else np.nan, generator)
    compare_outputs(generator)
    Table.finish()
