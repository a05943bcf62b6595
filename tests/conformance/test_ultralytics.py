"""Fresh exports of Ultralytics' architectures, with seeded weights.

These need `pip install ultralytics onnxslim`, and download nothing.
"""

import functools
import shutil

import numpy as np
import onnx_oracle as oracle
import pytest
from PIL import Image

pytestmark = pytest.mark.full

SQUARE, WIDE = (128, 128), (192, 128)


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_OFFLINE", "1")
        patch.setenv("YOLO_AUTOINSTALL", "false")
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("settings")))
        patch.chdir(tmp_path_factory.mktemp("exports"))
        yield pytest.importorskip("ultralytics")


@pytest.fixture(scope="module")
def seeded(ultralytics):
    import torch

    @functools.lru_cache(1)
    def build(architecture):
        torch.manual_seed(1)
        yolo = ultralytics.YOLO(f"{architecture}.yaml")
        # Untrained, the signal fades on its way, and every cell gives the biases alone.
        for module in yolo.model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1
                # A wide epsilon keeps nearly constant channels from being blown up.
                module.eps = 0.01
                torch.nn.init.constant_(module.weight, 0.5)
            elif isinstance(module, torch.nn.Conv2d) and module.bias is not None:
                module.bias.data.clamp_(min=-2)
                module.weight.data *= 2
        with torch.no_grad():
            yolo.model.train()(torch.rand(8, 3, 128, 192))
        return yolo

    return build


@pytest.fixture
def export(seeded, tmp_path):
    def run(architecture, size, name, **options):
        file = seeded(architecture).export(format="onnx", imgsz=size[::-1], **options)
        return shutil.move(file, tmp_path / name)

    return run


def theirs_for(model, pixels, classes):
    outputs = oracle.run(model, pixels)
    if outputs[0].shape[1] == 300:
        return oracle.chosen_table([outputs[0][:1]])
    return oracle.v8_table([outputs[0].astype(np.float32)], classes)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolov3-tiny", {}),
        ("yolov5n", {"opset": 10}),
        ("yolov6n", {}),
        ("yolov8n", {}),
        ("yolov8n", {"opset": 11, "simplify": False}),
        ("yolov8n", {"opset": 20, "dynamic": True, "simplify": False}),
        ("yolov8n", {"batch": 2}),
        ("yolov8n-p2", {}),
        ("yolov8n-p6", {}),
        ("yolov8n-ghost", {}),
        ("yolov8n-seg", {}),
        ("yolov9t", {}),
        ("yolov10n", {"nms": False}),
        ("yolov10n", {"nms": False, "simplify": False, "opset": 13}),
        ("yolo11n", {}),
        ("yolo11n", {"dynamic": True}),
        ("yolo11n", {"batch": 3, "simplify": False}),
        ("yolo11n-pose", {}),
        ("yolo12n", {}),
        ("yolo12n", {"dynamic": True, "simplify": False}),
        ("yolo26n", {}),
        ("yolo26n", {"nms": False}),
        ("yolo26n", {"nms": False, "dynamic": True, "simplify": False}),
        ("yolo26n-seg", {"nms": False}),
        ("yolo26n-pose", {"nms": False}),
    ],
    ids=str,
)
def test_any_input_size_gives_the_boxes_of_a_fresh_export(
    oncelook, tmp_path, export, architecture, options
):
    model = export(architecture, SQUARE, "model.onnx", **options)
    info = oracle.info(oncelook, model)
    assert oracle.is_owned(info)
    assert not {"Reshape", "Transpose", "MatMul"} & {layer["kind"] for layer in info["layers"]}
    assert info["nms"].startswith("none") == (options.get("nms") is False)
    for size, fresh in (SQUARE, model), (WIDE, export(architecture, WIDE, "wide.onnx", **options)):
        pixels = oracle.make_picture(tmp_path / "noise.png", *size)
        theirs = theirs_for(fresh, pixels, len(info["names"]))
        flags = ["--imgsz", "{}x{}".format(*size)]
        oracle.assert_same_candidates(oncelook, model, "noise.png", theirs, size, *flags)


@pytest.mark.parametrize(
    "options", [{}, {"agnostic_nms": True}, {"dynamic": True, "batch": 2}], ids=str
)
def test_an_export_with_nms(oncelook, tmp_path, export, options):
    model = export("yolov8n", WIDE, "model.onnx", nms=True, conf=0.25, iou=0.6, **options)
    assert oracle.is_owned(oracle.info(oncelook, model)) == ("agnostic_nms" not in options)
    theirs = theirs_for(model, oracle.make_picture(tmp_path / "noise.png", *WIDE), 80)
    (ours,) = oracle.detections(oncelook, model, "noise.png", "--precision", "fp32")
    oracle.assert_same(ours, theirs, max(0.25, theirs[:, 1].min()), WIDE)


@pytest.mark.parametrize("dynamic", [False, True])
def test_ultralytics_predicts_the_same_boxes(oncelook, ultralytics, tmp_path, export, dynamic):
    """From its own export, for which it may pad less, and from our export of that."""
    models = [export("yolo11n", (256, 256), "model.onnx", dynamic=dynamic)]
    if not dynamic:
        oncelook("export", "-m", models[0], "-o", "ours.onnx")
        models.append(tmp_path / "ours.onnx")
    oracle.make_picture(tmp_path / "noise.png", 256, 100)
    (ours,) = oracle.detections(oncelook, models[0], "noise.png", "--precision", "fp32")
    for model in models:
        (result,) = ultralytics.YOLO(model).predict(Image.open(tmp_path / "noise.png"), imgsz=256)
        theirs = oracle.chosen_table([result.boxes.data.numpy()])
        oracle.assert_same(ours, theirs, theirs[:, 1].min())


@pytest.mark.parametrize(
    ("architecture", "cause"), [("yolo11n-obb", "rotated"), ("yolo11n-cls", "classifier")]
)
def test_other_tasks_are_refused_by_name(oncelook, export, architecture, cause):
    assert cause in oncelook("info", export(architecture, SQUARE, "model.onnx"), status=1).stderr
