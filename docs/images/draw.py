"""Draws the pictures of the README and the manual into this folder.

Usage: python docs/images/draw.py [NAME ...]
"""

import runpy
import sys
from contextlib import chdir
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import shapely
import trimesh
from matplotlib import cbook
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

import geomot as gm

FOLDER = Path(__file__).parent
# In inches: the side of a panel, the space round it, and the height of its title.
PANEL = 3.4
GAP = 0.15
TITLE = 0.45
DPI = 120
INK = "#22303c"
BOX_SIZE = 200  # Of the mock universe, in Mpc/h.
GRID_SIDE = 64


def _panels(*titles: str, in_3d: tuple[int, ...] = ()) -> tuple[Figure, list[Any]]:
    """Return a figure with a row of square, titled axes, of which some may be 3D."""
    width = len(titles) * (PANEL + GAP) + GAP
    height = GAP + PANEL + TITLE
    figure = plt.figure(figsize=(width, height))
    axes = []
    for k, title in enumerate(titles):
        left = GAP + k * (PANEL + GAP)
        place = (left / width, GAP / height, PANEL / width, PANEL / height)
        ax = figure.add_axes(place, projection="3d" if k in in_3d else None)
        ax.set_axis_off()
        ax.margins(0.01)
        axes.append(ax)
        centre = (left + PANEL / 2) / width, 1 - TITLE / 2 / height
        figure.text(*centre, title, ha="center", va="center", color=INK, size=7 + 2 * len(titles))
    return figure, axes


def _zoom(ax: Any, factor: float) -> None:
    ax.set_box_aspect(np.ptp(np.reshape(ax.get_w_lims(), (3, 2)), axis=1), zoom=factor)
    for collection in ax.collections:
        collection.set_clip_on(False)


def _country() -> gm.Region:
    """A mainland with a lake, in tracts that are denser round three towns."""
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = 1 + 0.2 * np.sin(3 * turns) + 0.08 * np.cos(7 * turns) + 0.03 * np.sin(19 * turns)
    coast = shapely.Polygon(np.c_[1.1 * radii * np.cos(turns), radii * np.sin(turns)])
    tracts = gm.quantize(coast - shapely.Point(0.1, 0.2).buffer(0.17), 1500).cells
    towns = np.array([[-0.7, 0.35], [0.75, 0.4], [0.05, -0.7]])
    nearness = np.exp(-((tracts.points[:, None] - towns) ** 2).sum(axis=2) / 0.06).sum(axis=1)
    return gm.Region(tracts.to_shapely(), tracts.volumes * (1 + 14 * nearness))


def _portrait() -> gm.Grid:
    """The brightness of Matplotlib's photograph of Grace Hopper, which is in the public domain."""
    photograph = gm.Grid.from_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    return gm.Grid(photograph.values[45:475, 170:])


def _draw_stipples(ax: Any, count: int, contrast: float) -> None:
    ink = gm.Grid((1 - _portrait().values) ** contrast)
    gm.plot.dots(gm.quantize(ink, count, equal_mass=True, inside=True), ax)


def _flange() -> trimesh.Trimesh:
    plate = trimesh.creation.box([3, 3, 0.3])
    boss = trimesh.creation.cylinder(0.85, 1.2, sections=48).apply_translation([0, 0, 0.6])
    drills = [(0, 0, 0.55), *((x, y, 0.24) for x in (-1.05, 1.05) for y in (-1.05, 1.05))]
    holes = [trimesh.creation.cylinder(r, 4).apply_translation([x, y, 0]) for x, y, r in drills]
    return trimesh.boolean.difference([plate.union(boss), *holes])


