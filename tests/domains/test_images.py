"""Pictures as densities."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import geomot as gm

GREY = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
UPRIGHT = np.array([[0.6, 0.0], [0.8, 0.2], [1.0, 0.4]])


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "I;16"])
@pytest.mark.parametrize("invert", [False, True])
def test_every_kind_of_file_gives_the_same_density(mode, invert, tmp_path):
    deep = Image.fromarray(GREY.astype(np.uint16) * 257)
    picture = deep if mode == "I;16" else Image.fromarray(GREY).convert(mode)
    picture.save(tmp_path / "picture.PNG")
    grid = gm.Grid.from_image(tmp_path / "picture.PNG", invert=invert)
    assert_allclose(grid.values, 1 - UPRIGHT if invert else UPRIGHT, atol=1e-15)
    assert (grid.values == 0).sum() == 1


def test_a_rotated_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "turned.png", exif=exif)
    assert_allclose(gm.Grid.from_image(str(tmp_path / "turned.png")).values, UPRIGHT)


@pytest.mark.parametrize("array", [GREY, GREY.tolist(), GREY / 255, GREY.astype(int)])
def test_arrays_of_any_type(array):
    assert_allclose(gm.Grid.from_image(array, invert=True).values, 1 - UPRIGHT, atol=1e-15)


@pytest.mark.parametrize("invert", [False, True])
def test_transparent_pixels_are_blank(invert):
    pixels = np.array([[[100, 100, 100, 0], [100, 100, 100, 255]]], np.uint8)
    assert_array_equal(gm.Grid.from_image(pixels, invert=invert).values.ravel() > 0, [False, True])


def test_a_file_that_is_no_image(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    with pytest.raises(ValueError, match="cannot be read"):
        gm.Grid.from_image(tmp_path / "notes.png")


def density(picture, **options):
    return gm.Grid.from_image(picture, **options).values


@pytest.mark.parametrize("stray", [1 + 1e-7, 1.02, 1.3, -0.1])
def test_one_pixel_does_not_set_the_scale(stray):
    page = GREY / 255
    page[0, 0] = stray
    expected = 1 - UPRIGHT
    expected[0, 1] = stray < 0
    assert_allclose(density(page, invert=True), expected, atol=1e-15)


def test_a_resampled_checkerboard_is_accepted():
    board = np.float32(np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.ones((8, 8))))
    resampled = np.asarray(Image.fromarray(board).resize((99, 99), Image.Resampling.LANCZOS))
    assert resampled.max() > 1.1
    assert_allclose(density(resampled)[:, ::-1].T, np.maximum(resampled, 0))


@pytest.mark.parametrize(
    ("array", "white"),
    [(GREY * 1.0, 255), (GREY * 1e-9, "max"), (GREY * np.int32(257), 65535), (GREY // 51, 5)],
)
def test_white_gives_the_scale(array, white):
    assert_allclose(density(array, invert=True, white=white), 1 - UPRIGHT, atol=1e-15)


@pytest.mark.parametrize("array", [GREY * 1.0, GREY * np.int32(257), GREY / 100])
def test_values_far_above_white_are_refused(array):
    with pytest.raises(ValueError, match=r"image\[\d, \d\] is .* give white="):
        density(array)


@pytest.mark.parametrize("array", [GREY / 255 - 0.5, np.where(GREY, GREY, -999.0) / 255])
def test_signed_data_is_not_taken_for_ringing(array):
    with pytest.raises(ValueError, match="must be zero or more"):
        density(array)


def test_a_mask_of_integers_and_alpha_beside_a_given_white():
    assert_array_equal(density([[0, 1]], invert=True).ravel(), [1, 0])
    pixels = np.array([[[2000, 65535], [4000, 13107]]], np.uint16)
    assert_allclose(density(pixels, white=4000).ravel(), [0.5, 0.2])


DEEP = GREY * np.uint16(257)


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (~GREY, {"photometric": "miniswhite"}),
        (~DEEP, {"photometric": "miniswhite", "byteorder": ">"}),
        (1 - GREY / 255, {"photometric": "miniswhite"}),
        (DEEP, {"compression": "zlib", "predictor": True, "tile": (16, 16)}),
        (GREY / 255, {"bigtiff": True}),
        (np.stack([DEEP] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([DEEP] * 3 + [0 * DEEP]), {"photometric": "rgb", "extrasamples": [0]}),
        (np.dstack([0 * GREY + 255, GREY]), {"extrasamples": ["unassalpha"]}),
        (np.dstack([GREY] * 4), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        (GREY // 51, {"colormap": np.tile(np.arange(256, dtype="u2") % 6 * 13107, (3, 1))}),
    ],
)
def test_kinds_of_tiff(samples, options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", samples, **options)
    assert_allclose(density(tmp_path / "a.tif"), UPRIGHT, atol=1e-15)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_a_png(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", GREY, extratags=[(274, "H", 1, orientation)])
    Image.fromarray(GREY).save(tmp_path / "b.tif", exif=exif, compression="tiff_lzw")
    assert_array_equal(density(tmp_path / "a.tif"), density(tmp_path / "a.png"))
    assert_array_equal(density(tmp_path / "b.tif"), density(tmp_path / "a.png"))


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    ("samples", "code", "text"),
    [
        (GREY, 7, "7"),
        (DEEP, 9999, "9999"),
        (np.float32(GREY / 255), np.nan, "nan"),
        (np.float32(GREY / 255), np.finfo("f4").min, "-3.40282e+38"),
        (np.int32(GREY), -9999, "-9999"),
    ],
)
def test_no_data_is_blank(samples, code, text, invert, compression, tmp_path):
    samples = samples.copy()
    samples[1, 0] = code
    Image.fromarray(samples).save(
        tmp_path / "a.tif", compression=compression, tiffinfo={42113: text}
    )
    expected = abs(invert - UPRIGHT)
    expected[0, 0] = 0
    assert_allclose(density(tmp_path / "a.tif", invert=invert), expected, atol=1e-7)


def test_deep_white_is_zero_in_lzw_and_as_a_pillow_image(tmp_path):
    Image.fromarray(~DEEP).save(tmp_path / "a.tif", compression="tiff_lzw")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(0)
    assert_allclose(density(tmp_path / "a.tif"), UPRIGHT)
    with Image.open(tmp_path / "a.tif") as picture:
        assert_allclose(density(picture), UPRIGHT)


def test_previews_are_skipped_and_masks_applied(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[:1, :1], subfiletype=1)
        tiff.write(GREY)
        tiff.write(GREY < 255, subfiletype=4, photometric="mask")
    assert_allclose(density(tmp_path / "a.tif"), UPRIGHT % 1)


def test_a_deep_pgm(tmp_path):
    (tmp_path / "a.pgm").write_bytes(
        b"P5 3 2 1000 " + (GREY // 51 * np.uint16(200)).astype(">u2").tobytes()
    )
    assert_allclose(density(tmp_path / "a.pgm"), UPRIGHT)


def write_fits(path):
    cards = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 2, "NAXIS1": 3, "NAXIS2": 2}
    header = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    path.write_bytes(header.ljust(2880).encode() + GREY.astype(">i2").tobytes().ljust(2880))


def write_half(path):
    Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:1500])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        (
            "a.tif",
            lambda path: tifffile.imwrite(path, np.stack([GREY.T] * 5), imagej=True),
            "stack of 5",
        ),
        (
            "a.tif",
            lambda path: tifffile.imwrite(
                path, np.dstack([GREY] * 2), photometric="minisblack", extrasamples=[0]
            ),
            "2 bands",
        ),
        (
            "a.gif",
            lambda path: Image.fromarray(GREY).save(path, append_images=[Image.fromarray(~GREY)]),
            "several frames",
        ),
        ("a.fits", write_fits, "save it as TIFF"),
        ("a.tif", write_half, "cut short"),
        ("a.png", write_half, "truncated"),
    ],
)
def test_what_would_be_misread_is_refused(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        density(tmp_path / name)


def test_the_brightest_pixel_of_a_white_is_zero_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[100, 200]]), photometric="miniswhite")
    assert_allclose(density(tmp_path / "a.tif", white="max").ravel(), [1, 55 / 155])


@pytest.mark.parametrize(("scale", "opaque"), [(0.1, 1), (4, 1), (255, 255)])
def test_white_leaves_alpha_alone(scale, opaque):
    pixels = np.array([[[1, 1], [1, 0.5]]]) * [scale, opaque]
    assert_allclose(density(pixels, white="max").ravel(), [1, 0.5])


def test_a_preview_that_does_not_say_so(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY)
        tiff.write(GREY[:1, :1])
    assert_allclose(density(tmp_path / "a.tif"), UPRIGHT)


def test_samples_that_pillow_would_misread_are_refused(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.tif", compression="tiff_lzw", tiffinfo={339: 2})
    with pytest.raises(ValueError, match="with deflate or no compression"):
        density(tmp_path / "a.tif")
