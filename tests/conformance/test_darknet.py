"""oncelook's answers for Darknet models, against other programs'."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from oracles import LEAST_SCORE, adapt_variances, darknet, opencv, pytorch

from darknet_cfg import read_sections, with_keys
from stand_in import write_stand_in

# The oracle, the layers, the stored floats and the GFLOPs, as far as they are published.
OFFICIAL = {
    "yolov1": (darknet, 32, 197_328_243, 40.42),
    "yolov1-tiny": (darknet, 16, 27_099_950, 3.22),
    "yolov2": (darknet, 32, 50_983_561, 29.46),
    "yolov2-voc": (darknet, 32, 50_676_061, 29.36),
    "yolov2-tiny": (darknet, 16, 11_237_145, 5.41),
    "yolov2-tiny-voc": (opencv, 16, 15_867_885, 6.97),
    "yolo9000": (darknet, 25, 48_807_501, 49.06),
    "yolov3": (opencv, 107, 62_001_757, 65.86),
    "yolov3-spp": (opencv, 114, 63_052_381, 141.45),
    "yolov3-tiny": (darknet, 24, 8_858_734, 5.56),
    "yolov3-tiny-prn": (opencv,),
    "Gaussian_yolov3_BDD": (pytorch, 107, 61_646_347, 99.04),
    "enet-coco": (opencv, 146, 4_808_270, 3.73),
    "yolov4": (opencv, 162, 64_429_405, 128.39),
    "yolov4-tiny": (opencv, 38, 6_062_814, 6.91),
    "yolov4-tiny-3l": (opencv,),
    "yolov4-csp": (opencv, 175, 52_986_205, 76.95),
    "yolov4x-mish": (opencv, 203, 99_847_037, 221.89),
    "yolov4-p5": (opencv, 244, 70_917_468, 326.64),
    "yolov4-sam-mish-csp-reorg-bfm": (pytorch, 216, 61_562_973, 84.27),
    "yolov7-tiny": (opencv, 99, 6_241_885, 5.79),
    "yolov7": (opencv, 143, 36_974_557, 104.51),
}
TRAINED = [
    "yolo-fastest-1.1",
    "yolo-fastest-1.1-xl",
    "mobilenet-yolo-voc",
    "yoloface-500k-v2",
    "yolo-lite-v2-voc",
]


def rows_of(record):
    rows = [[d["class"], d["confidence"], *d["box"].values()] for d in record["detections"]]
    return np.array(rows).reshape(-1, 6)


def count_matched(rows, others, least_iou, score_gap):
    """How many rows have one among `others` with their class, nearly their score and their box."""
    a, b = rows[:, None], others[None]
    sides = np.minimum(a[..., 4:], b[..., 4:]) - np.maximum(a[..., 2:4], b[..., 2:4])
    shared = sides.clip(0).prod(-1)
    areas = (a[..., 4:] - a[..., 2:4]).prod(-1) + (b[..., 4:] - b[..., 2:4]).prod(-1)
    alike = (a[..., 0] == b[..., 0]) & (abs(a[..., 1] - b[..., 1]) <= score_gap)
    return int((alike & (shared >= least_iou * (areas - shared))).any(1).sum())


@pytest.fixture
def run_both(oncelook, tmp_path):
    """Runs a .cfg on stand-in weights. Gives our raw heads and JSON, and the oracle's answer."""
    cfg, weights = tmp_path / "net.cfg", tmp_path / "net.weights"

    def run(text, oracle, crowded=False):
        net = read_sections(text)[0]
        # At the network's size, so that no resampler takes part.
        size = net.integer("width"), net.integer("height")
        random = np.random.default_rng(1)
        scales = [random.integers(0, 86, (n, n, 3), np.uint8) for n in (5, 40, 300)]
        pixels = sum(cv2.resize(noise, size) for noise in scales)
        cv2.imwrite(str(tmp_path / "picture.png"), pixels[..., ::-1])
        picture = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32) / 255
        cfg.write_text(text)
        variances = write_stand_in(text, picture, weights, crowded=crowded)

        flags = ["--precision", "fp32", "--save-raw", "--no-nms", "--conf", LEAST_SCORE]
        result = oncelook("detect", "-m", cfg, "picture.png", "-o", "out", *flags, "--json", "-")
        heads = [np.load(path)[0] for path in sorted(tmp_path.glob("out/raw/*.npy"))]
        adapt_variances(oracle, weights, variances)
        return heads, json.loads(result.stdout), oracle(cfg, picture)

    yield run
    # pytest keeps its folders, and these files reach 800 MB.
    weights.unlink(missing_ok=True)


