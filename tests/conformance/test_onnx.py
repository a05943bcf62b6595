"""Real ONNX files against ONNX Runtime and their frameworks, and exports of Darknet networks."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx_oracle as oracle
import pytest
from PIL import Image
from test_darknet import TRAINED, count_matched

from darknet_cfg import read_sections, with_keys
from float_twin import float_twin, without_decode
from stand_in import write_stand_in

# Each file, and the name of its reference detections.
REFERENCES = {
    "yolox-nano": "yolox-nano",
    "yolov5n-fp16": "yolov5n",
    "yolov8n-int8": "yolov8n",
    "yolo11n-320-int8": "yolo11n-320",
    "yolo26n-int8": "yolo26n",
}
NMS_INSIDE, QDQ = "yolov5-lite-e-nms", "yolov8n-plates-qdq"


@pytest.fixture
def real(test_data):
    return lambda name: test_data / "models" / "onnx" / f"{name}.onnx"


@pytest.fixture
def photos(test_data):
    return sorted((test_data / "coco" / "images").glob("*.jpg"))


def save_at_size(photo, path, size):
    """At the network's size, so that no resampler takes part."""
    picture = Image.open(photo).convert("RGB").resize(size)
    picture.save(path, compress_level=0)
    return np.asarray(picture)


@pytest.mark.parametrize(
    ("twin", "precision"),
    [
        (False, "auto"),
        pytest.param(False, "fp32", marks=pytest.mark.full),
        pytest.param(True, "auto", marks=pytest.mark.full),
    ],
)
@pytest.mark.parametrize("name", REFERENCES)
def test_real_files_give_their_frameworks_boxes(
    oncelook, test_data, tmp_path, real, name, twin, precision
):
    expected = json.loads((test_data / "expected" / f"{REFERENCES[name]}.json").read_text())
    model = real(name)
    if twin:
        onnx.save(float_twin(onnx.load(model)), model := tmp_path / "twin.onnx")
    pictures = [test_data / "coco" / "images" / file for file in expected]
    ours = oracle.detections(oncelook, model, *pictures, "--conf", 0.2, "--precision", precision)
    theirs = [np.reshape(rows, (-1, 6)) for rows in expected.values()]
    for one_side, other_side in (ours, theirs), (theirs, ours):
        strong = [rows[rows[:, 1] > 0.25] for rows in one_side]
        matched = sum(
            count_matched(*pair, 0.95, 0.01) for pair in zip(strong, other_side, strict=True)
        )
        print(f"{name}, twin {twin}, {precision}: {matched} of {sum(map(len, strong))}")
        assert matched >= 0.98 * sum(map(len, strong)) > 0


@pytest.mark.parametrize("size", [(256, 256), (320, 192)])
@pytest.mark.parametrize("name", [*REFERENCES, QDQ])
def test_raw_heads_at_other_sizes(oncelook, tmp_path, real, photos, name, size):
    assert oracle.is_owned(oracle.info(oncelook, real(name)))
    twin = (
        without_rounding(onnx.load(real(name)))
        if name == QDQ
        else float_twin(onnx.load(real(name)))
    )
    del twin.graph.value_info[:]
    onnx.save(without_decode(twin, *size), tmp_path / "heads.onnx")
    pixels = save_at_size(photos[0], tmp_path / "photo.png", size)
    recipe = {"bgr": True, "white": 255} if name == "yolox-nano" else {}
    theirs = oracle.run(tmp_path / "heads.onnx", pixels, **recipe)
    flags = ["--imgsz", "{}x{}".format(*size), "--precision", "fp32", "--save-raw", "-o", "out"]
    oncelook("detect", "-m", real(name), "photo.png", *flags)
    ours = {head.shape: head for head in map(np.load, tmp_path.glob("out/raw/*.npy"))}
    assert len(ours) == len(theirs)
    error = max(abs(ours[head.shape] - head).max() / abs(head).max() for head in theirs)
    print(f"{name} at {size}: {error:.1e}")
    assert error < 1e-4


def without_rounding(model):
    """The float equivalent of a QDQ file."""
    stored = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type.endswith("uantizeLinear") and node.input[0] not in stored:
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    return model


