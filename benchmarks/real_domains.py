"""Surfaces, solids, voxels, archipelagos and text, each beside a box or a photograph."""

import json
import string
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import shapely
import trimesh
from harness import Table, best_time, parser
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage.data import camera

import geomot as gm

SITES = 20_000
DOTS = 10_000
SQUARE = gm.Box([0, 0], [1, 1])
CUBE = gm.Box([0, 0, 0], [1, 1, 1])
PAGE = (850, 1100)  # In pixels, as is the next.
MARGIN = 60
LAND = 0.3  # The part of a map that is above the sea.

Domains = Iterator[tuple[str, gm.Domain]]


def drawn(domain: gm.Domain, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws from the density, which are less even than those of one `sample`."""
    return rng.permutation(domain.sample(8 * count, rng))[:count]


def island_map(smoothness: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of 512 x 512 pixels. Its islands are a few times `smoothness` pixels wide."""
    heights = ndimage.gaussian_filter(rng.standard_normal((512, 512)), smoothness)
    return (heights > np.quantile(heights, 1 - LAND)).astype(float)


def island_polygons(count: int, rng: np.random.Generator) -> shapely.Geometry:
    """The union of `count` ragged discs of unequal sizes."""
    radii = rng.lognormal(0, 0.6, (count, 1))
    radii *= np.sqrt(LAND / np.pi / (radii**2).sum())
    shores = radii * rng.uniform(0.8, 1.2, (count, 12)) * np.exp(2j * np.pi * np.arange(12) / 12)
    corners = rng.random((count, 1, 2)) + np.stack([shores.real, shores.imag], axis=-1)
    return shapely.union_all(shapely.polygons(corners))


def page(font_size: int, rng: np.random.Generator) -> gm.Grid:
    """Random words in black on white."""
    image = Image.new("L", PAGE, 255)
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(font_size)
    letters = list(string.ascii_lowercase + 5 * " ")
    for top in range(MARGIN, PAGE[1] - MARGIN - font_size, round(1.4 * font_size)):
        line = "".join(rng.choice(letters, round(2 * (PAGE[0] - 2 * MARGIN) / font_size)))
        pen.text((MARGIN, top), line, fill=0, font=font)
    return gm.Grid(255.0 - np.asarray(image)[::-1].T)


def bodies(kind: Callable[..., gm.Domain], files: list[Path]) -> Domains:
    yield "knobbly ring", kind(inputs.ring(20_000))
    yield "thin ring", kind(trimesh.creation.torus(0.5, 0.03, 400, 24))
    for file in files:
        yield file.stem, kind(trimesh.load_mesh(file))


def voxels() -> Domains:
    clouds = inputs.clouds(64**3, 3)
    yield "clouds", gm.Grid(clouds, CUBE)
    yield "clouds, half blank", gm.Grid(np.maximum(clouds - np.median(clouds), 0), CUBE)


def archipelagos(files: list[Path], rng: np.random.Generator) -> Domains:
    for count in (40, 400, 4000):
        land = island_polygons(count, rng)
        yield f"{len(land.geoms):,} polygons", gm.Region(land)
    for smoothness in (16, 6, 2):
        mask = island_map(smoothness, rng)
        yield f"{ndimage.label(mask)[1]:,} islands of pixels", gm.Grid(mask, SQUARE)
    for file in files:
        yield file.stem, gm.Region(json.loads(file.read_text()))


def compare(
    title: str,
    prepare: Callable[[gm.Domain], Callable[[], gm.Transport | gm.Quantization]],
    reference: tuple[str, gm.Domain],
    domains: Domains,
    target: float,
) -> None:
    table = Table(title, "Seconds", "Steps", f"Over the {reference[0]} (target {target})")
    unit, result = best_time(prepare(reference[1]), warm_up=True)
    table.add(reference[0], unit, result.n_iter, 1.0)
    for name, domain in domains:
        seconds, result = best_time(prepare(domain))
        met = result.converged and seconds <= target * unit
        table.add(name, seconds, result.n_iter, seconds / unit, met=met)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--meshes", type=Path, nargs="*", default=[], help="closed meshes")
    options.add_argument("--regions", type=Path, nargs="*", default=[], help="projected GeoJSON")
    options.add_argument("--only", help="a word of the title of the one table to print")
    arguments = options.parse_args()
    inputs.rng = generator = np.random.default_rng(arguments.seed)

    def transport(domain: gm.Domain) -> Callable[[], gm.Transport]:
        return partial(gm.transport, domain, drawn(domain, SITES, generator))

    def stipple(domain: gm.Domain) -> Callable[[], gm.Quantization]:
        return partial(gm.quantize, domain, DOTS, equal_mass=True, rng=arguments.seed)

    square = ("square", SQUARE)
    cube = ("cube", CUBE)
    photograph = ("photograph", gm.Grid(255.0 - camera()[::-1].T))
    pages = ((f"letters of {size} pixels", page(size, generator)) for size in (14, 24, 60))
    lands = archipelagos(arguments.regions, generator)
    tables = {
        "20,000 sites on a surface": (transport, square, bodies(gm.Surface, arguments.meshes), 6),
        "20,000 sites in a solid": (transport, cube, bodies(gm.Solid, arguments.meshes), 3),
        "20,000 sites on 64³ voxels": (transport, cube, voxels(), 5),
        "20,000 sites on an archipelago": (transport, square, lands, 15),
        "10,000 dots of equal mass on text": (stipple, photograph, pages, 8),
    }
    for heading, row in tables.items():
        if (arguments.only or "") in heading:
            compare(heading, *row)
    Table.finish()
