"""Seeded transport problems on the unit square or cube, with equal target masses."""

from dataclasses import dataclass

import numpy as np
from scipy import fft


@dataclass(frozen=True)
class Problem:
    sites: np.ndarray
    image: np.ndarray | None = None  # image[ix, iy]; its longer side has length 1
    periodic: bool = False

    @property
    def upper(self) -> np.ndarray:
        """The corner of the domain that faces the origin."""
        if self.image is None:
            return np.ones(self.sites.shape[1])
        return np.array(self.image.shape) / max(self.image.shape)


def uniform(n: int, dim: int, rng: np.random.Generator) -> Problem:
    return Problem(rng.random((n, dim)))


def blobs(n: int, dim: int, rng: np.random.Generator) -> Problem:
    """Five Gaussian clumps: every cell ends far from its site."""
    centres = rng.uniform(0.25, 0.75, (5, dim))
    return Problem(centres[rng.integers(5, size=n)] + 0.04 * rng.standard_normal((n, dim)))


def shell(n: int, dim: int, rng: np.random.Generator) -> Problem:
    """Sites near a circle or sphere that lies outside the domain: long thin cells."""
    direction = rng.standard_normal((n, dim))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    return Problem(2.0 + direction * (0.5 + 0.05 * rng.random((n, 1))))


def photo(n: int, dim: int, rng: np.random.Generator) -> Problem:
    """Uniform sites against a 512 x 512 photograph with a contrast of 255 to 1."""
    from skimage.data import camera

    return Problem(rng.random((n, 2)), image=np.maximum(255.0 - camera()[::-1].T, 1.0))


def horse(n: int, dim: int, rng: np.random.Generator) -> Problem:
    """Sites spread over the frame of a silhouette, two thirds of which is blank."""
    from skimage import data

    image = 1.0 - data.horse()[::-1].T
    return Problem(rng.random((n, 2)) * image.shape / max(image.shape), image=image)


def web(n: int, dim: int, rng: np.random.Generator) -> Problem:
    """A periodic cosmic web: a lattice pushed into sheets and filaments (Zel'dovich)."""
    side = round(n ** (1 / dim))
    axes = [fft.fftfreq(side, 1 / side)] * (dim - 1) + [fft.rfftfreq(side, 1 / side)]
    k = np.meshgrid(*axes, indexing="ij", sparse=True)
    k2 = sum(c**2 for c in k)
    k2.flat[0] = np.inf
    shape = (side,) * dim
    delta = fft.rfftn(rng.standard_normal(shape)) * k2**-0.5 * np.exp(-k2 * (4 / side) ** 2)
    delta *= 1.5 / fft.irfftn(delta, shape).std()
    push = np.stack([fft.irfftn(1j * c * delta / (2 * np.pi * k2), shape).ravel() for c in k], 1)
    lattice = (np.indices(shape).reshape(dim, -1).T + 0.5) / side
    return Problem((lattice + push) % 1.0, periodic=True)


KINDS = {f.__name__: f for f in (uniform, blobs, shell, photo, horse, web)}


def make(name: str, seed: int = 0) -> Problem:
    """Build a problem from a name such as 'blobs-2d-100000', or from a snapshot's .npz file."""
    if name.endswith(".npz"):
        snapshot = np.load(name)
        sites = snapshot["positions"].astype(float) / float(snapshot["box_size"])
        return Problem(sites % 1.0, periodic=True)
    kind, dim, n = name.split("-")
    return KINDS[kind](int(float(n)), int(dim[0]), np.random.default_rng(seed))
