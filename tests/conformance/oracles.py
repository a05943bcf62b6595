"""Other programs' answers for a Darknet model. Pictures are [3][y][x] floats from 0 to 1.

Each gives the raw heads, and its boxes before NMS as rows of class, score, x1, y1, x2, y2 in
fractions of the picture.
"""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from darknet_cfg import HEADS, read_sections

DARKNET_LIBRARY = Path("/usr/lib/darknet/libdarknet.so")
# OpenCV zeroes the scores below its own default of 0.2. Its [region] also runs NMS unasked.
LEAST_SCORE = 0.2


class Answer(NamedTuple):
    heads: list
    boxes: list | None = None


def box_rows(centre_and_size, scores):
    x, y, width, height = centre_and_size
    corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return [[c, scores[c], *corners] for c in np.flatnonzero(scores > LEAST_SCORE)]


def opencv(cfg, picture):
    import cv2

    net = cv2.dnn.readNetFromDarknet(str(cfg), str(cfg.with_suffix(".weights")))
    # The importer moves the channels last before each head.
    raw = [name for name in net.getLayerNames() if name.startswith("permute")]
    net.setInput(picture[None])
    outputs = net.forward([*raw, *net.getUnconnectedOutLayersNames()])
    rows = np.concatenate(outputs[len(raw) :])
    return Answer(
        [head[0].transpose(2, 0, 1) for head in outputs[: len(raw)]],
        [box for row in rows for box in box_rows(row[:4], row[5:])],
    )


class DarknetImage(ctypes.Structure):
    _fields_ = (("w", c_int), ("h", c_int), ("c", c_int), ("data", POINTER(c_float)))

    def array(self):
        return np.ctypeslib.as_array(self.data, (self.c, self.h, self.w)).copy()


class DarknetDetection(ctypes.Structure):
    _fields_ = (
        ("box", c_float * 4),
        ("classes", c_int),
        ("prob", POINTER(c_float)),
        ("mask", POINTER(c_float)),
        ("objectness", c_float),
        ("sort_class", c_int),
    )


def call_darknet(cfg, picture):
    # Its threads would otherwise spin, which on a busy machine costs minutes.
    os.environ["OMP_WAIT_POLICY"] = "passive"
    library = ctypes.CDLL(DARKNET_LIBRARY)
    library.load_network.restype = c_void_p
    library.get_network_image_layer.restype = DarknetImage
    library.get_network_boxes.restype = POINTER(DarknetDetection)
    paths = (c_char_p(bytes(path)) for path in (cfg, cfg.with_suffix(".weights")))
    net = c_void_p(library.load_network(*paths, 0))
    picture = np.ascontiguousarray(picture, np.float32)
    library.network_predict(net, picture.ctypes.data_as(POINTER(c_float)))

    layers = read_sections(cfg.read_text())[1:]
    feeding = [index - 1 for index, layer in enumerate(layers) if layer.kind in HEADS]
    heads = [library.get_network_image_layer(net, index).array() for index in feeding]
    if "tree" in layers[-1].keys:
        # Its softmax over a tree works only on a GPU.
        return Answer(heads)
    _, height, width = picture.shape
    count = c_int()
    found = library.get_network_boxes(
        net, width, height, c_float(LEAST_SCORE), c_float(0.5), None, 1, byref(count)
    )
    # Only the head of v1 ignores the request for fractions.
    unit = [width, height] * 2 if layers[-1].kind == "detection" else 1
    boxes = []
    for one in found[: count.value]:
        boxes += box_rows(
            np.array(one.box) / unit, np.array(one.prob[: layers[-1].integer("classes")])
        )
    return Answer(heads, boxes)


def darknet(cfg, picture):
    """The original Darknet. It has a process of its own, because it exits on any fault."""
    if not DARKNET_LIBRARY.exists():
        pytest.skip("Debian's darknet package is not installed")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(call_darknet, cfg, picture).result()


def pytorch(cfg, picture):
    """For the networks that neither of the others loads. It has no decode."""
    import torch
    from torch.nn import functional

    activations = {
        "linear": lambda x: x,
        "leaky": lambda x: functional.leaky_relu(x, 0.1),
        "logistic": torch.sigmoid,
        "mish": functional.mish,
        "swish": functional.silu,
    }
    unread = torch.from_numpy(np.fromfile(cfg.with_suffix(".weights"), "<f4", offset=20))

    def take(*shape):
        nonlocal unread
        taken, unread = unread.tensor_split([int(np.prod(shape))])
        return taken.reshape(shape)

    def convolutional(layer, x):
        filters, size = layer.integer("filters"), layer.integer("size")
        groups = layer.integer("groups", 1)
        bias = take(filters)
        statistics = take(3, filters) if layer.integer("batch_normalize") else None
        kernel = take(filters, x.shape[1] // groups, size, size)
        x = functional.conv2d(x, kernel, None, layer.integer("stride", 1), layer.border, 1, groups)
        if statistics is None:
            return x + bias[:, None, None]
        scale, mean, variance = statistics
        return functional.batch_norm(x, mean, variance, scale, bias, eps=1e-5)

    x, outputs, heads = torch.from_numpy(picture)[None], [], []
    for layer in read_sections(cfg.read_text())[1:]:
        step = layer.integer("stride", 1)
        match layer.kind:
            case "convolutional":
                x = convolutional(layer, x)
            case "maxpool":
                x = functional.max_pool2d(
                    x, layer.integer("size"), step, layer.integer("size") // 2
                )
            case "route":
                x = torch.cat([outputs[i] for i in layer.integers("layers")], 1)
            case "shortcut":
                source = outputs[layer.integer("from")]
                x = x + functional.pad(source, (0, 0, 0, 0, 0, x.shape[1] - source.shape[1]))
            case "sam":
                x = x * outputs[layer.integer("from")]
            case "upsample":
                x = functional.interpolate(x, scale_factor=step)
            case "reorg3d":
                x = torch.cat([x[..., i::step, j::step] for i, j in np.ndindex(step, step)], 1)
            case kind:
                assert kind in HEADS
                heads.append(x[0].numpy())
        x = activations[layer.activation](x)
        outputs.append(x)
    assert unread.numel() == 0
    return Answer(heads)


def adapt_variances(oracle, weights, places):
    """Rewrites each variance so that the oracle divides by sqrt(variance + 1e-5), as we do.

    Each program has an epsilon of its own, and a deep untrained network magnifies the difference a
    thousandfold. Ours is that of AlexeyAB's Darknet, and of the original on a GPU.
    """
    floats = np.memmap(weights, "<f4", "r+")
    for place in places:
        wanted = floats[place].astype(np.float64) + 1e-5
        if oracle is opencv:
            floats[place] = wanted - 1e-6
        elif oracle is darknet:
            floats[place] = (np.sqrt(wanted) - 1e-6) ** 2
    floats.flush()