def worst_error(heads, expected):
    """As a share of each tensor's largest value."""
    assert [head.shape for head in heads] == [head.shape for head in expected]
    return np.max([abs(a - b).max() / abs(b).max() for a, b in zip(heads, expected, strict=True)])


@pytest.mark.parametrize(("name", "oracle"), [("v1", darknet), ("v2", darknet), ("v4", opencv)])
def test_small_networks_give_the_same_heads_and_boxes(run_both, name, oracle):
    text = (Path(__file__).parent / "networks" / f"{name}.cfg").read_text()
    heads, record, expected = run_both(text, oracle, crowded=True)
    assert worst_error(heads, expected.heads) < 1e-4

    ours, theirs = rows_of(record), np.array(expected.boxes)
    theirs[:, 2:] = theirs[:, 2:].clip(0, 1) * ([record["width"], record["height"]] * 2)
    for rows, others in ((ours, theirs), (theirs, ours)):
        # JSON's rounding would decide for scores at the threshold and for specks.
        clear = (rows[:, 1] > LEAST_SCORE + 0.001) & (rows[:, 4:] - rows[:, 2:4] > 1).all(1)
        assert count_matched(rows[clear], others, 0.97, 0.0005) == clear.sum() >= 5


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("yolov1-tiny", None),
        ("yolov2", (96, 64)),
        ("yolov3-tiny-prn", (160, 224)),
        ("enet-coco", (224, 160)),
        ("yolov4-tiny", None),
        ("yolov7-tiny", (224, 160)),
        *(
            pytest.param(name, None, marks=pytest.mark.full)
            for name in OFFICIAL
            if name not in ("yolov1-tiny", "yolov4-tiny")
        ),
    ],
)
def test_official_networks_give_the_same_heads(run_both, tmp_path, test_data, name, size):
    folder = test_data / "models" / "cfg"
    for helper in ("9k.tree", "coco9k.map"):
        shutil.copy(folder / helper, tmp_path)
    text = (folder / f"{name}.cfg").read_text()
    text = with_keys(text, batch=1, subdivisions=1)
    text = with_keys(text, tree=tmp_path / "9k.tree", map=tmp_path / "coco9k.map")
    if size:
        text = with_keys(text, width=size[0], height=size[1])
    oracle = OFFICIAL[name][0]
    heads, _, expected = run_both(text, oracle)
    error = worst_error(heads, expected.heads)
    print(f"{name} against {oracle.__name__}: {error:.1e}")
    assert error < 0.001


def test_every_published_file_has_an_oracle(test_data):
    assert {path.stem for path in (test_data / "models" / "cfg").glob("*.cfg")} == set(OFFICIAL)


@pytest.mark.parametrize("name", [name for name, facts in OFFICIAL.items() if len(facts) > 1])
def test_info_gives_the_published_counts(oncelook, test_data, name):
    cfg = test_data / "models" / "cfg" / f"{name}.cfg"
    info = json.loads(oncelook("info", "-m", cfg, "--json", "-").stdout)
    _, layers, floats, gflops = OFFICIAL[name]
    assert (len(info["layers"]), info["parameters"]) == (layers, floats)
    assert info["gflops"] == pytest.approx(gflops, abs=0.006)
    if name == "yolov3":
        assert info["trainable_parameters"] == 61_949_149


@pytest.mark.parametrize("precision", ["fp32", "auto"])
@pytest.mark.parametrize("name", TRAINED)
def test_trained_models_give_darknets_boxes(oncelook, test_data, name, precision):
    expected = json.loads((test_data / "expected" / f"{name}.json").read_text())
    model = test_data / "models" / "darknet" / f"{name}.cfg"
    pictures = [test_data / "coco" / "images" / file for file in expected]
    flags = ["--conf", 0.2, "--precision", precision, "--no-save", "--json", "-"]
    lines = oncelook("detect", "-m", model, *pictures, *flags).stdout.splitlines()
    ours = [rows_of(json.loads(line)) for line in lines]
    theirs = [np.array(rows).reshape(-1, 6) for rows in expected.values()]
    for one_side, other_side in ((ours, theirs), (theirs, ours)):
        strong = [rows[rows[:, 1] > 0.25] for rows in one_side]
        pairs = zip(strong, other_side, strict=True)
        matched = sum(count_matched(rows, others, 0.95, 0.01) for rows, others in pairs)
        total = sum(map(len, strong))
        print(f"{name}, {precision}: {matched} of {total}")
        assert matched >= 0.98 * total > 0
