"""Each exporter's form gives ONNX Runtime's boxes, with no flags."""

from functools import partial

import numpy as np
import onnx
import onnx_families as families
import onnx_oracle as oracle
import pytest

OWNED = {
    "zoo tiny v2": families.zoo_tiny_v2,
    "zoo tiny v2, ImageScaler": partial(families.zoo_tiny_v2, image_scaler=True),
    "zoo v2": families.zoo_v2,
    "zoo v3": families.zoo_v3,
    "zoo v4": families.zoo_v4,
    "v5": families.v5,
    "v5, one class": partial(families.v5, classes=1),
    "v5, with raw outputs": partial(families.v5, with_raw=True),
    "v5, in place": families.v5_in_place,
    "v5, raw": families.v5_raw,
    "v5, masks": partial(families.v5, masks=4),
    "v6": families.v6,
    "v6, with preprocessing": partial(families.v6, takes_bytes=True),
    "v6, NMS": families.v6_nms,
    "v7, NMS": families.v7_nms,
    "yolox": families.yolox,
    "yolox, one class": partial(families.yolox, classes=1),
    "yolox, decoded": partial(families.yolox, decoded=True),
    "fastest v2": families.fastest_v2,
    "v8": families.v8,
    "v8, one class": partial(families.v8, classes=1),
    "v8, two classes": partial(families.v8, classes=2),
    "v8, pose": families.v8_pose,
    "boxes and scores": families.boxes_and_scores,
    "v10": partial(families.end_to_end, bins=16),
    "26": families.end_to_end,
}
# Each differs from a known decode in one number, or has an NMS that ours would not match.
LOOK_ALIKES = {
    "v8, cell corners": partial(families.v8, shift=0.0),
    "v8, cell corners, one class": partial(families.v8, shift=0.0, classes=1),
    "v5, cubes": partial(families.v5, power=3.0),
    "v5, cubes, one class": partial(families.v5, power=3.0, classes=1),
    "26, cell corners": partial(families.end_to_end, shift=0.0),
    "v6, cell corners, NMS": partial(families.v6_nms, shift=0.0),
    "boxes and scores, cell corners": partial(families.boxes_and_scores, shift=0.0),
    "v7, cubes, NMS": partial(families.v7_nms, power=3.0),
    "v7, NMS across classes": partial(families.v7_nms, class_offset=0.0),
}
SQUARE, WIDE = (96, 96), (160, 64)


def check(oncelook, folder, export, size, model, *flags):
    """Our boxes from `model` are ONNX Runtime's from `export`."""
    onnx.save(export.model, folder / "theirs.onnx")
    pixels = oracle.make_picture(folder / "noise.png", *size)
    theirs = export.read(oracle.run(folder / "theirs.onnx", pixels, export.bgr, export.white))
    if export.suppressed:
        flags = ("--conf", 0.3, "--precision", "fp32", *flags)
        oracle.assert_same(
            *oracle.detections(oncelook, model, "noise.png", *flags), theirs, 0.3, size
        )
    else:
        oracle.assert_same_candidates(oncelook, model, "noise.png", theirs, size, *flags)


@pytest.mark.parametrize("size", [SQUARE, WIDE], ids=["square", "wide"])
@pytest.mark.parametrize("name", OWNED)
def test_an_owned_head_gives_the_boxes_of_an_export_at_any_size(oncelook, tmp_path, name, size):
    onnx.save(OWNED[name](*SQUARE).model, tmp_path / "model.onnx")
    assert oracle.is_owned(oracle.info(oncelook, "model.onnx"))
    check(
        oncelook, tmp_path, OWNED[name](*size), size, "model.onnx", "--imgsz", "{}x{}".format(*size)
    )


@pytest.mark.parametrize("size", [SQUARE, WIDE], ids=["square", "wide"])
@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_runs_as_written(oncelook, tmp_path, name, size):
    check(oncelook, tmp_path, LOOK_ALIKES[name](*size), size, "theirs.onnx")
    assert not oracle.is_owned(oracle.info(oncelook, "theirs.onnx"))
    assert (
        "Export it again at 320x320"
        in oncelook("info", "theirs.onnx", "--imgsz", 320, status=1).stderr
    )


