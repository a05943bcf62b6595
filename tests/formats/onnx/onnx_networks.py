"""Builds small ONNX networks with seeded weights."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH = 8
END = 2**63 - 1


class Net:
    """`net.Conv(x, w, strides=[2, 2])` adds a node. Numbers and arrays become constants."""

    def __init__(self, width, height, opset=12, channels_last=False, open_size=False):
        self.width, self.height, self.opset = width, height, opset
        self.random = np.random.default_rng(1)
        self.nodes, self.stored, self.metadata = [], [], {}
        self.convolutions = 0
        sides = ["height", "width"] if open_size else [height, width]
        shape = [1, *sides, 3] if channels_last else [1, 3, *sides]
        self.inputs = [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)]

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.stored.append(numpy_helper.from_array(array, f"constant{len(self.stored)}"))
        return self.stored[-1].name

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            name = f"{operator}{len(self.nodes)}"
            results = [f"{name}:{i}" for i in range(outputs)]
            names = list(map(self.constant, inputs))
            self.nodes.append(helper.make_node(operator, names, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def slice(self, x, axis, start, end=END, step=1):
        return self.Slice(x, [start], [end], [axis], [step])

    def conv(self, x, filters=WIDTH, size=1, stride=1, channels=WIDTH, gain=1.3, **attributes):
        self.convolutions += 1
        weights = self.random.normal(size=(filters, channels, size, size))
        # Filters that sum to zero keep the picture's detail through many layers.
        weights -= weights.mean(axis=(1, 2, 3), keepdims=True)
        weights *= gain / np.sqrt(channels * size * size)
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [(size - 1) // 2] * 4)
        bias = self.random.normal(size=filters) * 0.2
        return self.Conv(x, weights, bias, strides=[stride] * 2, **attributes)

    def leaky(self, x):
        return self.LeakyRelu(x, alpha=0.1)

    def silu(self, x):
        return self.Mul(x, self.Sigmoid(x))

    def mish(self, x):
        return self.Mul(x, self.Tanh(self.Log(self.Add(self.Exp(x), 1.0))))

    def batch_norm(self, x):
        scale, bias, mean, variance = self.random.uniform(0.8, 1.2, (4, WIDTH))
        return self.BatchNormalization(x, scale, bias - 1, mean - 1, variance, epsilon=1e-3)

    def double(self, x):
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.Resize(x, np.zeros(0), [1.0, 1.0, 2.0, 2.0], **modes)

    def focus(self, x):
        phases = [(0, 0), (1, 0), (0, 1), (1, 1)]
        parts = [self.slice(self.slice(x, 2, y, step=2), 3, c, step=2) for y, c in phases]
        return self.Concat(*parts, axis=1)

    def pad_to(self, x, convolutions):
        """Adds layers that change little, until the network has so many convolutions."""
        while self.convolutions < convolutions:
            x = self.Add(x, self.leaky(self.conv(x, gain=0.05)))
        return x

    def pyramid(self, stem, activate, double=None):
        """The maps of strides 8, 16 and 32, from one of stride 2."""
        maps = [activate(stem)]
        for _ in range(4):
            maps.append(activate(self.conv(maps[-1], size=3, stride=2, gain=1.8)))
        joined = self.Concat((double or self.double)(maps[4]), maps[3], axis=1)
        return [maps[2], activate(self.conv(joined, channels=2 * WIDTH)), maps[4]]

    def backbone(self, size=3, double=None):
        stem = self.conv("images", size=size, stride=2, channels=3, gain=4)
        return self.pyramid(stem, self.silu, double)

    def grid(self, stride):
        """The column and the row of each cell, as rows x columns x 2."""
        columns, rows = np.arange(self.width // stride), np.arange(self.height // stride)
        return np.stack(np.meshgrid(columns, rows), -1).astype(np.float32)

    def model(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.stored)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        helper.set_model_props(model, self.metadata)
        return onnx.shape_inference.infer_shapes(model)
