"""Wasserstein-1 on large grids of pixels and voxels, on one thread."""

from functools import partial

import inputs
import numpy as np
import skimage
from harness import Table, best_time, parser
from scipy import fft, ndimage

import geomot as gm

PHOTOGRAPHS = [("camera", "astronaut"), ("moon", "brick"), ("grass", "gravel")]
MOST_TRANSFORMS = 300
WIDEST_GAP = 0.02
VOXELS = 100_000
MOST_SECONDS = 3


def photograph(name: str) -> np.ndarray:
    image = getattr(skimage.data, name)()
    return skimage.color.rgb2gray(image) if image.ndim == 3 else image / 255


def volumes(rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    clouds = [inputs.clouds(VOXELS, 3) for _ in range(2)]
    noise = list(rng.random((2, *clouds[0].shape)))
    smooth = [ndimage.gaussian_filter(each - 0.5, 3) for each in noise]
    places = np.moveaxis(np.indices(clouds[0].shape), 0, -1) / len(clouds[0])
    radii = [np.linalg.norm(places - centre, axis=-1) for centre in rng.uniform(0.25, 0.75, (2, 3))]
    return {
        "Clouds": clouds,
        "White noise": noise,
        "Log-normal fields": [np.exp(each / each.std()) for each in smooth],
        "Gaussians": [np.exp(-((radii[0] / 0.14) ** 2)), np.exp(-((radii[1] / 0.2) ** 2))],
        "Balls": [1.0 * (each < 0.2) for each in radii],
    }


def timed(a: np.ndarray, b: np.ndarray, **options: object) -> tuple[float, float]:
    """Return the seconds, and the relative gap between the bounds on the Euclidean distance."""
    box = gm.Box(np.zeros(a.ndim), np.ones(a.ndim))
    solve = partial(gm.wasserstein1, box, a, b, normalize=True, workers=1, **options)
    seconds, result = best_time(solve)
    return seconds, 1 - result.lower_bound / result.upper_bound


if __name__ == "__main__":
    inputs.rng = np.random.default_rng(parser(__doc__).parse_args().seed)
    table = Table(
        "512² photographs to 1e-3",
        "Seconds",
        f"In calls of `dctn` (target {MOST_TRANSFORMS})",
        f"Gap of the bounds (target {WIDEST_GAP})",
    )
    for names in PHOTOGRAPHS:
        a, b = map(photograph, names)
        seconds, gap = timed(a, b, tol=1e-3)
        transforms = seconds / best_time(partial(fft.dctn, a))[0]
        met = transforms <= MOST_TRANSFORMS and gap <= WIDEST_GAP
        table.add(" and ".join(names), seconds, transforms, gap, met=met)
    table = Table("512² photographs, masked", "Seconds", "With `discrete`", "Gap of the bounds")
    x, y = np.indices((512, 512)) / 512
    mask = ((abs(x - 0.5) > 0.03) | (abs(y - 0.5) > 0.3)) & (np.hypot(x - 0.2, y - 0.8) > 0.1)
    a, b = (mask * photograph(name) for name in PHOTOGRAPHS[0])
    seconds, gap = timed(a, b, mask=mask)
    discrete = timed(a, b, mask=mask, discrete=True)[0]
    met = seconds <= discrete and gap <= WIDEST_GAP
    table.add("A wall and a disc", seconds, discrete, gap, met=met)
    table = Table("46³ voxels to 1e-4", f"Seconds (target {MOST_SECONDS})", "Gap of the bounds")
    for name, pair in volumes(inputs.rng).items():
        seconds, gap = timed(*pair)
        table.add(name, seconds, gap, met=seconds <= MOST_SECONDS)
    Table.finish()
