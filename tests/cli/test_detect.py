import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from squares import BLUE, SCENE_BOXES, YELLOW, boxes, scene


def names(records):
    return [name for name, *_ in boxes(records[0])]


def test_prints_a_line_and_saves_in_a_new_folder(run, squares_model, picture):
    picture()
    for folder in ["runs/detect1", "runs/detect2"]:
        result = run("detect", "-m", squares_model, ".")
        assert re.fullmatch(r"\./scene\.png: 2 red, 1 green, \d+ ms\n", result.stdout)
        assert folder in result.stderr
        saved = np.array(Image.open(f"{folder}/scene.png"))
        assert saved[80, 72].any(), "the left edge of a box"
        assert not saved[110:].any(), "far from every box"


def test_json_has_the_documented_keys(detect, picture):
    (record,) = detect(picture(), "--no-save")
    assert (record["source"], record["width"], record["height"]) == ("scene.png", 256, 128)
    assert boxes(record) == SCENE_BOXES
    for found in record["detections"]:
        assert found["class"] == ["red", "green"].index(found["name"])
        assert found["confidence"] == pytest.approx(0.9502, abs=1e-3)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--conf 0.96", []),
        ("--classes green", ["green"]),
        ("--classes 0,blue", ["red", "red"]),
        ("--classes blue 1", ["green"]),
        ("--classes blue --classes green", ["green"]),
        ("--classes red --max-det 1", ["red"]),
        ("--classes green --no-nms", ["green", "green"]),
        ("--classes green --iou 0.9", ["green", "green"]),
        ("--dense-heads --precision fp32 --device cpu", ["green", "red", "red"]),
    ],
)
def test_flags_choose_the_boxes(detect, picture, flags, expected):
    assert names(detect(*flags.split(), picture())) == expected


def test_only_agnostic_nms_lets_one_class_hide_another(detect, picture):
    both = picture(pixels=scene({(1, 1): YELLOW}))
    assert names(detect(both)) == ["green", "red"]
    assert len(names(detect(both, "--agnostic-nms"))) == 1


def test_the_recipe_can_be_changed(detect, picture):
    wide = picture(pixels=scene({(0, 1): BLUE, (0, 2): BLUE}, 128, 128)[32:96])
    expected = [("blue", 4, 4, 28, 28), ("blue", 4, 36, 28, 60)]
    # The model gives the letterbox's grey a score of about 0.5.
    assert boxes(detect(wide, "--resize", "letterbox", "--conf", 0.9)[0]) == expected
    assert boxes(detect(wide, "--imgsz", "64x32")[0]) == expected
    assert boxes(detect(wide)[0]) != expected


def test_labels_crops_table_and_tensors_agree_with_the_json(detect, picture):
    flags = ["--no-save", "--save-conf", "--save-crops", "--save-raw", "--csv", "out/boxes.csv"]
    (record,) = detect(picture(), "-o", "out", *flags)
    found = record["detections"]
    corners = np.array([list(d["box"].values()) for d in found])
    assert not Path("out/scene.png").exists()

    labels = np.loadtxt("out/labels/scene.txt")
    centres, sizes = labels[:, 1:3] * (256, 128), labels[:, 3:5] * (256, 128)
    assert np.hstack([centres - sizes / 2, centres + sizes / 2]) == pytest.approx(corners, abs=0.01)
    assert labels[:, [0, 5]].tolist() == [[d["class"], d["confidence"]] for d in found]

    rows = list(csv.DictReader(Path("out/boxes.csv").read_text().splitlines()))
    assert [(r["name"], float(r["y2"])) for r in rows] == [
        (d["name"], d["box"]["y2"]) for d in found
    ]

    for number, (x1, y1, x2, y2) in enumerate(corners.round().astype(int)):
        crop = Image.open(f"out/crops/{found[number]['name']}/scene_{number}.png")
        assert np.array_equal(crop, scene()[y1:y2, x1:x2])

    raw = np.load("out/raw/scene_0.npy")
    assert (raw.shape, raw.dtype) == ((1, 16, 4, 4), np.float32)
    assert raw[0, 4, 0, :2] == pytest.approx([3, -5], abs=1e-2)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_bad_picture_does_not_stop_a_folder(run, squares_model, picture, threads):
    widths = [64 * (1 + number % 5) for number in range(60)]
    for number, width in enumerate(widths):
        picture(f"in/{number}.png", scene(width=width))
    Path("in/7.png").write_bytes(Path("in/7.png").read_bytes()[:100])
    result = run(
        "detect",
        "-m",
        squares_model,
        "in",
        "absent.jpg",
        "--threads",
        threads,
        "--json",
        "r.json",
        status=1,
    )
    records = [json.loads(line) for line in Path("r.json").read_text().splitlines()]
    assert [(r["source"], r["width"], len(r["detections"])) for r in records] == [
        (f"in/{number}.png", width, 3) for number, width in enumerate(widths) if number != 7
    ]
    assert "in/7.png: this PNG file is damaged" in result.stderr
    assert "absent.jpg: cannot read it" in result.stderr
    assert len(list(Path("runs/detect1").glob("*.png"))) == 59


