"""`eval` against pycocotools."""

import pytest
from scenes import figures, pycocotools_scorer, random_scene, write_scene

SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(8, 60))]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_results_score_as_in_pycocotools(oncelook, tmp_path, seed):
    ours = figures(oncelook, *write_scene(tmp_path, *random_scene(seed)))
    theirs = pycocotools_scorer(tmp_path / "labels.json", tmp_path / "results.json")
    assert ours["coco"] == pytest.approx(list(theirs.stats), abs=1e-12)
    assert [ours["map"], ours["map50"]] == pytest.approx(list(theirs.stats[:2]), abs=1e-12)
    by_class = theirs.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    expected = [None if ap < 0 else pytest.approx(ap, abs=1e-12) for ap in by_class]
    assert [one["ap"] for one in ours["classes"]] == expected


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


# The figures of each model's own framework, with the flags that follow its protocol.
DARKNET = ["--conf", "0.005", "--iou", "0.45", "--multi-label", "--max-det", "1000000"]
MODELS = [
    ("darknet/yolo-fastest-1.1.cfg", DARKNET, 0.1446, 0.2923),
    full("darknet/yolo-fastest-1.1-xl.cfg", DARKNET, 0.1977, 0.3934),
    full("onnx/yolox-nano.onnx", ["--iou", "0.45"], 0.2834, 0.4536),
    full("onnx/yolov5n-fp16.onnx", ["--iou", "0.45"], 0.2986, 0.4830),
    full("onnx/yolov8n-int8.onnx", ["--iou", "0.7"], 0.3761, 0.5369),
    full("onnx/yolo11n-320-int8.onnx", ["--iou", "0.7"], 0.2796, 0.4015),
    full("onnx/yolo26n-int8.onnx", [], 0.3969, 0.5679),
]


@pytest.mark.parametrize(("model", "flags", "ap", "ap50"), MODELS)
def test_a_real_model_scores_as_in_its_framework(
    oncelook, test_data, tmp_path, model, flags, ap, ap50
):
    labels, results = test_data / "coco" / "instances.json", tmp_path / "results.json"
    run = ["-m", test_data / "models" / model, *flags, "--save-results", results]
    ours = figures(oncelook, "--data", test_data / "coco", *run)
    assert [ours["map"], ours["map50"]] == pytest.approx([ap, ap50], abs=0.005)
    assert ours["coco"] == pytest.approx(list(pycocotools_scorer(labels, results).stats), abs=1e-12)
    assert figures(oncelook, "--data", labels, "--detections", results) == ours
