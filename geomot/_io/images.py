"""Reads a picture as a density."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot.arrays import Floats
from geomot.validation import as_floats, as_numbers, check_not_negative, check_size

# ITU-R BT.601, as Pillow converts to grey. Whole numbers keep white exactly white.
LUMA = (299, 587, 114)


def read_density(picture: str | PathLike[str] | ArrayLike, *, invert: bool) -> Floats:
    """Return brightness or darkness times opacity, by rows from the top, with white as 1."""
    pixels = as_numbers("image", _decode(picture))
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or pixels.size == 0:
        raise ValueError(
            f"image has shape {pixels.shape}; it must be (rows, columns), with 1 to 4 channels"
        )
    check_size("image", pixels.size, 32)
    channels = check_not_negative("image", as_floats("image", pixels))
    white = _white(pixels)

    density = channels[..., 0]
    if channels.shape[2] >= 3:
        density = (channels[..., :3] * LUMA).sum(axis=2) / sum(LUMA)
    density = (np.maximum(white - density, 0) if invert else density) / white
    if channels.shape[2] % 2 == 0:
        density *= channels[..., -1] / white
    if not density.any():
        blank = "white" if invert else "black"
        raise ValueError(f"image is all {blank} or transparent, so its density is all zero")
    result: Floats = density
    return result


def _white(pixels: NDArray[Any]) -> float:
    """Unsigned 8 and 16 bit have their full range. Others take the first usual one that fits."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return float(np.iinfo(pixels.dtype).max)
    brightest = float(pixels.max())
    return next((white for white in (1.0, 255.0, 65535.0) if brightest <= white), brightest)


def _decode(picture: Any) -> Any:
    from PIL import Image, ImageOps, UnidentifiedImageError

    if isinstance(picture, str | PathLike):
        try:
            # Given a path, Pillow maps a TIFF into memory, and scrambles one that is turned.
            with open(picture, "rb") as file, Image.open(file) as opened:
                return _decode(opened)
        except UnidentifiedImageError:
            raise ValueError("image cannot be read: it is in no format that Pillow knows") from None
        except Image.DecompressionBombError as error:
            raise ValueError(f"image cannot be read: {error}") from None
    if not isinstance(picture, Image.Image):
        return picture
    upright = ImageOps.exif_transpose(picture)
    # Pillow clips deep grey levels to 8 bits when it converts them.
    if upright.mode.startswith(("I", "F")):
        grey, key = np.asarray(upright), upright.info.get("transparency")
        return grey if key is None else np.dstack([grey, np.uint16(65535) * (grey != key)])
    return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))
