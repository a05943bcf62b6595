"""Seeded, untrained weights for a Darknet .cfg: for timing and for comparing engines.

Batch-norm statistics are measured on one picture as the weights are drawn, so that activations keep
a realistic scale through any depth.
"""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from darknet_cfg import BATCH_NORM_EPSILON, HEADS, Section, read_sections

Array = NDArray[Any]


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda x: x,
    "leaky": lambda x: np.maximum(x, 0.1 * x),
    "relu": lambda x: np.maximum(x, 0),
    "logistic": sigmoid,
    "swish": lambda x: x * sigmoid(x),
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(np.minimum(x, 20)))),
}


def windows(x: Array, layer: Section, before: int, after: int, fill: float = 0) -> Array:
    """Turns [channel][y][x] into [channel][window y][window x][output y][output x]."""
    size, stride = layer.integer("size", 1), layer.integer("stride", 1)
    x = np.pad(x, ((0, 0), (before, after), (before, after)), constant_values=fill)
    view = sliding_window_view(x, (size, size), axis=(1, 2))
    return view[:, ::stride, ::stride].transpose(0, 3, 4, 1, 2)


def space_to_depth(x: Array, stride: int) -> Array:
    channels, height, width = x.shape
    blocks = x.reshape(channels, height // stride, stride, width // stride, stride)
    return blocks.transpose(2, 4, 0, 1, 3).reshape(-1, height // stride, width // stride)


def unweighted(layer: Section, x: Array, earlier: list[Array]) -> Array:
    stride = layer.integer("stride", 1)
    match layer.kind:
        case "maxpool":
            total = layer.integer("size") - 1
            return np.asarray(
                windows(x, layer, total // 2, total - total // 2, -np.inf).max((1, 2))
            )
        case "avgpool":
            return np.asarray(x.mean((1, 2), keepdims=True))
        case "route":
            groups, group = layer.integer("groups", 1), layer.integer("group_id")
            sources = layer.integers("layers")
            return np.concatenate([np.split(earlier[i], groups)[group] for i in sources])
        case "shortcut":
            source = earlier[layer.integer("from")][: len(x)]
            return np.concatenate([x[: len(source)] + source, x[len(source) :]])
        case "scale_channels" | "sam":
            return np.asarray(x * earlier[layer.integer("from")])
        case "upsample":
            return x.repeat(stride, 1).repeat(stride, 2)
        case "reorg3d":
            return space_to_depth(x, stride)
        case "reorg":
            _, height, width = x.shape
            moved = space_to_depth(x.reshape(-1, height * stride, width * stride), stride)
            return moved.reshape(-1, height // stride, width // stride)
        case kind if kind == "dropout" or kind in HEADS:
            return x
    raise ValueError(f"stand-in weights cannot be made for [{layer.kind}]")


class WeightDrawer:
    """Draws a layer's arrays, writes them in the file's order, and applies them."""

    def __init__(self, file: BinaryIO, seed: int, crowded: bool) -> None:
        self.file = file
        self.crowded = crowded
        self.variances: list[slice] = []
        self.random = np.random.default_rng(seed)

    def normal(self, *shape: int) -> Array:
        return self.random.standard_normal(shape, dtype=np.float32)

    def kernel(self, *shape: int) -> Array:
        return self.normal(*shape) / float(np.sqrt(shape[-1]))

    def write(self, *arrays: Array) -> None:
        for array in arrays:
            self.file.write(array.astype("<f4").tobytes())

    def convolutional(self, layer: Section, x: Array, following: Section) -> Array:
        filters, groups = layer.integer("filters"), layer.integer("groups", 1)
        patches = windows(x, layer, layer.border, layer.border)
        height, width = patches.shape[3:]
        columns = patches.reshape(groups, -1, height * width)
        kernel = self.kernel(groups, filters // groups, columns.shape[1])
        y = (kernel @ columns).reshape(filters, -1)
        if layer.integer("batch_normalize"):
            mean, variance = y.mean(1, keepdims=True), y.var(1, keepdims=True) + 0.05
            bias, scale = 0.3 * self.normal(filters, 1), 0.7 + 0.1 * self.normal(filters, 1)
            self.write(bias, scale, mean)
            self.variances.append(slice(self.file.tell() // 4, self.file.tell() // 4 + filters))
            self.write(variance, kernel)
            y = (y - mean) * (scale / np.sqrt(variance + BATCH_NORM_EPSILON))
        else:
            bias = 0.1 * self.normal(filters, 1)
            if following.kind in HEADS and not self.crowded:
                # Low objectness lets as few boxes pass the threshold as trained weights do.
                box_values = 8 if following.kind == "Gaussian_yolo" else 4
                bias[box_values :: box_values + 1 + following.integer("classes")] -= 3
            self.write(bias, kernel)
        return np.asarray(y + bias).reshape(filters, height, width)

    def local(self, layer: Section, x: Array) -> Array:
        patches = windows(x, layer, layer.border, layer.border)
        height, width = patches.shape[3:]
        columns = patches.reshape(-1, height * width).T
        bias = 0.1 * self.normal(layer.integer("filters"), height, width)
        kernel = self.kernel(height * width, len(bias), columns.shape[1])
        self.write(bias, kernel)
        return np.asarray((kernel @ columns[:, :, None])[:, :, 0].T.reshape(bias.shape) + bias)

    def connected(self, layer: Section, x: Array) -> Array:
        bias = 0.1 * self.normal(layer.integer("output")) + (0.4 if self.crowded else 0)
        matrix = self.kernel(len(bias), x.size)
        self.write(bias, matrix)
        return np.asarray(matrix @ x.ravel() + bias).reshape(-1, 1, 1)


def write_stand_in(
    cfg: str, picture: Array, path: Path, seed: int = 0, crowded: bool = False
) -> list[slice]:
    """Writes the weights, and returns where the variances are in the file, counted in floats.

    `picture` is [3][y][x], from 0 to 1. `crowded` lets most boxes pass the threshold.
    """
    layers = read_sections(cfg)[1:]
    x = picture.astype(np.float32)
    outputs: list[Array] = []
    with path.open("wb") as file:
        file.write(struct.pack("<3iq", 0, 2, 5, 0))
        drawer = WeightDrawer(file, seed, crowded)
        for index, layer in enumerate(layers):
            if layer.kind == "convolutional":
                x = drawer.convolutional(layer, x, layers[index + 1])
            elif layer.kind == "local":
                x = drawer.local(layer, x)
            elif layer.kind == "connected":
                x = drawer.connected(layer, x)
            else:
                x = unweighted(layer, x, outputs)
            x = ACTIVATIONS[layer.activation](x)
            outputs.append(x)
    return drawer.variances
