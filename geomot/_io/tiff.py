"""TIFF images, as cameras, microscopes and GIS programs write them.

tifffile reads the structure, and the samples of grey and RGB pictures. Pillow decodes other colour
spaces, and the compressions for which tifffile would need more packages, such as LZW and JPEG.
"""

from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR

from geomot._base.validation import as_numbers
from geomot._io.images import Pixels, from_pillow

BITS_PER_SAMPLE = 258
PHOTOMETRIC_INTERPRETATION = 262
ORIENTATION = 274
GDAL_NODATA = 42113
# What tifffile decodes by itself.
PLAIN_COMPRESSIONS = (
    COMPRESSION.NONE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.LZMA,
    COMPRESSION.PACKBITS,
)
COLOUR_CHANNELS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
# The values of the Orientation tag in TIFF 6.0 that need each step, in this order.
TRANSPOSED = (5, 6, 7, 8)
MIRRORED = (2, 3, 6, 7)
UPSIDE_DOWN = (3, 4, 7, 8)
UPRIGHT = 1
NO_DATA_RTOL = 2e-6  # GDAL's text may have fewer digits than the number, as in -3.40282e+38.
ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_tiff(file: IO[bytes]) -> Pixels:
    """Read the one picture of a file. Previews are skipped, and a mask blanks what it hides."""
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = [page.aspage() for page in tiff.pages]
        # A page that is at most half as wide as another is a preview, whether it says so or not.
        widest = max((page.imagewidth for page in pages), default=0)
        pages = [page for page in pages if 2 * page.imagewidth > widest]
        pages = [page for page in pages if not page.is_reduced] or pages
        masks = [page for page in pages if page.is_mask]
        pictures = [page for page in pages if not page.is_mask]
        # ImageJ lists only the first page of a large stack.
        count = max(len(pictures), (tiff.imagej_metadata or {}).get("images", 0))
        page = _the_picture(pictures, count)
        orientation = page.tags.valueof(ORIENTATION, UPRIGHT)
        if _is_plain(page):
            pixels = _from_samples(page, orientation)
        else:
            pixels = _through_pillow(file, page)
        for mask in masks:
            hidden = _upright(mask.asarray(maxworkers=1) == 0, orientation)
            is_blank = hidden if pixels.is_blank is None else hidden | pixels.is_blank
            pixels = replace(pixels, is_blank=is_blank)
        return pixels


def with_tags(pixels: Pixels, picture: Any, upright: Image.Image) -> Pixels:
    """Apply the tags that Pillow ignores. It undoes WhiteIsZero only for up to 8 bits."""
    tags = picture.tag_v2
    stored = np.asarray(upright)
    if tags.get(PHOTOMETRIC_INTERPRETATION) == PHOTOMETRIC.MINISWHITE:
        if stored.itemsize > 1:
            pixels = replace(pixels, white_is_zero=True)
        else:
            stored = ~stored
    if stored.dtype.kind == "u" and stored.itemsize == 2:
        pixels = replace(pixels, full_scale=2.0 ** tags[BITS_PER_SAMPLE][0] - 1)
    return replace(pixels, is_blank=_no_data(stored, tags.get(GDAL_NODATA)))


def _the_picture(pictures: list[Any], count: int) -> Any:
    if not pictures:
        raise ValueError("it holds no picture, or is cut short")
    page = pictures[0]
    if (count := max(count, page.imagedepth)) > 1:
        raise ValueError(
            f"it is a stack of {count} pictures; save one of them alone, or make a Grid of voxels "
            "from tifffile.imread"
        )
    is_grey = COLOUR_CHANNELS.get(page.photometric) == 1
    if is_grey and page.samplesperpixel > 1 + _has_alpha(page):
        raise ValueError(f"it has {page.samplesperpixel} bands; save one of them alone, or as RGB")
    limit = 2 * (Image.MAX_IMAGE_PIXELS or np.inf)  # Where Pillow refuses the other formats.
    if page.imagewidth * page.imagelength > limit:
        raise ValueError(f"it has over the limit of {limit:,} pixels")
    ends = np.add(page.dataoffsets, page.databytecounts)
    if ends.max(initial=0) > page.parent.filehandle.size:
        raise ValueError("it is cut short")
    return page


def _has_alpha(page: Any) -> bool:
    return bool(page.extrasamples) and page.extrasamples[0] in ALPHAS


def _is_plain(page: Any) -> bool:
    return (
        page.photometric in COLOUR_CHANNELS
        and page.compression in PLAIN_COMPRESSIONS
        and page.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
        and page.bitspersample in (8, 16, 32, 64)
    )


def _through_pillow(file: IO[bytes], page: Any) -> Pixels:
    """Pillow swaps the bytes of some wide samples, and changes the type of others."""
    is_grey = page.samplesperpixel == 1
    has_no_data = GDAL_NODATA in page.tags
    kind = page.dtype.kind + str(page.bitspersample)
    is_safe = (
        kind in ("b1", "u2", "u4", "u8")
        or (kind == "u16" and (is_grey or not has_no_data))
        or (kind in ("u12", "i16", "i32", "f32") and is_grey and page.parent.byteorder == "<")
    )
    with suppress(UnidentifiedImageError):
        if is_safe:
            with Image.open(file) as opened:
                opened.seek(page.index)
                return from_pillow(opened)
    raise ValueError(
        f"its samples of {page.bitspersample} bits cannot be decoded as they are stored; save it "
        "with 8, 16, 32 or 64 bits, and with deflate or no compression"
    )


def _from_samples(page: Any, orientation: int) -> Pixels:
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = _upright(np.concatenate(planes, axis=2), orientation)
    n_colours = COLOUR_CHANNELS[page.photometric]
    return Pixels(
        as_numbers("image", samples[..., : n_colours + _has_alpha(page)]),
        is_blank=_no_data(samples[..., :n_colours], page.tags.valueof(GDAL_NODATA)),
        white_is_zero=page.photometric == PHOTOMETRIC.MINISWHITE,
        is_premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples[:1],
    )


def _no_data(samples: NDArray[Any], code: str | None) -> NDArray[np.bool_] | None:
    """Mark the pixels whose colours all have the value that GDAL's tag spells out."""
    if code is None:
        return None
    value = float(code.replace(",", "."))
    colours = np.atleast_3d(samples)[..., :3]
    if samples.dtype.kind == "f":
        matches = np.isclose(colours, np.float64(value), rtol=NO_DATA_RTOL, atol=0, equal_nan=True)
    else:
        matches = colours == value
    return np.asarray(matches.all(axis=2))


def _upright(samples: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo the Orientation tag."""
    if orientation in TRANSPOSED:
        samples = samples.swapaxes(0, 1)
    if orientation in MIRRORED:
        samples = samples[:, ::-1]
    return samples[::-1] if orientation in UPSIDE_DOWN else samples