def _draw_mesh(ax: Any, mesh: trimesh.Trimesh) -> None:
    """Matplotlib sorts faces by depth, which for long ones works only without those at the back."""
    ax.view_init(elev=45, azim=-60)
    ax.set_proj_type("ortho")
    toward_eye = [0.35, -0.61, 0.71]
    is_front = mesh.face_normals @ toward_eye > 0
    gm.plot.mesh((mesh.vertices, mesh.faces[is_front]), ax)
    light = np.clip(mesh.face_normals[is_front] @ [-0.15, -0.55, 0.82], 0, 1)
    faces = ax.collections[0]
    faces.set(facecolor=plt.colormaps["Blues"](0.7 - 0.7 * light), edgecolor=INK, linewidth=0.35)
    ax.set_zlim(np.add(ax.get_zlim(), -0.35))  # This centres the part in its panel.
    _zoom(ax, 1.03)


def _blob(points: np.ndarray, centre: list[float], width: float) -> np.ndarray:
    return np.exp(-((points - centre) ** 2).sum(axis=-1) / (2 * width**2))


def _flow_round_obstacles() -> gm.Flow:
    wall = shapely.box(3, 0, 3.6, 5.5)
    yard = shapely.box(0, 0, 10, 10) - wall - shapely.Point(6.3, 5.5).buffer(1.2)
    vertices, faces = mesh = gm.flows.mesh_region(yard, 6000)
    centres = vertices[faces].mean(axis=1)
    a = gm.flows.vertex_masses(mesh, face_density=_blob(centres, [1.3, 3], 1.3))
    b = gm.flows.vertex_masses(mesh, face_density=_blob(centres, [9, 5.5], 1.5))
    return gm.wasserstein1(mesh, a, b, normalize=True)


@cache
def _universe() -> tuple[gm.cosmology.Mock, np.ndarray]:
    """A mock, and the linear field that is reconstructed from it."""
    mock = gm.cosmology.zeldovich_mock(GRID_SIDE, boxsize=BOX_SIZE)
    past = gm.cosmology.reconstruct(mock.positions, boxsize=BOX_SIZE)
    return mock, past.linear_density(GRID_SIDE)


def _draw_slab(ax: Any, positions: np.ndarray, size: float) -> None:
    slab = positions[abs(positions[:, 2] / BOX_SIZE - 0.5) < 0.03]
    ax.scatter(*slab[:, :2].T, s=size, color=INK, lw=0)
    ax.set(aspect="equal", xlim=(0, BOX_SIZE), ylim=(0, BOX_SIZE))


