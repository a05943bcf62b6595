"""Pictures as cameras, microscopes and editors save them, against Pillow and OpenCV."""

import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from squares import SCENE_BOXES, boxes, scene

NOISE = np.random.default_rng(1).integers(0, 256, (37, 53, 3), np.uint8)
GREY = NOISE[..., 0]
GREY_AS_RGB = np.dstack([GREY] * 3)


@pytest.fixture
def decode(run, squares_model):
    """The pixels that oncelook sees, and its notes.

    It reads a file by content and saves by extension, and nothing scores above 1.
    """

    def decode_file(path):
        Path("in.png").write_bytes(Path(path).read_bytes())
        result = run("detect", "-m", squares_model, "in.png", "--conf", "1", "-o", "out")
        return np.array(Image.open("out/in.png")), result.stderr

    return decode_file


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
def test_every_orientation_gives_the_upright_boxes(detect, extension):
    upright = Image.fromarray(scene())
    turn = Image.Transpose
    undo = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    undo += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    for orientation, step in enumerate(undo, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = upright if step is None else upright.transpose(step)
        stored.save(f"{orientation}.{extension}", exif=exif)
    assert [boxes(record) for record in detect(".")] == [SCENE_BOXES] * 8
    saved = Image.open(f"runs/detect1/6.{extension}")
    assert ImageOps.exif_transpose(saved).size == (256, 128)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.jpg", "RGB", {"progressive": True, "subsampling": 1}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        *[("a.png", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("a.png", "P", {"transparency": 0}),
        *[("a.tif", mode, {}) for mode in ["1", "L", "P", "RGB", "CMYK"]],
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "RGB", {"compression": "jpeg"}),
        ("a.webp", "RGB", {}),
        ("a.webp", "RGBA", {"lossless": True}),
    ],
)
def test_pixels_equal_opencv(decode, name, mode, options):
    pixels = np.dstack([NOISE, GREY[::-1]]) if "A" in mode else NOISE
    Image.fromarray(pixels).convert(mode).save(name, **options)
    assert np.array_equal(decode(name)[0], cv2.imread(name)[..., ::-1])


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("pixels", [NOISE, GREY_AS_RGB], ids=["rgb", "grey"])
def test_alpha_is_dropped(decode, name, pixels):
    colour = pixels if pixels is NOISE else GREY
    Image.fromarray(np.dstack([colour, NOISE[..., 1]])).save(name)
    assert np.array_equal(decode(name)[0], pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("original", [NOISE, GREY, GREY // 32], ids=["rgb", "grey", "dark"])
def test_8_bits_times_257_equal_the_original(decode, name, original):
    cv2.imwrite(name, original.astype(np.uint16) * 257)
    pixels, notes = decode(name)
    assert (pixels[..., ::-1] == np.atleast_3d(original)).all()
    assert "16-bit" not in notes


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_file_are_not_black(decode, name, bits):
    cv2.imwrite(name, (GREY.astype(np.uint16) << (bits - 8)) + 3)
    pixels, notes = decode(name)
    assert np.array_equal(pixels, GREY_AS_RGB)
    assert f"read as {bits}-bit" in notes


def test_a_hot_pixel_does_not_darken_the_picture(decode):
    grey = np.tile(GREY, (8, 8))
    samples = (grey.astype(np.uint16) << 4) + 3
    samples[5, 5], grey[5, 5] = 0xF00F, 255
    cv2.imwrite("a.tif", samples)
    pixels, notes = decode("a.tif")
    assert np.array_equal(pixels[..., 0], grey)
    assert "nearly all below 4096" in notes


@pytest.mark.parametrize(
    "layout",
    [
        {"rowsperstrip": 5},
        {"tile": (16, 32)},
        {"byteorder": ">"},
        {"bigtiff": True, "compression": "zlib"},
    ],
)
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("kind", "scale"), [("u1", 1), ("u2", 257), ("f4", 1 / 255), ("i2", 9)])
def test_tiff_layouts(decode, layout, planar, kind, scale):
    samples = (NOISE * float(scale)).astype(kind)
    if planar:
        samples, layout = samples.transpose(2, 0, 1), {**layout, "planarconfig": "separate"}
    tifffile.imwrite("a.tif", samples, photometric="rgb", **layout)
    assert np.array_equal(decode("a.tif")[0], NOISE)


def test_a_stack_under_another_extension_gives_its_first_page_and_says_so(decode):
    tifffile.imwrite("a.tif", np.stack([GREY, 255 - GREY]), photometric="minisblack")
    pixels, notes = decode("a.tif")
    assert np.array_equal(pixels, GREY_AS_RGB)
    assert "only the first" in notes


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
def test_a_cut_off_jpeg_is_refused(run, squares_model, picture, options):
    whole = picture("a.jpg", NOISE, **options).read_bytes()
    last_marker = max(whole.rfind(b"\xff\xda"), whole.rfind(b"\xff\xd1"))
    for length in [len(whole) // 2, last_marker, len(whole) - 20]:
        Path("a.jpg").write_bytes(whole[:length])
        assert "cut off" in run("detect", "-m", squares_model, "a.jpg", status=1).stderr


def test_a_huge_png_is_refused_from_its_header(run, squares_model, picture):
    data = bytearray(picture().read_bytes())
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("scene.png").write_bytes(data)
    assert "100000x100000" in run("detect", "-m", squares_model, "scene.png", status=1).stderr