def test_the_file_with_nms_inside_gives_its_own_rows(oncelook, tmp_path, real, photos):
    assert not oracle.is_owned(oracle.info(oncelook, real(NMS_INSIDE)))
    pixels = [
        save_at_size(photo, tmp_path / f"{i}.png", (320, 320)) for i, photo in enumerate(photos[:8])
    ]
    files = [f"{i}.png" for i in range(len(pixels))]
    ours = oracle.detections(oncelook, real(NMS_INSIDE), *files, "--precision", "fp32")
    theirs = [oracle.chosen_table(oracle.run(real(NMS_INSIDE), picture)) for picture in pixels]
    assert list(map(len, ours)) == list(map(len, theirs))
    oracle.assert_same(np.concatenate(ours), np.concatenate(theirs), 0.25, (320, 320))


def check_export(oncelook, tmp_path, cfg, pixels):
    """The export passes the checker, and ONNX Runtime finds our boxes in it."""
    oncelook("export", "-m", cfg, "-o", "decoded.onnx")
    oncelook("export", "-m", cfg, "-o", "raw.onnx", "--raw")
    for file in "decoded.onnx", "raw.onnx":
        onnx.checker.check_model(tmp_path / file, full_check=True)
    theirs = oracle.v8_table(oracle.run(tmp_path / "decoded.onnx", pixels))
    for model in cfg, "decoded.onnx", "raw.onnx":
        oracle.assert_same_candidates(oncelook, model, "photo.png", theirs, pixels.shape[1::-1])


@pytest.mark.parametrize("name", TRAINED)
def test_trained_darknet_models_survive_an_export(oncelook, test_data, tmp_path, photos, name):
    cfg = test_data / "models" / "darknet" / f"{name}.cfg"
    net = read_sections(cfg.read_text())[0]
    size = net.integer("width"), net.integer("height")
    check_export(oncelook, tmp_path, cfg, save_at_size(photos[0], tmp_path / "photo.png", size))
    before = np.concatenate(oracle.detections(oncelook, cfg, *photos[:30]))
    for file in "decoded.onnx", "raw.onnx":
        assert oracle.is_owned(oracle.info(oncelook, file))
        after = np.concatenate(oracle.detections(oncelook, file, *photos[:30]))
        print(f"{name}, {file}: {len(after)} boxes, within {abs(after - before).max():.3f}")
        np.testing.assert_allclose(after, before, atol=0.011)


SMALL = Path(__file__).parent / "networks"


@pytest.mark.parametrize(
    "name",
    [
        "v1",
        "v2",
        "v4",
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in ("yolov1-tiny", "yolov2", "Gaussian_yolov3_BDD", "enet-coco", "yolov7-tiny")
        ),
    ],
)
def test_every_darknet_head_survives_an_export(oncelook, request, tmp_path, name):
    folder = SMALL if len(name) == 2 else request.getfixturevalue("test_data") / "models" / "cfg"
    text = with_keys((folder / f"{name}.cfg").read_text(), batch=1, subdivisions=1)
    net = read_sections(text)[0]
    pixels = oracle.make_picture(
        tmp_path / "photo.png", net.integer("width"), net.integer("height")
    )
    (tmp_path / "net.cfg").write_text(text)
    write_stand_in(text, pixels.transpose(2, 0, 1) / 255, tmp_path / "net.weights", crowded=True)
    check_export(oncelook, tmp_path, "net.cfg", pixels)
    # pytest keeps its folders, and these files reach 250 MB.
    for file in "net.weights", "decoded.onnx", "raw.onnx":
        (tmp_path / file).unlink()


def test_a_word_tree_survives_a_raw_export(oncelook, tmp_path):
    (tmp_path / "net.tree").write_text("animal -1\nplant -1\ncat 0\ndog 0\n")
    text = (
        "[net]\nwidth=64\nheight=64\nchannels=3\n"
        "[convolutional]\nfilters=9\nsize=8\nstride=8\nactivation=linear\n"
        "[region]\nanchors=1,2\nclasses=4\nnum=1\nsoftmax=1\ntree=net.tree\n"
    )
    (tmp_path / "net.cfg").write_text(text)
    pixels = oracle.make_picture(tmp_path / "noise.png", 64, 64)
    write_stand_in(text, pixels.transpose(2, 0, 1) / 255, tmp_path / "net.weights", crowded=True)
    assert "--raw" in oncelook("export", "-m", "net.cfg", "-o", "tree.onnx", status=1).stderr
    oncelook("export", "-m", "net.cfg", "-o", "tree.onnx", "--raw")
    before, after = (
        oracle.detections(oncelook, m, "noise.png")[0] for m in ("net.cfg", "tree.onnx")
    )
    oracle.assert_same(after, before, 0.25)
