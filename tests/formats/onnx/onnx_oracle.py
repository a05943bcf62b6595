"""Compares the program's boxes with those that follow from ONNX Runtime's outputs.

A table here has a row for each box and class: class, score, x1, y1, x2, y2.
"""

import json

import numpy as np
import onnxruntime
from PIL import Image


def make_picture(path, width, height):
    """Noise of the network's own size, so that no resampling comes between the two."""
    pixels = np.random.default_rng(2).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save(path, compress_level=0)
    return pixels


def run(model, pixels, bgr=False, white=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(model), options)
    picture, *others = session.get_inputs()
    x = (pixels[..., ::-1] if bgr else pixels)[None] * (white / 255)
    x = x if picture.shape[3] == 3 else x.transpose(0, 3, 1, 2)
    x = x.repeat(picture.shape[0] if isinstance(picture.shape[0], int) else 1, 0)
    kind = {"tensor(float16)": np.float16, "tensor(uint8)": np.uint8}.get(picture.type, np.float32)
    sizes = {other.name: np.float32([pixels.shape[:2]]) for other in others}
    return session.run(None, {picture.name: x.astype(kind), **sizes})


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def corners(centres, sizes):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def table(boxes, scores):
    scores = scores.reshape(-1, scores.shape[-1])
    rows, classes = np.nonzero(scores > 0)
    return np.column_stack([classes, scores[rows, classes], boxes.reshape(-1, 4)[rows]])


def v5_table(outputs, classes=None):
    rows = outputs[0][0]
    return table(corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5:][:, :classes])


def v8_table(outputs, classes=None):
    rows = outputs[0][0].T
    return table(corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:][:, :classes])


def chosen_table(outputs):
    return outputs[0].reshape(-1, outputs[0].shape[-1])[:, [5, 4, 0, 1, 2, 3]]


def detections(oncelook, model, *arguments):
    """The table of each picture."""
    lines = oncelook("detect", "-m", model, "--no-save", "--json", "-", *arguments).stdout
    return [
        np.reshape([[d["class"], d["confidence"], *d["box"].values()] for d in found], (-1, 6))
        for found in (json.loads(line)["detections"] for line in lines.splitlines())
    ]


def info(oncelook, model, *flags):
    return json.loads(oncelook("info", "-m", model, "--json", "-", *flags).stdout)


def is_owned(description):
    return not any("as written" in head for head in description["heads"])


def assert_same(ours, theirs, threshold, size=None, tolerance=2e-4):
    """Each row that is clearly above the threshold has its like in the other table."""
    if size is not None:
        theirs = np.column_stack([theirs[:, :2], theirs[:, 2:].clip(0, size * 2)])
    limits = np.array([0, 1, 250, 250, 250, 250]) * tolerance
    for one, other in (ours, theirs), (theirs, ours):
        has_area = (one[:, 4:] - one[:, 2:4] > 0.1).all(1)
        clear = one[(one[:, 1] > threshold + tolerance) & has_area]
        near = other[other[:, 1] > threshold - tolerance]
        assert len(clear) > 0
        for row in clear:
            assert (np.abs(near - row) <= limits).all(1).any(), row


def assert_same_candidates(oncelook, model, picture, theirs, size, *flags, tolerance=2e-4):
    """Compares about 200 of the best boxes before NMS."""
    threshold = np.sort(theirs[:, 1])[-200:][0].clip(0.01, 0.9)
    flags = ("--no-nms", "--multi-label", "--precision", "fp32", "--conf", threshold, *flags)
    (ours,) = detections(oncelook, model, picture, *flags)
    assert_same(ours, theirs, threshold, size, tolerance)
