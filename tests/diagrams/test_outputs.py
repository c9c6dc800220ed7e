"""Polygons, meshes, labels and files."""

import json
from itertools import pairwise
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from oracles import degenerate, lattice, unit_box
from shapes import ARCHIPELAGO, U_SHAPE, doughnut, l_block, scattered_simplices

import geomot as gm
from geomot.domains import density_of, frame_of

CORNER = np.array([5e5, 5e6])
PLANES = {
    "box": unit_box(2),
    "cylinder": unit_box(2, [True, False]),
    "torus": gm.Torus([[1, 0], [1.4, 0.8]]),
    "image": gm.Grid(np.eye(4), unit_box(2, True)),
    "islands": gm.Region(ARCHIPELAGO),
    "map": gm.Region(shapely.transform(U_SHAPE, lambda xy: CORNER + 100 * xy)),
    "triangles": gm.Surface(scattered_simplices(2, 20, np.random.default_rng(0))),
}
SPACES = {
    "box": unit_box(3),
    "slab": unit_box(3, [True, True, False]),
    "torus": gm.Torus([[0, 1, 1], [1, 0, 1], [1, 1, 0]]),
    "block": gm.Solid(l_block()),
    "doughnut": gm.Solid(doughnut()),
}


def diagram(domain, kind, rng):
    places = lattice(6, domain.dim) if kind == "lattice" else rng.random((60, domain.dim))
    points = density_of(domain).window.origin + places @ density_of(domain).window.edges
    weights = (
        (kind == "random") * rng.uniform(0, 0.01, len(points)) * frame_of(domain).diameter ** 2
    )
    return gm.power_diagram(domain, points, weights)


def edge_uses(mesh):
    """How many polygons have each edge."""
    edges = np.sort([mesh.corners, mesh.corners[mesh.following]], axis=0).T
    return np.unique(edges, axis=0, return_counts=True)


@pytest.mark.parametrize("name", PLANES)
@pytest.mark.parametrize("kind", ["random", "lattice"])
def test_polygons_tile_the_domain(name, kind, rng):
    cells = diagram(PLANES[name], kind, rng)
    scale = cells.volumes.sum()
    for whole in (False, True):
        polygons = cells.to_shapely(whole=whole)
        assert shapely.is_valid(polygons).all()
        assert_allclose(shapely.area(polygons), cells.volumes, atol=1e-11 * scale)
        assert_allclose(shapely.union_all(polygons).area, scale, rtol=1e-10)
    polygons = cells.to_shapely()
    assert shapely.coverage_is_valid(polygons)
    inner = shapely.get_coordinates(
        shapely.point_on_surface(polygons[cells.volumes > 1e-9 * scale])
    )
    assert_array_equal(cells.locate(inner), np.flatnonzero(cells.volumes > 1e-9 * scale))

    mesh = cells.to_mesh()
    flat = mesh.to_trimesh()
    areas = np.bincount(flat.face_attributes["cell"], flat.area_faces, len(cells))
    assert_allclose(areas, cells.volumes, atol=1e-11 * scale)
    edges, uses = edge_uses(mesh)
    rim = np.linalg.norm(np.subtract(*mesh.vertices[edges[uses == 1].T]), axis=1).sum()
    assert_allclose(rim, shapely.union_all(polygons).length, rtol=1e-9)


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("kind", ["random", "lattice"])
@pytest.mark.parametrize("whole", [False, True])
def test_each_cell_in_space_is_watertight(name, kind, whole, rng):
    cells = diagram(SPACES[name], kind, rng)
    mesh = cells.to_mesh(whole=whole)
    assert_array_equal(np.unique(mesh.cells), np.flatnonzero(cells.volumes))
    for row in np.unique(mesh.cells):
        solid = mesh.cell(row)
        assert solid.is_watertight
        assert_allclose(solid.volume, cells.volumes[row], atol=1e-11)
        if whole and name != "torus" and cells.volumes[row] > 1e-5:
            assert_allclose(solid.center_mass, cells.centroids[row], atol=1e-7)
    if not whole:
        places = (mesh.vertices - density_of(cells.domain).window.origin) @ density_of(
            cells.domain
        ).window.duals.T
        assert_allclose([places.min(), places.max()], [0, 1], atol=1e-12)


@given(degenerate(nudges=(0.0, 2e-16)))
def test_degenerate_cells_conform(case):
    """Every side inside the box belongs to two cells, with the same vertices in both."""
    box, points, weights = case
    rows = np.unique(points.round(9), axis=0, return_index=True)[1]
    mesh = gm.power_diagram(box, points[rows], weights[rows]).to_mesh()
    if box.dim == 2:
        sides, uses = edge_uses(mesh)
    else:
        sides, uses = np.unique(np.sort(mesh.triangles[0]), axis=0, return_counts=True)
    corners = mesh.vertices[sides]
    on_a_wall = ((corners == 0).all(axis=1) | (corners == 1).all(axis=1)).any(axis=1)
    assert_array_equal(uses, 2 - on_a_wall)