def _draw_field(ax: Any, field: np.ndarray) -> None:
    """Draw the middle slice, on the colour scale of the true field."""
    limit = 3 * gaussian_filter(_universe()[0].linear_density, 1, mode="wrap").std()
    middle = gaussian_filter(field, 1, mode="wrap")[:, :, GRID_SIDE // 2].T
    style = {"cmap": "RdBu_r", "clim": (-limit, limit), "interpolation": "bicubic"}
    ax.imshow(middle, origin="lower", extent=(0, BOX_SIZE, 0, BOX_SIZE), **style)


def overview() -> Figure:
    """One result of each main kind."""
    titles = "Cells of equal mass", "Stipples", "Remeshing", "Least flows", "The early universe"
    figure, (cells, dots, mesh, flow, field) = _panels(*titles, in_3d=(2,))
    gm.plot.cells(gm.quantize(_country(), 100, equal_mass=True), cells, points=False)
    _draw_stipples(dots, 10_000, contrast=2)
    _draw_mesh(mesh, gm.remesh(_flange(), 1500).to_trimesh())
    found = _flow_round_obstacles()
    gm.plot.flow(found, gm.plot.potential(found, flow), arrows=22)
    mock, linear_density = _universe()
    _draw_field(field, linear_density)
    _draw_slab(field, mock.positions, size=0.4)
    return figure


def laguerre() -> Figure:
    """The same sites, with equal weights and with optimal ones."""
    figure, (before, after, moves) = _panels(
        "Voronoi cells", "Laguerre cells of equal area", "From centroids to sites"
    )
    square = gm.Box([0, 0], [1, 1])
    points = np.random.default_rng(3).normal([0.42, 0.45], 0.13, (40, 2))
    plan = gm.transport(square, points)
    gm.plot.cells(gm.power_diagram(square, points), before)
    gm.plot.cells(plan, after)
    gm.plot.arrows(plan, gm.plot.cells(plan, moves))
    return figure


def equal_areas() -> Figure:
    """A population, and parts of equal area and of equal population."""
    figure, (people, areas, masses) = _panels(
        "Population density", "24 equal areas", "24 equal populations"
    )
    country = _country()
    gm.plot.density(country, people)
    for ring in shapely.get_rings(country.outline):
        people.plot(*ring.xy, color=INK, lw=1)
    gm.plot.cells(gm.quantize(country.outline, 24, equal_mass=True), areas, points=False)
    gm.plot.cells(gm.quantize(country, 24, equal_mass=True), masses, points=False)
    return figure


def grains() -> Figure:
    """Grains of the same volumes, with fixed seeds and with centroidal ones."""
    figure, (fixed, moved, outside) = _panels(
        "Fixed seeds, in section", "After quantize", "The periodic cube", in_3d=(2,)
    )
    rng = np.random.default_rng(0)
    volumes = rng.lognormal(size=200)
    seeds = rng.random((200, 3))
    cube = gm.Box([0, 0, 0], [1, 1, 1], periodic=True)
    round_grains = gm.quantize(cube, seeds, shares=volumes)
    gm.plot.section(gm.transport(cube, seeds, volumes), fixed, pixels=400)
    gm.plot.section(round_grains, moved, pixels=400)
    _zoom(gm.plot.patches(round_grains, outside), 1.05)
    return figure


def stippling() -> Figure:
    """A photograph, and dots for its ink and for the square of that."""
    figure, (photograph, plain, squared) = _panels(
        "Photograph", "12,000 dots", "With the ink squared"
    )
    photograph.imshow(_portrait().values.T, origin="lower", cmap="gray", clim=(0, 1))
    _draw_stipples(plain, 12_000, contrast=1)
    _draw_stipples(squared, 12_000, contrast=2)
    return figure


def remeshing() -> Figure:
    """A machined part, before and after."""
    titles = "Input", "1,000 vertices", "4,000 vertices"
    figure, (before, coarse, fine) = _panels(*titles, in_3d=(0, 1, 2))
    _draw_mesh(before, _flange())
    _draw_mesh(coarse, gm.remesh(_flange(), 1000).to_trimesh())
    _draw_mesh(fine, gm.remesh(_flange(), 4000).to_trimesh())
    return figure


def earth_movers_distance() -> Figure:
    """Two images, and the least flow from one to the other."""
    figure, (first, second, flow) = _panels("Before", "After", "Flow and potential")
    square = gm.Box([0, 0], [1, 1])
    a = gm.Grid.from_function(lambda x: _blob(x, [0.3, 0.35], 0.11), square, 64)
    b = gm.Grid.from_function(
        lambda x: _blob(x, [0.45, 0.82], 0.07) + _blob(x, [0.8, 0.4], 0.08), square, 64
    )
    gm.plot.density(a, first)
    gm.plot.density(b, second)
    found = gm.wasserstein1(square, a.values, b.values, normalize=True)
    gm.plot.flow(found, gm.plot.potential(found, flow), arrows=22)
    for ax in figure.axes:
        ax.set_axis_on()
        ax.set(xticks=[], yticks=[])
    return figure


def reconstruction() -> Figure:
    """The figure of the example: a survey, its linear field and its acoustic peak."""
    example = FOLDER.resolve().parents[1] / "examples" / "cosmology.py"
    with TemporaryDirectory() as folder, chdir(folder):
        return runpy.run_path(str(example))["figure"]


def save(figure: Figure, name: str) -> None:
    """Write a figure as a PNG with a palette, which makes it several times smaller."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI)
    plt.close(figure)
    picture = Image.open(buffer).convert("RGB")
    indexed = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1000)
    indexed.save(FOLDER / f"{name.replace('_', '-')}.png", optimize=True)


PICTURES = (
    overview,
    laguerre,
    equal_areas,
    grains,
    stippling,
    remeshing,
    earth_movers_distance,
    reconstruction,
)

if __name__ == "__main__":
    for draw in PICTURES:
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            save(draw(), draw.__name__)
