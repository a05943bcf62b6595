"""Tiles, TIFF stacks and very large pictures."""

import csv
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from squares import BLUE, GREEN, NAMES, RED, SCENE_BOXES, boxes, scene

# Each of these tiles starts on a cell of the model.
TILES = ["--tile", 64, "--tile-overlap", 0.75]
PAGES = [scene(), scene({(1, 1): BLUE}), scene({})]
PAGE_BOXES = [SCENE_BOXES, [("blue", 72, 36, 120, 60)], []]


def crowd():
    """A small square in each of 16x16 cells, and their boxes."""
    pixels = np.zeros((256, 256, 3), np.uint8)
    expected = []
    for (row, column), kind in np.ndenumerate(np.random.default_rng(1).integers(0, 3, (16, 16))):
        x, y = 16 * column, 16 * row
        pixels[y + 4 : y + 12, x + 4 : x + 12] = [RED, GREEN, BLUE][kind]
        expected.append((NAMES[kind], x + 2, y + 2, x + 14, y + 14))
    return pixels, sorted(expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_tiles_find_each_small_object_once(detect, picture, threads):
    pixels, expected = crowd()
    sources = [picture(name, pixels) for name in ["a.png", "b.png"]]
    # A tile holds 16 objects, and the cap is for each tile.
    records = detect(*sources, *TILES, "--max-det", 16, "--threads", threads)
    assert [boxes(record) for record in records] == [expected] * 2


def test_lines_suit_the_tiles(detect, picture):
    picture("a.png", np.pad(crowd()[0], ((0, 1280), (0, 1280), (0, 0))))
    detect("a.png", *TILES, "-o", "tile")
    detect("a.png", *TILES, "-o", "thin", "--line-width", 1)
    assert Path("tile/a.png").read_bytes() == Path("thin/a.png").read_bytes()


def test_eval_takes_tiles(run, squares_model, picture):
    pixels, expected = crowd()
    picture("set/images/a.png", pixels)
    Path("set/labels").mkdir()
    Path("set/labels/a.txt").write_text(
        "".join(
            f"{NAMES.index(name)} {(x + 6) / 256} {(y + 6) / 256} {12 / 256} {12 / 256}\n"
            for name, x, y, *_ in expected
        )
    )
    command = ["eval", "-m", squares_model, "--data", "set", "--conf", 0.25, "--json", "-"]
    assert json.loads(run(*command).stdout)["map50"] == 0
    assert json.loads(run(*command, *TILES).stdout)["map50"] == 1


@pytest.mark.parametrize(
    "flags", [["--tile", 8], ["--tile", 64, "--tile-overlap", 20], ["--tile-overlap", 0.2]]
)
def test_wrong_tile_flags_are_refused(run, squares_model, picture, flags):
    assert "--tile" in run("detect", "-m", squares_model, picture(), *flags, status=2).stderr


def test_the_hint_at_tiles_comes_once(run, squares_model, picture):
    large = [picture(f"{width}.png", scene(width=width)) for width in [640, 800]]
    command = ["detect", "-m", squares_model, "--no-save", picture()]
    assert run(*command, *large).stderr.count("--tile 64") == 1
    assert "--tile" not in run(*command).stderr
    assert "--tile" not in run(*command, *large, "--tile", 200).stderr


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"bigtiff": True, "compression": "zlib"},
    ],
)
def test_a_stack_gives_each_page(detect, picture, options):
    tifffile.imwrite("stack.tif", np.stack(PAGES), photometric="rgb", **options)
    records = detect("stack.tif", picture("stack_page1.tif"), "--save-txt", "-o", "out")
    assert [record.get("page") for record in records] == [0, 1, 2, None]
    assert [boxes(record) for record in records] == [*PAGE_BOXES, SCENE_BOXES]
    labels = {file.stem: file.read_text().count("\n") for file in Path("out/labels").iterdir()}
    assert labels == {"stack_page0": 3, "stack_page1-2": 1, "stack_page2": 0, "stack_page1": 3}
    assert {file.stem for file in Path("out").glob("*.tif")} == labels.keys()


@pytest.mark.parametrize("flags", [[], ["--count"]])
def test_csv_rows_name_their_page(detect, flags):
    tifffile.imwrite("a.tif", np.stack(PAGES), photometric="rgb")
    detect("a.tif", "--csv", "a.csv", *flags)
    sources = {row["source"] for row in csv.DictReader(Path("a.csv").read_text().splitlines())}
    assert sources >= {"a.tif, page 0", "a.tif, page 1"}


def test_a_thumbnail_is_no_page(run, squares_model):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(scene())
        file.write(scene()[::4, ::4], subfiletype=1)
    result = run("detect", "-m", squares_model, "a.tif", "--json", "-")
    assert "page" not in json.loads(result.stdout)
    assert "page" not in result.stderr


@pytest.mark.parametrize("kept", [0.667, 0.9])
def test_a_cut_off_stack_gives_its_good_pages(run, squares_model, picture, kept):
    rest = [Image.fromarray(page) for page in PAGES[1:]]
    whole = picture("a.tif", save_all=True, append_images=rest).read_bytes()
    Path("a.tif").write_bytes(whole[: int(kept * len(whole))])
    result = run("detect", "-m", squares_model, "a.tif", "--json", "-", status=1)
    assert [boxes(json.loads(line)) for line in result.stdout.splitlines()] == PAGE_BOXES[:2]
    assert "a.tif, page 2: this TIFF file is damaged or cut off" in result.stderr


def test_a_full_disk_is_named(run, squares_model, picture):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    noise = np.random.default_rng(1).integers(0, 256, (99, 99, 3), np.uint8)
    sources = [picture(f"{kind}.{kind}", noise) for kind in ["jpg", "png", "tif", "webp"]]
    command = ["detect", "-m", squares_model, *sources, "-o", "out"]
    assert run(*command, status=1, preexec_fn=limit_files).stderr.count("File too large") == 4
    assert os.listdir("out") == [".oncelook-results"]


@pytest.mark.full
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "strip.tif", "tiled.tif"])
def test_a_large_picture_takes_little_more_memory_than_its_pixels(
    binary, squares_model, tmp_path, name
):
    # Noise makes the file and its annotated copy as large as they can be.
    pixels = np.random.default_rng(1).integers(0, 100, (8000, 8000, 3), np.uint8)
    path = tmp_path / name
    if name.endswith(".tif"):
        tifffile.imwrite(path, pixels, tile=(256, 256) if name == "tiled.tif" else None)
    else:
        cv2.imwrite(path, pixels)
    # A child's peak starts from its parent's, so a small process stands between.
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [binary, "detect", "-q", "-m", squares_model, path, "--tile", "640"]
    kilobytes = subprocess.check_output([sys.executable, "-c", peak, *command], cwd=tmp_path)
    assert 1024 * int(kilobytes) < 1.3 * pixels.nbytes
    assert cv2.imread(tmp_path / "runs/detect1" / name).shape == pixels.shape