@pytest.mark.parametrize("raw", [[], ["--raw"]], ids=["decoded", "raw"])
@pytest.mark.parametrize(
    "name", ["zoo v2", "zoo v4", "v5", "v6", "yolox", "fastest v2", "v8", "26"]
)
def test_an_export_holds_the_same_boxes(oncelook, tmp_path, name, raw):
    export = OWNED[name](*WIDE)
    onnx.save(export.model, tmp_path / "model.onnx")
    oncelook("export", "-m", "model.onnx", "-o", "again.onnx", *raw)
    onnx.checker.check_model(tmp_path / "again.onnx", full_check=True)
    check(oncelook, tmp_path, export, WIDE, "again.onnx")
    before, after = (oracle.info(oncelook, file) for file in ("model.onnx", "again.onnx"))
    assert [before[key] for key in ("recipe", "nms", "names")] == [
        after[key] for key in ("recipe", "nms", "names")
    ]
    if not raw:
        again = families.Export(onnx.load(tmp_path / "again.onnx"), oracle.v8_table)
        check(oncelook, tmp_path, again, WIDE, "model.onnx")


def test_a_decode_that_runs_as_written_is_exported_too(oncelook, tmp_path):
    onnx.save(LOOK_ALIKES["v5, cubes"](*WIDE).model, tmp_path / "model.onnx")
    oncelook("export", "-m", "model.onnx", "-o", "again.onnx")
    again = families.Export(onnx.load(tmp_path / "again.onnx"), oracle.v8_table)
    for model in "model.onnx", "again.onnx":
        check(oncelook, tmp_path, again, WIDE, model)


def test_an_export_leaves_out_an_nms_that_would_run_as_written(oncelook, tmp_path):
    onnx.save(LOOK_ALIKES["v7, NMS across classes"](*WIDE).model, tmp_path / "model.onnx")
    assert "left out" in oncelook("export", "-m", "model.onnx", "-o", "again.onnx").stderr
    check(oncelook, tmp_path, families.v5(*WIDE), WIDE, "again.onnx")


def test_the_zoo_v3_form_runs_as_written_too(oncelook, tmp_path):
    export = families.zoo_v3(*WIDE, classes=3, growth="Softplus")
    check(oncelook, tmp_path, export, WIDE, "theirs.onnx", "--imgsz", "160x64")
    assert not oracle.is_owned(oracle.info(oncelook, "theirs.onnx"))
    assert "multiple of" in oncelook("info", "theirs.onnx", "--imgsz", 100, status=1).stderr


def test_a_tensorrt_nms_gives_way_to_ours(oncelook, tmp_path):
    onnx.save(families.v7_tensorrt(*WIDE), tmp_path / "model.onnx")
    check(oncelook, tmp_path, families.v5(*WIDE), WIDE, "model.onnx")
    assert "0.6" in oracle.info(oncelook, "model.onnx")["nms"]


@pytest.mark.parametrize(
    ("name", "recipe", "nms"),
    [
        ("zoo tiny v2", "stretched", "0.45"),
        ("zoo v3", "bicubic", "0.5,"),
        ("zoo v4", "level 128", "0.213"),
        ("v5", "level 114", "0.45"),
        ("v8", "level 114", "0.7"),
        ("26", "level 114", "none"),
        ("yolox", "top left", "0.45"),
    ],
)
def test_each_family_has_its_own_recipe_and_nms(oncelook, tmp_path, name, recipe, nms):
    onnx.save(OWNED[name](*SQUARE).model, tmp_path / "model.onnx")
    info = oracle.info(oncelook, "model.onnx")
    assert recipe in info["recipe"]
    assert nms in info["nms"]


def test_published_anchors_are_noted(oncelook, tmp_path):
    onnx.save(families.zoo_v4(*SQUARE).model, tmp_path / "model.onnx")
    assert "YOLOv4's, so the published anchors" in oncelook("info", "model.onnx").stderr


def test_other_classes_need_their_own_anchors(oncelook, tmp_path):
    export = families.v5_raw(*WIDE, classes=2, anchors=families.OWN_ANCHORS)
    anchors = ", ".join(map(str, np.ravel(families.OWN_ANCHORS)))
    check(oncelook, tmp_path, export, WIDE, "theirs.onnx", "--anchors", anchors)
    assert "--anchors W,H" in oncelook("info", "theirs.onnx", status=1).stderr
    too_few = oncelook("info", "theirs.onnx", "--anchors", "1,2,3,4,5,6", status=1).stderr
    assert "1 anchors a level do not fit" in too_few
    assert (
        "--anchors: a number"
        in oncelook("info", "theirs.onnx", "--anchors", "1,x", status=2).stderr
    )


def test_flags_override_the_recipe(oncelook, tmp_path):
    export = families.yolox(*WIDE)
    export.bgr = False
    check(oncelook, tmp_path, export, WIDE, "theirs.onnx", "--colour", "rgb")
    assert "BGR, 0 to 1," in oracle.info(oncelook, "theirs.onnx", "--white", 1)["recipe"]
