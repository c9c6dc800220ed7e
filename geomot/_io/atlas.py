"""Packs the base colours of several materials into one picture.

trimesh's own packing wraps the UV of each vertex into the unit square, which tears a face that
spans two repeats of a tiled picture. Here a picture is repeated as far as its UVs reach.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._io.materials import base_colour, picture_of
from geomot._io.surfaces import FileSurface

MARGIN = 4  # Texels round each patch, so that filtering does not reach the next.
LONGEST_PATCH = 4096  # In texels. Many repeats of a picture are scaled down to this.


def pack(surface: FileSurface) -> tuple[Any, Floats]:
    """Return the picture, and the UV of each corner in it, shape (m, 3, 2)."""
    from PIL import Image

    numbers = surface.material_numbers
    uvs = np.zeros((len(numbers), 3, 2)) if surface.corner_uvs is None else surface.corner_uvs
    uvs = np.nan_to_num(uvs, posinf=0, neginf=0)
    texels = np.empty_like(uvs)
    patches = {}
    for number in np.unique(numbers):
        material = surface.materials[number] if number >= 0 else None
        patches[number], texels[numbers == number] = _patch(material, uvs[numbers == number])

    places = _shelved({number: patch.shape[1::-1] for number, patch in patches.items()})
    size = np.max([np.add(places[k], patch.shape[1::-1]) for k, patch in patches.items()], axis=0)
    pixels = np.zeros((size[1], size[0], 4), dtype=np.uint8)
    for number, patch in patches.items():
        left, bottom = places[number]
        pixels[bottom : bottom + patch.shape[0], left : left + patch.shape[1]] = patch
        texels[numbers == number] += places[number]
    return Image.fromarray(pixels[::-1]), texels / size


def _patch(material: Any, uvs: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Return the texels that UVs cover, from the bottom row up, and the UVs' places among them."""
    from PIL import Image

    picture = picture_of(material)
    if picture is None:
        picture = Image.new("RGBA", (1, 1), "white")
        uvs = np.zeros_like(uvs)
    reach = np.ptp(uvs, axis=(0, 1))
    size = np.minimum(picture.size, LONGEST_PATCH / np.maximum(reach, 1)).clip(1).astype(int)
    tile = np.asarray(picture.convert("RGBA").resize(tuple(size)))[::-1]
    tile = np.rint(tile * base_colour(material).astype(np.float32)).astype(np.uint8)
    # A tile of one texel looks the same however often it is repeated.
    texels = np.where(size > 1, uvs * size, 0.5)
    lows = np.floor(texels.min(axis=(0, 1))).astype(int) - MARGIN
    highs = np.ceil(texels.max(axis=(0, 1))).astype(int) + MARGIN
    columns, rows = (np.arange(lows[axis], highs[axis]) % size[axis] for axis in (0, 1))
    return tile[rows][:, columns], texels - lows


def _shelved(sizes: dict[int, tuple[int, ...]]) -> dict[int, tuple[int, int]]:
    """Place rectangles in rows, the tallest first, in a roughly square area."""
    row_width = np.sqrt(sum(width * height for width, height in sizes.values()))
    places = {}
    left = bottom = top = 0
    for number in sorted(sizes, key=lambda number: -sizes[number][1]):
        if left >= row_width:
            left = 0
            bottom = top
        places[number] = left, bottom
        left += sizes[number][0]
        top = max(top, bottom + sizes[number][1])
    return places
