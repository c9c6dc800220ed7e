"""The mesh of particle-mesh methods. Voxel ``[i, j, k]`` is centred at ``(i, j, k) + 0.5``."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from geomot._base.arrays import Floats
from geomot._base.resources import thread_count
from geomot._base.validation import LONGEST, as_floats, refuse_entries
from geomot._engine import Frame
from geomot.domains import Box

# Points are handled so many at a time, which bounds the memory that randoms need.
CHUNK = 2**15
SEARCH_CHUNK = 2**21  # More where cells are searched, since each search builds a tree of all sites.


def periodic_box(boxsize: ArrayLike) -> Box:
    """Return the box from the origin to one side, or three."""
    sides = as_floats("boxsize", boxsize, limit=LONGEST)
    if sides.shape not in ((), (3,)):
        raise ValueError(f"boxsize has shape {sides.shape}; it must be one number or three")
    refuse_entries("boxsize", sides, sides <= 0, "it must be positive")
    return Box(np.zeros(3), np.full(3, sides), periodic=True)


def chunks(count: int, length: int = CHUNK) -> list[slice]:
    """Divide a number of rows into runs."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Voxels that fill a frame. Beyond a wall, a field keeps the value that it has there."""

    frame: Frame
    shape: tuple[int, ...]

    @classmethod
    def with_spacing(cls, frame: Frame, spacing: float) -> Self:
        """Return voxels of about this side, and at least two between walls."""
        least = np.where(frame.periodic, 1, 2)
        counts = np.maximum(np.rint((frame.corner - frame.origin) / spacing), least)
        return cls(frame, tuple(int(count) for count in counts))

    def refined(self, factor: int) -> Self:
        """Return the mesh with each voxel divided this many times along each axis."""
        return type(self)(self.frame, tuple(factor * count for count in self.shape))

    @property
    def size(self) -> int:
        """The number of voxels."""
        return int(np.prod(self.shape))

    @property
    def sides(self) -> Floats:
        """The sides of the frame."""
        return self.frame.corner - self.frame.origin

    @property
    def steps(self) -> Floats:
        """The sides of a voxel."""
        return self.sides / self.shape

    @property
    def modes(self) -> list[str]:
        """How `scipy.ndimage` is to extend a field along each axis."""
        return ["wrap" if repeats else "nearest" for repeats in self.frame.periodic]

    def axes(self) -> list[Floats]:
        """Return the coordinates of the centres, to broadcast against a field."""
        indices = np.indices(self.shape, sparse=True)
        return [self.frame.origin[k] + (indices[k] + 0.5) * self.steps[k] for k in range(3)]

    def centres(self, voxels: Any) -> Floats:
        """Return the centres of the voxels with these flat indices, as rows."""
        indices = np.stack(np.unravel_index(voxels, self.shape), axis=1)
        return self.frame.origin + (indices + 0.5) * self.steps

    def wavenumbers(self, *, nyquist: bool = True) -> list[Floats]:
        """Return the components of k, to broadcast against `transform`.

        A derivative has no sign at the Nyquist frequency, so ``nyquist=False`` makes that zero.
        """
        found = []
        for axis, count in enumerate(self.shape):
            turns = np.rint((fft.rfftfreq if axis == 2 else fft.fftfreq)(count, 1 / count))
            kept = nyquist | (2 * abs(turns) != count)
            found.append(2 * np.pi / self.sides[axis] * turns * kept)
        return list(np.meshgrid(*found, indexing="ij", sparse=True))

    def squared_wavenumbers(self) -> Floats:
        """Return k² for each mode of `transform`."""
        kx, ky, kz = self.wavenumbers()
        return kx**2 + ky**2 + kz**2

    def transform(self, field: Floats) -> Any:
        """Return the Fourier modes of a real field."""
        return fft.rfftn(field, workers=thread_count())

    def synthesize(self, modes: Any) -> Floats:
        """Undo `transform`."""
        return fft.irfftn(modes, self.shape, workers=thread_count())

    def paint(self, points: Floats, weights: Floats | None = None) -> Floats:
        """Return the weight in each voxel, by cloud-in-cell assignment."""
        sums = np.zeros(self.size)
        for rows in chunks(len(points)):
            for voxels, parts in self._stencil(points[rows]):
                np.add.at(sums, voxels, parts if weights is None else parts * weights[rows])
        return sums.reshape(self.shape)

    def read(self, fields: Floats, points: Floats) -> Floats:
        """Interpolate a field trilinearly. One with components on a last axis gives rows."""
        table = fields.reshape(self.size, -1)
        values = np.zeros((len(points), table.shape[1]))
        for rows in chunks(len(points)):
            for voxels, parts in self._stencil(points[rows]):
                values[rows] += parts[:, None] * table.take(voxels, axis=0)
        return values.reshape(len(points), *fields.shape[3:])

    def _stencil(self, points: Floats) -> list[tuple[Any, Floats]]:
        """Return the eight voxels round each point as flat indices, with their weights."""
        along_axes = []
        for axis, count in enumerate(self.shape):
            at = (points[:, axis] - self.frame.origin[axis]) / self.steps[axis] - 0.5
            at = at % count if self.frame.periodic[axis] else at.clip(0, count - 1)
            below = at.astype(np.int64)
            ahead = at - below
            stride = int(np.prod(self.shape[axis + 1 :]))
            along_axes.append(
                [(below % count * stride, 1 - ahead), ((below + 1) % count * stride, ahead)]
            )
        return [(i + j + k, u * v * w) for (i, u), (j, v), (k, w) in product(*along_axes)]

    def smooth(self, field: Floats, scale: float) -> Floats:
        """Convolve a field with a Gaussian whose standard deviation is `scale`."""
        # A Gaussian as wide as the frame has flattened the field already.
        widths = np.minimum(scale / self.steps, self.shape)
        return ndimage.gaussian_filter(field, widths, mode=self.modes)

    def resample(self, field: Floats, shape: tuple[int, ...]) -> Floats:
        """Return a field on other voxels, with just those of its modes that both can hold."""
        workers = thread_count()
        for axis in np.argsort(np.divide(shape, self.shape)):  # Shrink first, for memory.
            old, new = self.shape[axis], shape[axis]
            if old == new:
                continue
            lines = np.moveaxis(field, axis, -1)
            if self.frame.periodic[axis]:
                turns = np.arange((min(old, new) + 1) // 2)
                recentred = np.exp(1j * np.pi * turns * (1 / new - 1 / old))
                modes = fft.rfft(lines, norm="forward", workers=workers)[..., turns] * recentred
                lines = fft.irfft(modes, new, norm="forward", workers=workers)
            else:
                modes = fft.dct(lines, norm="forward", workers=workers)
                lines = fft.idct(modes, n=new, norm="forward", workers=workers)
            field = np.moveaxis(lines, -1, axis)
        return np.ascontiguousarray(field)
