"""The engine's shortcuts on trained models: int16 keeps its limits, and lazy heads are exact."""

import json

import numpy as np
import pytest

ON_COCO = [
    "darknet/yolo-fastest-1.1.cfg",
    "darknet/yolo-fastest-1.1-xl.cfg",
    "onnx/yolox-nano.onnx",
    "onnx/yolov5n-fp16.onnx",
    "onnx/yolov8n-int8.onnx",
    "onnx/yolo11n-320-int8.onnx",
    "onnx/yolo26n-int8.onnx",
]
OTHERS = [
    "darknet/mobilenet-yolo-voc.cfg",
    "darknet/yoloface-500k-v2.cfg",
    "darknet/yolo-lite-v2-voc.cfg",
    "onnx/yolov8n-plates-qdq.onnx",
]


@pytest.fixture
def detect(oncelook, test_data):
    def run(model, count, *flags):
        pictures = sorted((test_data / "coco" / "images").glob("*.jpg"))[:count]
        flags = ["-m", test_data / "models" / model, "--no-save", "--json", "-", *flags]
        lines = oncelook("detect", *pictures, *flags).stdout.splitlines()
        return [json.loads(line)["detections"] for line in lines]

    return run


def as_rows(detections):
    rows = [[d["class"], d["confidence"], *d["box"].values()] for d in detections]
    return np.array(rows).reshape(-1, 6)


@pytest.mark.parametrize("count", [20, pytest.param(None, marks=pytest.mark.full)])
@pytest.mark.parametrize("model", ON_COCO + OTHERS)
def test_auto_moves_no_score_by_more_than_a_hundredth(detect, model, count):
    flags = ["--no-nms", "--multi-label", "--conf", 0.03, "--precision"]
    worst = 0
    pairs = zip(*(detect(model, count, *flags, p) for p in ("fp32", "auto")), strict=True)
    for exact, rounded in (map(as_rows, pair) for pair in pairs):
        for row in exact[exact[:, 1] > 0.05]:
            alike = rounded[rounded[:, 0] == row[0]]
            # Neighbouring cells give nearly the same box, so the score helps to tell them apart.
            distance = abs(alike[:, 2:] - row[2:]).sum(1) + 30 * abs(alike[:, 1] - row[1])
            worst = max(worst, abs(alike[distance.argmin(), 1] - row[1]))
    print(f"{model}: {worst:.4f}")
    assert worst <= 0.01


@pytest.mark.full
@pytest.mark.parametrize("model", ON_COCO)
def test_auto_keeps_the_average_precision(oncelook, test_data, model):
    flags = ["-m", test_data / "models" / model, "--data", test_data / "coco" / "instances.json"]
    exact, rounded = (
        json.loads(oncelook("eval", *flags, "--precision", p, "--json", "-").stdout)["map"]
        for p in ("fp32", "auto")
    )
    print(f"{model}: {exact:.4f}, {rounded:.4f}")
    assert exact > 0.1
    assert abs(rounded - exact) <= 0.002


@pytest.mark.parametrize("model", ON_COCO + OTHERS)
def test_lazy_and_dense_heads_give_the_same_detections(detect, model):
    assert any(detect(model, 6, "--conf", 0.001))
    for confidence in (0.001, 0.01, 0.25, 0.9):
        flags = ["--conf", confidence]
        assert detect(model, 6, *flags) == detect(model, 6, *flags, "--dense-heads")
