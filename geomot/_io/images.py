"""Reads a picture as a density."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from threading import Lock
from typing import IO, TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats
from geomot._base.resources import check_size, thread_count
from geomot._base.validation import as_floats, as_number, as_numbers, refuse_entries

if TYPE_CHECKING:
    from PIL import Image

# ITU-R BT.601, as Pillow converts to grey. Whole numbers keep white exactly white.
LUMA = (299, 587, 114)
# Lanczos resampling rings by up to this fraction of white, beyond both black and white.
OVERSHOOT = 0.5
# In these formats the further frames are previews, layers or other sizes of the first.
ONE_PICTURE = ("MPO", "PSD")
BYTES_PER_SAMPLE = 32
BYTE_TO_WORD = 257  # Takes 255 to 65,535.

_AVIF_SETTING = Lock()


@dataclass(frozen=True)
class Pixels:
    """The samples of an upright picture, and what they mean."""

    samples: NDArray[Any]  # Rows from the top, columns, and grey or RGB with or without alpha.
    full_scale: float | None = None  # The value of white, if the file says.
    is_blank: NDArray[np.bool_] | None = None  # Where the file has no data.
    white_is_zero: bool = False
    is_premultiplied: bool = False  # Whether the colours are already multiplied by alpha.


def read_density(
    picture: str | PathLike[str] | ArrayLike, *, invert: bool, white: float | Literal["max"] | None
) -> Floats:
    """Return brightness or darkness times opacity, by rows from the top, with white as 1."""
    pixels = _as_pixels(picture)
    samples = pixels.samples
    if samples.ndim == 2:
        samples = samples[..., None]
    if samples.ndim != 3 or not 1 <= samples.shape[2] <= 4 or samples.size == 0:
        raise ValueError(
            f"image has shape {samples.shape}; it must be (rows, columns), with 1 to 4 channels"
        )
    check_size("image", samples.size, BYTES_PER_SAMPLE)
    if pixels.is_blank is not None:
        samples = np.where(pixels.is_blank[..., None], samples.dtype.type(0), samples)
    values = samples if samples.dtype.kind in "bu" else as_floats("image", samples)
    full_scale = pixels.full_scale or _full_scale(samples)
    n_colours = 3 if samples.shape[2] >= 3 else 1
    colours = values[..., :n_colours]
    white_is_zero = pixels.white_is_zero
    if white_is_zero and _has_range(samples):
        colours = full_scale - colours
        white_is_zero = False
        if pixels.is_blank is not None:
            colours[pixels.is_blank] = 0

    grey = np.einsum("rck,k->rc", colours, LUMA) / sum(LUMA) if n_colours == 3 else colours[..., 0]
    level = _white_level(colours, full_scale, white)
    opacity: Floats | float = 1.0
    if samples.shape[2] > n_colours:
        # Alpha has the type's own scale, unless it plainly shares a larger one with the colours.
        opaque = level if values[..., -1].max() > (1 + OVERSHOOT) * full_scale else full_scale
        opacity = np.clip(values[..., -1] / opaque, 0, 1)
        if pixels.is_premultiplied:
            grey = grey / np.where(opacity > 0, opacity, 1)
    grey = np.maximum(grey, 0, dtype=float)
    is_reversed = invert != white_is_zero
    density = (np.maximum(level - grey, 0) if is_reversed else grey) / level
    density *= opacity
    if pixels.is_blank is not None:
        density[pixels.is_blank] = 0
    if not density.any():
        blank = "white" if invert else "black"
        raise ValueError(f"image is all {blank} or transparent, so its density is all zero")
    return density


def _has_range(samples: NDArray[Any]) -> bool:
    return samples.dtype.kind == "u" and samples.itemsize <= 2


def _full_scale(samples: NDArray[Any]) -> float:
    """Return the value of white for a type of sample."""
    if _has_range(samples):
        return float(np.iinfo(samples.dtype).max)
    if samples.dtype.kind in "bf":
        return 1.0
    is_mask = ((samples == 0) | (samples == 1)).all()
    return 1.0 if is_mask else 255.0


def _white_level(colours: NDArray[Any], full_scale: float, white: Any) -> float:
    """Return the value that counts as white, and refuse colours that do not fit it."""
    shown = colours[..., 0] if colours.shape[2] == 1 else colours  # Grey has two indices.
    if white is None:
        level = full_scale
        if colours.max() > (limit := (1 + OVERSHOOT) * level):
            remedy = f"white is {level:g} for this type, so give white=, such as 255 or 'max'"
            refuse_entries("image", shown, shown > limit, remedy)
    elif isinstance(white, str) and white == "max":
        level = max(float(colours.max()), 0.0) or full_scale
    else:
        level = as_number("white", white)
    if (darkest := colours.min()) < 0:
        # Ringing is slight beside the picture. More than that is signed data, or a no-data code.
        negative = -np.minimum(colours, 0).sum()
        if darkest < -OVERSHOOT * level or negative > OVERSHOOT * colours.sum():
            refuse_entries("image", shown, shown == darkest, "image must be zero or more")
    return level


def _as_pixels(picture: Any) -> Pixels:
    from PIL import Image

    if isinstance(picture, str | PathLike):
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that is turned.
        with open(picture, "rb") as file:
            try:
                return _from_file(file)
            except MemoryError:
                raise
            except Exception as error:
                raise ValueError(f"image cannot be read: {error}") from error
    if isinstance(picture, Image.Image):
        return from_pillow(picture)
    return Pixels(as_numbers("image", picture))


def _from_file(file: IO[bytes]) -> Pixels:
    from PIL import TiffImagePlugin, UnidentifiedImageError

    is_tiff = file.read(4) in TiffImagePlugin.PREFIXES
    file.seek(0)
    if is_tiff:
        from geomot._io.tiff import read_tiff

        return read_tiff(file)
    try:
        opened = _open(file)
    except UnidentifiedImageError:
        raise ValueError("it is in no format that Pillow knows") from None
    with opened:
        if getattr(opened, "is_animated", False) and opened.format not in ONE_PICTURE:
            raise ValueError("it has several frames; save one of them alone")
        return from_pillow(opened)


def _open(file: IO[bytes]) -> Image.Image:
    """Read a header. Pillow then gives an AVIF decoder its threads, from a setting of its own."""
    from PIL import AvifImagePlugin, Image

    with _AVIF_SETTING:
        before = AvifImagePlugin.DEFAULT_MAX_THREADS
        AvifImagePlugin.DEFAULT_MAX_THREADS = thread_count()
        try:
            return Image.open(file)
        finally:
            AvifImagePlugin.DEFAULT_MAX_THREADS = before


def from_pillow(picture: Image.Image) -> Pixels:
    """Decode the current frame, and turn it upright."""
    from PIL import ImageOps

    # Pillow clips deep grey levels to 8 bits when it converts them.
    is_deep = picture.mode.startswith(("I", "F"))
    if picture.format == "FITS" and is_deep:
        raise ValueError(
            "Pillow misreads FITS of over 8 bits; save it as TIFF, or pass the array from astropy"
        )
    # It also keeps only the high byte of 16-bit colours, which are scaled back to the file's range.
    has_deep_colours = any(";16" in str(tile.args) for tile in getattr(picture, "tile", ()))
    has_deep_colours &= picture.format in ("PNG", "TIFF")
    upright = ImageOps.exif_transpose(picture)
    if not is_deep:
        opaque_mode = "L" if upright.mode == "L" else "RGB"
        mode = "RGBA" if upright.has_transparency_data else opaque_mode
        colours = np.asarray(upright.convert(mode))
        pixels = Pixels(colours * np.uint16(BYTE_TO_WORD) if has_deep_colours else colours)
    else:
        grey = np.asarray(upright)
        key = upright.info.get("transparency")
        pixels = Pixels(grey, is_blank=None if key is None else grey == key)
        if picture.format == "PPM" and picture.mode == "I":
            pixels = replace(pixels, full_scale=float(np.iinfo(np.uint16).max))
    if picture.format == "TIFF":
        from geomot._io.tiff import with_tags

        return with_tags(pixels, picture, upright)
    return pixels
