"""Networks in the form of each YOLO's exporter, and what their outputs mean."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx_networks import WIDTH, Net
from onnx_oracle import chosen_table, corners, sigmoid, table, v5_table, v8_table


def numbers(text):
    return np.array(text.split(), float)


STRIDES = (8, 16, 32)
V3_ANCHORS = np.reshape(
    numbers("10 13 16 30 33 23 30 61 62 45 59 119 116 90 156 198 373 326"), (3, 3, 2)
)
V4_ANCHORS = np.reshape(
    numbers("12 16 19 36 40 28 36 75 76 55 72 146 142 110 192 243 459 401"), (3, 3, 2)
)
OWN_ANCHORS = np.arange(18).reshape(3, 3, 2) * 2.5 + 7


@dataclass
class Export:
    model: onnx.ModelProto
    # From ONNX Runtime's outputs to a table of boxes.
    read: Callable
    bgr: bool = False
    white: int = 1
    # Whether the outputs have been through an NMS at a score of 0.3.
    suppressed: bool = False


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def read_v2(net, anchors):
    def read(outputs):
        raw = outputs[0][0].transpose(1, 2, 0).reshape(*net.grid(32).shape[:2], 5, -1)
        centres = (net.grid(32)[:, :, None] + sigmoid(raw[..., :2])) * 32
        sizes = np.exp(raw[..., 2:4]) * np.reshape(anchors, (5, 2)) * 32
        return table(corners(centres, sizes), sigmoid(raw[..., 4:5]) * softmax(raw[..., 5:]))

    return read


def zoo_tiny_v2(width, height, image_scaler=False, classes=20):
    net = Net(width, height, opset=8)
    if image_scaler:
        x = net.ImageScaler("images", scale=1 / 255, bias=[0.0, 0.0, 0.0])
    else:
        x = net.Add(net.Mul("images", [1 / 255]), np.zeros((3, 1, 1)))
    for layer in range(8):
        x = net.conv(x, size=3, channels=WIDTH if layer else 3, auto_pad="SAME_UPPER")
        x = net.leaky(net.batch_norm(x))
        if layer < 6:
            strides = [2 if layer < 5 else 1] * 2
            x = net.MaxPool(x, kernel_shape=[2, 2], strides=strides, auto_pad="SAME_UPPER")
    output = net.conv(x, 5 * (5 + classes))
    net.inputs += [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in net.stored]
    anchors = numbers("1.08 1.19 3.42 4.41 6.63 11.38 9.42 5.11 16.62 10.52")
    return Export(net.model(output), read_v2(net, anchors), white=255)


def zoo_v2(width, height):
    net = Net(width, height, opset=9)
    x = net.leaky(net.conv("images", size=3, stride=2, channels=3, gain=4))
    for _ in range(3):
        x = net.leaky(net.conv(x, size=3, stride=2))
    rows, columns = height // 32, width // 32
    fine = net.Transpose(net.Reshape(x, [1, WIDTH, rows, 2, columns, 2]), perm=[0, 1, 2, 4, 3, 5])
    fine = net.Transpose(net.Reshape(fine, [1, WIDTH, rows * columns, 4]), perm=[0, 1, 3, 2])
    fine = net.Transpose(net.Reshape(fine, [1, WIDTH, 4, rows, columns]), perm=[0, 2, 1, 3, 4])
    coarse = net.pad_to(net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), 22)
    joined = net.Concat(net.Reshape(fine, [1, -1, rows, columns]), coarse, axis=1)
    anchors = numbers(
        "0.57273 0.677385 1.87446 2.06253 3.33843 5.47434 7.88282 3.52778 9.77052 9.16828"
    )
    return Export(
        net.model(net.conv(joined, 425, channels=5 * WIDTH, gain=3)), read_v2(net, anchors)
    )


def zoo_v4(width, height):
    net = Net(width, height, opset=11, channels_last=True)

    def double(x):
        sides = net.Mul(net.Cast(net.slice(net.Shape(x), 0, 2), to=TensorProto.FLOAT), 2.0)
        sizes = net.Concat([1, WIDTH], net.Cast(sides, to=TensorProto.INT64), axis=0)
        return net.Resize(x, np.zeros(0), np.zeros(0), sizes, nearest_mode="floor")

    picture = net.Transpose("images", perm=[0, 3, 1, 2])
    stem = net.conv(picture, size=3, stride=2, channels=3, gain=4, pads=[1, 1, 0, 0])
    maps = net.pyramid(stem, net.mish, double)
    maps[2] = net.pad_to(maps[2], 107)
    outputs = []
    for x, stride in zip(maps, STRIDES, strict=True):
        x = net.Transpose(net.conv(x, 255), perm=[0, 2, 3, 1])
        x = net.Reshape(x, [1, height // stride, width // stride, 3, 85])
        box, objectness, classes = net.Split(x, axis=-1, split=[4, 1, 80], outputs=3)
        outputs.append(net.Concat(box, net.Sigmoid(objectness), net.Sigmoid(classes), axis=-1))

    def read(outputs):
        tables = []
        for (raw,), stride, anchors, q in zip(
            outputs, STRIDES, V4_ANCHORS, [1.2, 1.1, 1.05], strict=True
        ):
            centres = (
                sigmoid(raw[..., :2]) * q - (q - 1) / 2 + net.grid(stride)[:, :, None]
            ) * stride
            boxes = corners(centres, np.exp(raw[..., 2:4]) * anchors)
            tables.append(table(boxes, raw[..., 4:5] * raw[..., 5:]))
        return np.concatenate(tables)

    return Export(net.model(*outputs), read)


def counted(net, length):
    """0, 1, 2 and so on by a Loop, as old converters wrote a Range."""
    kinds = {"trip": TensorProto.INT64, "go": TensorProto.BOOL}
    inputs = [helper.make_tensor_value_info(name, kind, []) for name, kind in kinds.items()]
    outputs = [
        helper.make_tensor_value_info(f"{name} again", kinds[name], []) for name in ("go", "trip")
    ]
    nodes = [helper.make_node("Identity", [name], [f"{name} again"]) for name in kinds]
    trips = net.Loop(length, True, body=helper.make_graph(nodes, "count", inputs, outputs))
    return net.Cast(trips, to=TensorProto.FLOAT)


def zoo_v3(width, height, classes=80, growth="Exp"):
    net = Net(width, height, opset=11, open_size=True)
    net.inputs.append(helper.make_tensor_value_info("image_shape", TensorProto.FLOAT, [1, 2]))
    picture = net.Squeeze("image_shape", axes=[0])
    network = net.Cast(net.slice(net.Shape("images"), 0, 2), to=TensorProto.FLOAT)
    fitted = net.Round(net.Mul(picture, net.ReduceMin(net.Div(network, picture), keepdims=0)))
    offset = net.Div(net.Div(net.Sub(network, fitted), 2.0), network)
    scale = net.Mul(net.Div(network, fitted), picture)
    boxes, scores = [], []
    for x, anchors in zip(net.backbone()[::-1], V3_ANCHORS[::-1], strict=True):
        sides = net.slice(net.Shape(x), 0, 2)
        x = net.Transpose(net.conv(x, 3 * (5 + classes)), perm=[0, 2, 3, 1])
        x = net.Reshape(x, net.Concat([1], sides, [3, 5 + classes], axis=0))
        rows, columns = (counted(net, net.Gather(sides, axis)) for axis in (0, 1))
        rows = net.Tile(
            net.Reshape(rows, [-1, 1, 1, 1]),
            net.Concat([1], net.slice(sides, 0, 1), [1, 1], axis=0),
        )
        columns = net.Tile(
            net.Reshape(columns, [1, -1, 1, 1]),
            net.Concat(net.slice(sides, 0, 0, 1), [1, 1, 1], axis=0),
        )
        cells = net.Add(net.Sigmoid(net.slice(x, 4, 1, -99, -1)), net.Concat(rows, columns, axis=3))
        centres = net.Div(cells, net.Cast(sides, to=TensorProto.FLOAT))
        centres = net.Mul(net.Sub(centres, offset), scale)
        halves = net.Mul(getattr(net, growth)(net.slice(x, 4, 3, 1, -1)), anchors[:, ::-1] / 2)
        halves = net.Mul(net.Div(halves, network), scale)
        box = net.Concat(net.Sub(centres, halves), net.Add(centres, halves), axis=4)
        boxes.append(net.Reshape(box, [-1, 4]))
        score = net.Mul(net.Sigmoid(net.slice(x, 4, 4, 5)), net.Sigmoid(net.slice(x, 4, 5)))
        scores.append(net.Reshape(score, [-1, classes]))
    boxes = net.Unsqueeze(net.Concat(*boxes, axis=0), axes=[0])
    scores = net.Unsqueeze(net.Transpose(net.Concat(*scores, axis=0)), axes=[0])
    chosen = net.Cast(
        net.NonMaxSuppression(boxes, scores, [20], [0.5], [0.6]), to=TensorProto.INT32
    )
    return Export(
        net.model(boxes, scores, chosen), lambda o: table(o[0][..., [1, 0, 3, 2]], o[1][0].T)
    )


def v5_levels(net, fields):
    for x, stride in zip(net.backbone(size=6), STRIDES, strict=True):
        shape = [1, 3, fields, net.height // stride, net.width // stride]
        yield net.Transpose(net.Reshape(net.conv(x, 3 * fields), shape), perm=[0, 1, 3, 4, 2])


def v5_rows(net, classes, masks=0, power=2.0):
    """The decoded table, and the raw levels."""
    levels, rows = list(v5_levels(net, 5 + classes + masks)), []
    for x, stride, anchors in zip(levels, STRIDES, OWN_ANCHORS, strict=True):
        squashed = net.Sigmoid(net.slice(x, 4, 0, 5 + classes))
        xy, wh, scores = net.Split(squashed, axis=4, split=[2, 2, 1 + classes], outputs=3)
        xy = net.Mul(net.Add(net.Mul(xy, 2.0), net.grid(stride) - 0.5), float(stride))
        wh = net.Mul(net.Pow(net.Mul(wh, 2.0), power), anchors.reshape(3, 1, 1, 2))
        extras = [net.slice(x, 4, 5 + classes)] if masks else []
        rows.append(
            net.Reshape(net.Concat(xy, wh, scores, *extras, axis=4), [1, -1, 5 + classes + masks])
        )
    return net.Concat(*rows, axis=1), levels


def v5(width, height, classes=3, masks=0, with_raw=False, power=2.0):
    net = Net(width, height)
    rows, levels = v5_rows(net, classes, masks, power)
    others = [net.silu(net.conv("images", masks, stride=4, channels=3))] if masks else []
    model = net.model(rows, *others, *(levels if with_raw else []))
    return Export(model, lambda outputs: v5_table(outputs, classes))


def v5_in_place(width, height):
    net = Net(width, height)
    rows = []
    for x, stride, anchors in zip(v5_levels(net, 7), STRIDES, OWN_ANCHORS, strict=True):
        y = net.Sigmoid(x)
        places = np.moveaxis(np.indices((1, 3, height // stride, width // stride, 7)), 0, -1)
        xy = net.Add(net.Sub(net.Mul(net.slice(y, 4, 0, 2), 2.0), 0.5), net.grid(stride))
        y = net.ScatterND(y, places[..., :2, :], net.Mul(xy, float(stride)))
        wh = net.Pow(net.Mul(net.slice(y, 4, 2, 4), 2.0), 2.0)
        y = net.ScatterND(y, places[..., 2:4, :], net.Mul(wh, anchors.reshape(3, 1, 1, 2)))
        rows.append(net.Reshape(y, [1, -1, 7]))
    return Export(net.model(net.Concat(*rows, axis=1)), v5_table)


def v5_raw(width, height, classes=80, anchors=V3_ANCHORS):
    net = Net(width, height)

    def read(outputs):
        tables = []
        for (raw,), stride, sizes in zip(outputs, STRIDES, anchors, strict=True):
            y = sigmoid(raw)
            centres = (y[..., :2] * 2 - 0.5 + net.grid(stride)) * stride
            boxes = corners(centres, (y[..., 2:4] * 2) ** 2 * sizes.reshape(3, 1, 1, 2))
            tables.append(table(boxes, y[..., 4:5] * y[..., 5:]))
        return np.concatenate(tables)

    return Export(net.model(*v5_levels(net, 5 + classes)), read)


def v7_nms(width, height, class_offset=640.0, power=2.0):
    net = Net(width, height)
    rows, _ = v5_rows(net, 3, power=power)
    to_corners = [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]
    boxes = net.MatMul(net.slice(rows, 2, 0, 4), to_corners)
    scores = net.Mul(net.slice(rows, 2, 5), net.slice(rows, 2, 4, 5))
    best = net.ReduceMax(scores, axes=[2])
    classes = net.Cast(net.ArgMax(scores, axis=2), to=TensorProto.FLOAT)
    apart = net.Add(boxes, net.Mul(classes, class_offset))
    chosen = net.NonMaxSuppression(apart, net.Transpose(best, perm=[0, 2, 1]), [300], [0.55], [0.3])
    picked = net.Gather(
        net.Concat(boxes, classes, best, axis=2), net.Gather(chosen, 2, axis=1), axis=1
    )
    batch = net.Cast(net.Gather(chosen, [0], axis=1), to=TensorProto.FLOAT)
    model = net.model(net.Concat(batch, net.Squeeze(picked, axes=[0]), axis=1))
    return Export(model, lambda outputs: outputs[0][:, [5, 6, 1, 2, 3, 4]], suppressed=True)


def v7_tensorrt(width, height):
    """No other runtime has its last node. Its boxes are those of v5()."""
    net = Net(width, height)
    rows, _ = v5_rows(net, 3)
    scores = net.Mul(net.slice(rows, 2, 5), net.slice(rows, 2, 4, 5))
    outputs = net.EfficientNMS_TRT(net.slice(rows, 2, 0, 4), scores, outputs=4, iou_threshold=0.6)
    model = net.model(*outputs)
    model.graph.node[-1].domain = "TRT"
    return model


def flat_levels(net, maps, fields):
    return net.Concat(*(net.Reshape(x, [1, fields, -1]) for x in maps), axis=2)


def cell_constants(net, shift):
    """The place and the stride of each cell, as 2 x cells and 1 x cells."""
    grids = [net.grid(stride).reshape(-1, 2) for stride in STRIDES]
    strides = np.repeat(STRIDES, [len(grid) for grid in grids])
    return np.concatenate(grids).T + shift, strides[None].astype(float)


def distance_rows(net, maps, classes, bins, xyxy=False, shift=0.5):
    """The boxes and the scores, with the fields first."""
    sides = flat_levels(net, [net.Add(net.conv(x, 4 * bins), 2.0) for x in maps], 4 * bins)
    scores = net.Sigmoid(flat_levels(net, [net.conv(x, classes) for x in maps], classes))
    if bins > 1:
        shares = net.Softmax(
            net.Transpose(net.Reshape(sides, [1, 4, bins, -1]), perm=[0, 3, 1, 2]), axis=3
        )
        means = net.Conv(
            net.Transpose(shares, perm=[0, 3, 2, 1]), np.arange(float(bins)).reshape(1, -1, 1, 1)
        )
        sides = net.Reshape(means, [1, 4, -1])
    places, strides = cell_constants(net, shift)
    low, high = net.Sub(places, net.slice(sides, 1, 0, 2)), net.Add(places, net.slice(sides, 1, 2))
    parts = (low, high) if xyxy else (net.Div(net.Add(low, high), 2.0), net.Sub(high, low))
    return net.Mul(net.Concat(*parts, axis=1), strides), scores


def v8(width, height, classes=3, shift=0.5, net=None, maps=None):
    net = net or Net(width, height)
    rows = distance_rows(net, maps or net.backbone(), classes, 16, shift=shift)
    return Export(net.model(net.Concat(*rows, axis=1)), v8_table)


def v8_pose(width, height):
    net = Net(width, height)
    maps = net.backbone()
    places, strides = cell_constants(net, 0)
    point = flat_levels(net, [net.conv(x, 3) for x in maps], 3)
    xy = net.Mul(net.Add(net.Mul(net.slice(point, 1, 0, 2), 2.0), places), strides)
    rows = net.Concat(
        *distance_rows(net, maps, 1, 16), xy, net.Sigmoid(net.slice(point, 1, 2)), axis=1
    )
    return Export(net.model(rows), lambda outputs: v8_table(outputs, 1))


def boxes_and_scores(width, height, shift=0.5):
    """Corners as fractions, beside the scores."""
    net = Net(width, height)
    boxes, scores = distance_rows(net, net.backbone(), 4, 8, xyxy=True, shift=shift)
    size = np.array([width, height] * 2, float)
    boxes = net.Unsqueeze(net.Div(net.Transpose(boxes, perm=[0, 2, 1]), size), axes=[2])
    model = net.model(net.Transpose(scores, perm=[0, 2, 1]), boxes)
    return Export(model, lambda outputs: table(outputs[1] * size, outputs[0]))


def end_to_end(width, height, bins=1, shift=0.5, classes=3):
    net = Net(width, height)
    rows = net.Concat(*distance_rows(net, net.backbone(), classes, bins, True, shift), axis=1)
    boxes, scores = net.Split(
        net.Transpose(rows, perm=[0, 2, 1]), axis=2, split=[4, classes], outputs=2
    )
    best, pairs = net.TopK(net.Flatten(scores), [300], outputs=2)
    places = net.Tile(net.Unsqueeze(net.Div(pairs, classes), axes=[2]), [1, 1, 4])
    numbers = net.Cast(net.Unsqueeze(net.Mod(pairs, classes), axes=[2]), to=TensorProto.FLOAT)
    chosen = net.Concat(
        net.GatherElements(boxes, places, axis=1), net.Unsqueeze(best, axes=[2]), numbers, axis=2
    )
    return Export(net.model(chosen), chosen_table)


def v6(width, height, takes_bytes=False):
    net = Net(width, height)
    picture = net.Div(net.Gather("images", [2, 1, 0], axis=1), 255.0) if takes_bytes else "images"

    def double(x):
        weights = net.random.normal(size=(WIDTH, WIDTH, 2, 2)) / 3
        return net.ConvTranspose(x, weights, net.random.normal(size=WIDTH), strides=[2, 2])

    maps = net.pyramid(net.conv(picture, size=3, stride=2, channels=3, gain=4), net.Relu, double)
    boxes, scores = distance_rows(net, maps, 3, 17)
    ones = np.ones_like(cell_constants(net, 0)[1])[None]
    model = net.model(net.Transpose(net.Concat(boxes, ones, scores, axis=1), perm=[0, 2, 1]))
    return Export(model, v5_table, bgr=takes_bytes, white=255 if takes_bytes else 1)


def v6_nms(width, height, shift=0.5):
    """A count, then boxes, scores and classes, padded at the end."""
    net = Net(width, height)
    boxes, scores = distance_rows(net, net.backbone(), 3, 1, xyxy=True, shift=shift)
    best = net.ReduceMax(scores, axes=[1])
    classes = net.Transpose(net.ArgMax(scores, axis=1), perm=[0, 2, 1])
    boxes = net.Transpose(boxes, perm=[0, 2, 1])
    apart = net.Add(boxes, net.Mul(net.Cast(classes, to=TensorProto.FLOAT), 4096.0))
    chosen = net.Gather(net.NonMaxSuppression(apart, best, [299], [0.65], [0.3]), 2, axis=1)
    parts = {0.0: net.Reshape(best, [1, -1]), -1: net.Reshape(classes, [1, -1])}
    lists = [net.Concat(net.Gather(x, chosen, axis=1), [[pad]], axis=1) for pad, x in parts.items()]
    picked = net.Concat(net.Gather(boxes, chosen, axis=1), np.zeros((1, 1, 4)), axis=1)
    model = net.model(net.Reshape(net.Shape(chosen), [1, 1]), picked, *lists)
    return Export(model, lambda o: np.column_stack([o[3][0], o[2][0], o[1][0]]), suppressed=True)


def yolox(width, height, decoded=False, classes=3):
    net = Net(width, height, opset=11)
    maps = net.pyramid(net.conv(net.focus("images"), size=3, channels=12, gain=0.02), net.silu)
    maps = [
        net.Concat(
            net.conv(x, 4), net.Sigmoid(net.conv(x, 1)), net.Sigmoid(net.conv(x, classes)), axis=1
        )
        for x in maps
    ]
    rows = net.Transpose(flat_levels(net, maps, 5 + classes), perm=[0, 2, 1])
    places, strides = (array.T for array in cell_constants(net, 0))
    if decoded:
        centres = net.Mul(net.Add(net.slice(rows, 2, 0, 2), places), strides)
        sizes = net.Mul(net.Exp(net.slice(rows, 2, 2, 4)), strides)
        rows = net.Concat(centres, sizes, net.slice(rows, 2, 4), axis=2)

    def read(outputs):
        raw = outputs[0][0]
        boxes = corners((raw[:, :2] + places) * strides, np.exp(raw[:, 2:4]) * strides)
        return table(boxes, raw[:, 4:5] * raw[:, 5:])

    return Export(net.model(rows), v5_table if decoded else read, bgr=True, white=255)


def fastest_v2(width, height):
    net = Net(width, height, opset=11)
    outputs = []
    for x, stride in zip(net.backbone()[1:], STRIDES[1:], strict=True):
        rows, columns = height // stride, width // stride
        pairs = net.Transpose(net.Reshape(x, [WIDTH // 2, 2, rows * columns]), perm=[1, 0, 2])
        pairs = net.Reshape(pairs, [2, -1, WIDTH // 2, rows, columns])
        x = net.Concat(net.Gather(pairs, 0), net.Relu(net.Gather(pairs, 1)), axis=1)
        box, objectness, classes = (
            net.Transpose(net.conv(x, n, gain=3), perm=[0, 2, 3, 1]) for n in (12, 3, 80)
        )
        outputs.append(
            net.Concat(
                net.Sigmoid(box), net.Sigmoid(objectness), net.Softmax(classes, axis=3), axis=3
            )
        )
    anchors = np.reshape(
        numbers("12.64 19.39 37.88 51.48 55.71 138.31 126.91 78.23 131.57 214.55 279.92 258.87"),
        (2, 3, 2),
    )

    def read(outputs):
        tables = []
        for (y,), stride, sizes in zip(outputs, STRIDES[1:], anchors, strict=True):
            box = y[..., :12].reshape(*y.shape[:2], 3, 4) * 2
            centres = (box[..., :2] - 0.5 + net.grid(stride)[:, :, None]) * stride
            tables.append(
                table(
                    corners(centres, box[..., 2:] ** 2 * sizes),
                    y[..., 12:15, None] * y[..., None, 15:],
                )
            )
        return np.concatenate(tables)

    return Export(net.model(*outputs), read, bgr=True)