@pytest.mark.parametrize("count", [6, 40, 3000])
def test_patches_tile_a_surface(count, rng):
    body = trimesh.creation.box() if count == 6 else doughnut()
    points = np.r_[np.eye(3), -np.eye(3)] if count == 6 else gm.Surface(body).sample(count, rng)
    cells = gm.power_diagram(body, points)
    joined = cells.to_mesh().to_trimesh()
    assert joined.is_volume
    assert joined.euler_number == body.euler_number
    assert_allclose(np.bincount(joined.face_attributes["cell"], joined.area_faces), cells.volumes)


@pytest.mark.parametrize("dim", [2, 3])
def test_capped_cells_come_out_round(dim, rng):
    cells = gm.power_diagram(unit_box(dim, True), rng.random((10, dim)), max_radius=0.25)
    mesh = cells.to_mesh()
    sizes = [getattr(mesh.cell(row), "area" if dim == 2 else "volume") for row in range(10)]
    assert_allclose(sizes, cells.volumes, rtol=2e-4 if dim == 2 else 7e-3)
    labels = cells.rasterize(60)
    assert_allclose(np.bincount(labels[labels >= 0]) / 60**dim, cells.volumes, rtol=0.07)


@pytest.mark.parametrize("domain", [*PLANES.values(), *SPACES.values()])
def test_labels_are_the_cells_at_the_centres_of_pixels(domain, rng):
    cells = diagram(domain, "random", rng)
    shape = (13, 31, 47)[-domain.dim :]
    places = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) / shape
    assert_array_equal(
        cells.rasterize(shape),
        cells.locate(density_of(domain).window.origin + places @ density_of(domain).window.edges),
    )


@pytest.mark.parametrize("name", ["islands", "map"])
def test_flat_files_read_back(name, rng, tmp_path):
    cells = diagram(PLANES[name], "random", rng)
    cells.save(tmp_path / "cells.GeoJSON")
    text = (tmp_path / "cells.GeoJSON").read_text()
    assert_allclose(
        shapely.area(shapely.get_parts(shapely.from_geojson(text))), cells.volumes, rtol=1e-7
    )
    assert [feature["properties"]["mass"] for feature in json.loads(text)["features"]] == list(
        cells.masses
    )

    cells.save(tmp_path / "cells.svg")
    groups = list(ElementTree.parse(tmp_path / "cells.svg").getroot())
    assert [bool(group.findall(".//{*}path")) for group in groups] == list(cells.volumes > 0)


@pytest.mark.parametrize(
    "domain",
    [PLANES["islands"], PLANES["map"], gm.Surface(doughnut()), SPACES["slab"], SPACES["block"]],
)
def test_meshes_read_back(domain, rng, tmp_path):
    cells = diagram(domain, "random", rng)
    rows = np.flatnonzero(cells.volumes)

    def size(vertices, polygons):
        fans = [[p[0], a, b] for p in polygons for a, b in pairwise(p[1:])]
        mesh = trimesh.Trimesh(vertices, fans, process=False)
        return mesh.area if domain.rank == 2 else mesh.volume

    def check(sizes, labels):
        assert_allclose(np.bincount(labels, sizes)[rows], cells.volumes[rows], rtol=1e-6)

    for suffix in ("vtu", "ply", "obj"):
        cells.save(tmp_path / f"cells.{suffix}")
    vtu = meshio.read(tmp_path / "cells.vtu")
    items = [item if domain.rank == 3 else [item] for block in vtu.cells for item in block.data]
    labels = np.concatenate(vtu.cell_data["cell"])
    check([size(vtu.points, item) for item in items], labels)
    assert_array_equal(np.concatenate(vtu.cell_data["mass"]), cells.masses[labels])

    ply = trimesh.load_mesh(tmp_path / "cells.ply", process=False)
    labels = ply.metadata["_ply_raw"]["vertex"]["data"]["cell"][ply.faces[:, 0]]
    check([size(ply.vertices, ply.faces[labels == row]) for row in rows], rows)

    obj = trimesh.load_scene(
        tmp_path / "cells.obj", split_objects=True, group_material=False, process=False
    )
    check(
        [
            size(obj.geometry[f"cell_{row}"].vertices, obj.geometry[f"cell_{row}"].faces)
            for row in rows
        ],
        rows,
    )
    assert len(list(tmp_path.iterdir())) == 3


def test_a_refused_or_failed_save_loses_nothing(tmp_path, monkeypatch):
    path = tmp_path / "cells.svg"
    path.write_text("earlier")
    with pytest.raises(ValueError, match=r"suffix of path is '\.svg'"):
        gm.power_diagram(unit_box(3), [[0, 0, 0]]).save(path)

    def fail(scratch, _):
        scratch.write_text("half")
        raise OSError("disk full")

    monkeypatch.setattr("geomot._io.cell_writers.write_svg", fail)
    with pytest.raises(OSError, match="disk full"):
        gm.power_diagram(unit_box(2), [[0, 0]]).save(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("cells.svg", "earlier")
    ]