def test_a_list_may_start_from_its_own_folder_or_the_working_one(detect, picture):
    picture("data/a.png"), picture("data/b.png")
    Path("data/list.txt").write_bytes(b"\xef\xbb\xbfdata/b.png \r\n\r\na.png")
    assert [r["source"] for r in detect("data/list.txt")] == ["data/b.png", "data/a.png"]


def test_awkward_names_stay_valid_and_apart(detect, picture):
    sources = ['a/지단 "Ö".png', 'b/지단 "Ö".png', "=1+1,.png", "é" * 125 + ".png"]
    Path("odd.names").write_text('<b>"piéton"\n=cmd|x/../y\nblue\n', encoding="utf-8")
    flags = ["--names", "odd.names", "--csv", "t.csv", "--save-crops", "--save-txt", "-o", "out"]
    records = detect(*map(picture, sources), *flags)
    assert [r["source"] for r in records] == sources
    assert set(names(records)) == {'<b>"piéton"', "=cmd|x/../y"}
    rows = list(csv.DictReader(Path("t.csv").read_text(encoding="utf-8").splitlines()))
    assert {row["name"] for row in rows} == {'<b>"piéton"', "'=cmd|x/../y"}
    assert rows[6]["source"] == "'=1+1,.png"
    assert len(list(Path("out").rglob("*.png"))) == 4 + 4 * 3
    assert len(list(Path("out").rglob("*.txt"))) == 4


def test_a_name_that_is_not_utf8_gives_valid_json(detect, picture):
    assert detect(picture("caf\udce9.png"))[0]["source"] == "caf\ufffd.png"


def test_a_model_among_the_sources_is_refused_before_any_download(run, squares_model, picture):
    assert "with -m" in run("detect", squares_model, picture(), status=2).stderr


@pytest.mark.parametrize("name", ["out.jpg", "out.mp4"])
def test_a_file_name_does_not_become_the_results_folder(run, squares_model, picture, name):
    result = run("detect", "-m", squares_model, picture(), "-o", name, status=2)
    assert "a folder is needed" in result.stderr
    assert not Path(name).exists()


def test_a_mistyped_command_lists_the_commands(run):
    assert "'detcet' is not a command. Start with one of detect" in run("detcet", status=2).stderr


def test_inputs_are_never_overwritten(run, squares_model, picture):
    before = picture("in/x.png").read_bytes()
    Path("list.txt").write_text("in/x.png\n")
    run("detect", "-m", squares_model, "in", "-o", "in")
    assert Path("in/x-2.png").exists()
    for flags in ["--json in/x.png", "--csv ./list.txt", "--json t --csv t", "--json - --csv -"]:
        run("detect", "-m", squares_model, "list.txt", *flags.split(), status=2)
    assert Path("in/x.png").read_bytes() == before
    assert Path("list.txt").read_text() == "in/x.png\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "SOURCE is required"),
        ("scene.png --conf 25", 2, "from 0 to 1"),
        ("scene.png --conf nan", 2, "from 0 to 1"),
        ("scene.png --imgsz 64,64", 2, "640x384"),
        ("scene.png --resize crop", 2, "stretch or letterbox"),
        ("scene.png --classes purple", 2, "no class 'purple'"),
        ("scene.png --classes 3", 2, "from 0 to 2"),
        ("scene.png --unknown", 2, "--unknown"),
        ("scene.png --device cuda", 1, "no CUDA"),
        ("scene.png -o scene.png/out", 1, "cannot make this folder"),
        ("clip.mp4", 1, "No such file"),
        ("99", 1, "no camera at /dev/video99"),
        ("scene.png --track", 2, "need a video"),
        ("scene.png --line 1,2,3", 2, "X1,Y1,X2,Y2 is needed"),
        ("scene.png --line 5,5,5,5", 2, "two different points"),
        ("scene.png --line 0,0.5,1,0.5", 2, "are pixels"),
        ("scene.png --zone 0,0,5,5,9,9", 2, "not all in a row"),
        ("scene.png --json clip.mp4", 2, "names a video"),
    ],
)
def test_mistakes_are_explained(run, squares_model, picture, arguments, status, message):
    picture()
    result = run("detect", "-m", squares_model, *arguments.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert not Path("runs").exists()


def test_a_full_disk_is_an_error(run, squares_model, picture):
    result = run("detect", "-m", squares_model, picture(), "--json", "/dev/full", status=1)
    assert "No space left" in result.stderr
