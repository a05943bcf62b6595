"""Writes a Darknet model as ONNX for the peers: batch norm folded, ending at the raw heads.

It does not go through oncelook's exporter, so no choice of ours can slow a peer down.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from darknet_cfg import BATCH_NORM_EPSILON, HEADS, Section, read_sections
from stand_in import Array


class Map(NamedTuple):
    name: str
    channels: int
    height: int
    width: int

    def declared(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, TensorProto.FLOAT, [1, *self[1:]])


class Writer:
    def __init__(self, weights: Path) -> None:
        major, minor = np.fromfile(weights, "<i4", 2)
        self.unread: Array = np.fromfile(
            weights, "<f4", offset=20 if 10 * major + minor > 1 else 16
        )
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def take(self, *shape: int) -> Array:
        taken, self.unread = np.split(self.unread, [int(np.prod(shape))])
        return taken.reshape(shape)

    def add(self, op: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        names = [x if isinstance(x, str) else f"{name}_{i}" for i, x in enumerate(inputs)]
        for value, value_name in zip(inputs, names, strict=True):
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), value_name))
        self.nodes.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def activate(self, activation: str, x: str) -> str:
        match activation:
            case "linear":
                return x
            case "leaky":
                return self.add("LeakyRelu", x, alpha=0.1)
            case "swish":
                return self.add("Mul", x, self.add("Sigmoid", x))
        return self.add({"relu": "Relu", "logistic": "Sigmoid", "mish": "Mish"}[activation], x)

    def convolutional(self, layer: Section, x: Map) -> Map:
        filters, groups = layer.integer("filters"), layer.integer("groups", 1)
        size, stride = layer.integer("size"), layer.integer("stride", 1)
        bias, factor = self.take(filters), np.ones(filters, np.float32)
        if layer.integer("batch_normalize"):
            scale, mean, variance = self.take(3, filters)
            factor = scale / np.sqrt(variance + BATCH_NORM_EPSILON)
            bias = bias - mean * factor
        kernel = self.take(filters, x.channels // groups, size, size) * factor.reshape(-1, 1, 1, 1)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [layer.border] * 4}
        name = self.add("Conv", x.name, kernel, bias, group=groups, dilations=[1, 1], **window)
        return Map(name, filters, *((n + 2 * layer.border - size) // stride + 1 for n in x[2:]))

    def maxpool(self, layer: Section, x: Map) -> Map:
        size, stride = layer.integer("size"), layer.integer("stride", 1)
        before = (size - 1) // 2
        # Padding that no window reaches would only push a peer off its fast path.
        after = [max(size - 1 - before - (n - 1) % stride, 0) for n in x[2:]]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2}
        name = self.add("MaxPool", x.name, pads=[before, before, *after], **window)
        return Map(name, x.channels, *(-(-n // stride) for n in x[2:]))

    def route(self, layer: Section, earlier: list[Map]) -> Map:
        parts = [earlier[i] for i in layer.integers("layers")]
        groups, group = layer.integer("groups", 1), layer.integer("group_id")
        for i, part in enumerate(parts if groups > 1 else []):
            count = part.channels // groups
            name = self.add("Slice", part.name, [group * count], [(group + 1) * count], [1], [1])
            parts[i] = part._replace(name=name, channels=count)
        if len(parts) == 1:
            return parts[0]
        name = self.add("Concat", *(part.name for part in parts), axis=1)
        return parts[0]._replace(name=name, channels=sum(part.channels for part in parts))

    def reorg(self, x: Map, stride: int) -> Map:
        shape = [x.channels * stride**2, x.height // stride, x.width // stride]
        wide = self.add(
            "Reshape", x.name, [1, x.channels // stride**2, *(n * stride for n in x[2:])]
        )
        moved = self.add("SpaceToDepth", wide, blocksize=stride)
        return Map(self.add("Reshape", moved, [1, *shape]), *shape)

    def layer(self, layer: Section, x: Map, earlier: list[Map]) -> Map:
        stride = layer.integer("stride", 1)
        match layer.kind:
            case "convolutional":
                return self.convolutional(layer, x)
            case "maxpool":
                return self.maxpool(layer, x)
            case "route":
                return self.route(layer, earlier)
            case "reorg":
                return self.reorg(x, stride)
            case "shortcut":
                return x._replace(name=self.add("Add", x.name, earlier[layer.integer("from")].name))
            case "upsample":
                scales = np.array([1, 1, stride, stride], np.float32)
                repeat = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                name = self.add("Resize", x.name, "", scales, mode="nearest", **repeat)
                return Map(name, x.channels, x.height * stride, x.width * stride)
            case kind if kind == "dropout" or kind in HEADS:
                return x
        raise ValueError(f"[{layer.kind}] cannot be written for the peers")


def darknet_to_onnx(cfg: str, weights: Path, width: int, height: int) -> onnx.ModelProto:
    writer = Writer(weights)
    x = picture = Map("images", 3, height, width)
    layers = read_sections(cfg)[1:]
    outputs: list[Map] = []
    for layer in layers:
        x = writer.layer(layer, x, outputs)
        x = x._replace(name=writer.activate(layer.activation, x.name))
        outputs.append(x)
    heads = [x.declared() for layer, x in zip(layers, outputs, strict=True) if layer.kind in HEADS]
    graph = helper.make_graph(
        writer.nodes, "darknet", [picture.declared()], heads, writer.constants
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
