"""check, convert, anchors and eval as users run them."""

import json
import re

import pytest
from PIL import Image
from scenes import figures, pycocotools_scorer, random_scene, write_scene

FORMATS = ("voc", "coco", "yolo")


@pytest.fixture
def pets(tmp_path):
    """A small YOLO data set, with a download script that must never run."""
    for shade, split in enumerate(("train", "val")):
        for kind in ("images", "labels"):
            (tmp_path / "pets" / kind / split).mkdir(parents=True)
        Image.new("L", (200, 100), shade).save(tmp_path / f"pets/images/{split}/{split}.png")
        rows = "0 0.25 0.5 0.1 0.2\n1 0.75 0.5 0.4 0.6\n"
        (tmp_path / f"pets/labels/{split}/{split}.txt").write_text(rows)
    (tmp_path / "pets/data.yaml").write_text(
        "train: images/train\nval: images/val\nnames: [cat, dog]\ndownload: touch ran\n"
    )
    return tmp_path / "pets"


def test_check_passes_a_sound_set(oncelook, pets, tmp_path):
    report = json.loads(oncelook("check", "--data", pets, "--json", "-").stdout)
    assert report["faults"] == report["warnings"] == []
    assert [one["by_split"] for one in report["classes"]] == [[1, 1], [1, 1]]
    assert not list(tmp_path.rglob("ran"))


def test_bad_labels_are_listed_by_check_and_stop_the_rest(oncelook, pets):
    (pets / "labels/train/train.txt").write_text(
        "2 .5 .5 .1 .1\n0 1.2 .5 .1 .1\n0 100 50 20 20\n0,.5,.5,.1,.1\n0 .5 .5 0 0\n"
        "0 1.000001 .5 .1 .1\n"
    )
    printed = oncelook("check", "--data", pets, status=1).stdout
    assert re.findall(r"fault: .*train\.txt:(\d):", printed) == list("12345")
    for command in (["anchors"], ["convert", "--to", "voc", "-o", "out"]):
        assert "train.txt:1:" in oncelook(*command, "--data", pets, status=1).stderr


def test_anchors_are_in_the_form_of_a_cfg(oncelook, pets):
    printed = oncelook("anchors", "--data", pets, "-k", 2, "--imgsz", 400).stdout
    assert printed.endswith("anchors = 40,80,  160,240\nnum = 2\n")
    assert "mean IoU 1.000; 100.0%" in printed
    flags = ["-k", 2, "--imgsz", 400, "--resize", "letterbox", "--stride", 32]
    assert "anchors = 1.25,1.25,  5,3.75\n" in oncelook("anchors", "--data", pets, *flags).stdout


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_refer_to_the_upright_picture(oncelook, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    (tmp_path / "set").mkdir()
    Image.new("L", (200, 100) if orientation < 5 else (100, 200)).save(
        tmp_path / "set/a.jpg", exif=exif
    )
    (tmp_path / "set/a.txt").write_text("0 0.25 0.5 0.1 0.2")
    result = {"image_id": "a", "category_id": 1, "bbox": [40, 40, 20, 20], "score": 1}
    (tmp_path / "results.json").write_text(json.dumps([result]))
    assert figures(oncelook, "--data", "set", "--detections", "results.json")["map"] == 1


def test_eval_can_score_some_classes(oncelook, pets, tmp_path):
    result = {"image_id": "val", "category_id": 1, "bbox": [40, 40, 20, 20], "score": 1}
    (tmp_path / "results.json").write_text(json.dumps([result]))
    scored = ["--data", pets, "--detections", "results.json"]
    assert figures(oncelook, *scored)["map"] == 0.5
    assert figures(oncelook, *scored, "--classes", "cat")["map"] == 1
    assert re.search(r"dog +0 +n/a", oncelook("eval", *scored, "--classes", "cat").stdout)


def test_eval_refuses_a_split_whose_labels_are_missing(oncelook, pets):
    (pets / "labels/val/val.txt").unlink()
    assert "labels/val/val.txt" in oncelook("eval", "--data", pets, status=1).stderr


def test_eval_overwrites_no_input_and_ignores_no_flag(oncelook, tmp_path):
    scored = write_scene(tmp_path, *random_scene(0))
    before = [file.read_bytes() for file in scored[1::2]]
    for flag in ("--json", "--save-results", "--report"):
        for name in ("labels.json", "results.json"):
            assert "is an input" in oncelook("eval", *scored, flag, name, status=2).stderr
    assert [file.read_bytes() for file in scored[1::2]] == before
    assert "--iou" in oncelook("eval", *scored, "--iou", 0.5, status=2).stderr
    assert figures(oncelook, *scored)["map"] > 0
    assert figures(oncelook, *scored, "--conf", 1)["map"] == 0


def test_pycocotools_reads_converted_labels(oncelook, tmp_path):
    scored = write_scene(tmp_path, *random_scene(1, pictures=8))
    oncelook("convert", *scored[:2], "--to", "coco", "-o", "out")
    theirs = pycocotools_scorer(tmp_path / "out/annotations/instances_all.json", scored[3])
    assert figures(oncelook, *scored)["coco"] == pytest.approx(list(theirs.stats), abs=1e-12)


def test_check_names_the_two_empty_boxes_of_bccd(oncelook, test_data):
    report = oncelook("check", "--data", test_data / "bccd", "--json", "-", status=1).stdout
    faults = json.loads(report)["faults"]
    assert [(fault["file"][-9:], fault["line"]) for fault in faults] == [
        ("00338.xml", 158),
        ("00343.xml", 50),
    ]
    assert all("no size" in fault["message"] for fault in faults)


def test_bccd_scores_alike_in_every_format(oncelook, test_data, tmp_path):
    for name in FORMATS:
        oncelook("convert", "--data", test_data / "bccd", "--to", name, "-o", name, "--link")
    labels = json.loads((tmp_path / "coco/annotations/instances_val.json").read_text())
    stems = {one["id"]: one["file_name"].removesuffix(".jpg") for one in labels["images"]}
    results = [
        {
            "image_id": stems[one["image_id"]],
            "category_id": one["category_id"],
            "bbox": [value + one["id"] * (7 + i) % 23 for i, value in enumerate(one["bbox"])],
            "score": one["id"] % 10 / 10,
        }
        for one in labels["annotations"]
    ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    original = figures(oncelook, "--data", test_data / "bccd", "--detections", "results.json")
    assert 0.1 < original["map"] < 0.9
    for name in FORMATS:
        assert figures(oncelook, "--data", name, "--detections", "results.json") == original


def test_eval_reports_a_bad_picture_and_a_mismatch_of_classes(oncelook, test_data, pets):
    run = ["eval", "-m", test_data / "models/darknet/yolo-fastest-1.1.cfg", "--data", pets]
    whole = (pets / "images/val/val.png").read_bytes()
    (pets / "images/val/cut.png").write_bytes(whole[:-30])
    done = oncelook(*run, status=1)
    assert "cut.png" in done.stderr
    assert "mAP" in done.stdout
    (pets / "data.yaml").write_text("val: images/val\nnames: [cat, wolf]")
    assert 'labels of "wolf"' in oncelook(*run, status=1).stderr
