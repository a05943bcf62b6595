"""One network, stored and spelt in the ways that converters store and spell it."""

import numpy as np
import onnx
import onnx_families as families
import onnx_oracle as oracle
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx_networks import WIDTH, Net
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from test_onnx_families import WIDE, check

MAP_KINDS = {"Conv", "Concat", "Resize", "Add", "Mul", "Slice", "Gather", "MapAttention"}


def kinds(oncelook, model):
    return {layer["kind"] for layer in oracle.info(oncelook, model)["layers"]}


def v8_with(block, opset=12):
    """YOLOv8 with `block` on its finest map."""
    net = Net(*WIDE, opset=opset)
    maps = net.backbone()
    return families.v8(*WIDE, net=net, maps=[block(net, maps[0]), *maps[1:]])


def relu6_of_shifted(net, x):
    return net.Clip(net.Add(x, 3.0), 0.0, 6.0)


def channels_last(net, x):
    y = net.Transpose(x, perm=[0, 2, 3, 1])
    y = net.Concat(net.slice(y, 3, 4), net.slice(net.Add(y, y), 3, 0, 4), axis=-1)
    y = net.Transpose(net.Pad(y, [0, 2, 2, 0, 0, 0, 0, 0]), perm=[0, 3, 1, 2])
    y = net.Transpose(net.conv(y, size=3, pads=[0] * 4), perm=[0, 2, 3, 1])
    return net.Transpose(net.silu(net.Add(y, np.arange(WIDTH) / 8)), perm=[0, 3, 1, 2])


def attention(net, x):
    cells = net.grid(8).shape[:2]
    qkv = net.Reshape(net.conv(x, 2 * WIDTH), [1, 2, WIDTH, -1])
    q, k, v = net.Split(qkv, axis=2, split=[2, 2, 4], outputs=3)
    weights = net.Softmax(net.Mul(net.MatMul(net.Transpose(q, perm=[0, 1, 3, 2]), k), 0.7), axis=3)
    mixed = net.MatMul(v, net.Transpose(weights, perm=[0, 1, 3, 2]))
    return net.Add(*(net.Reshape(part, [1, WIDTH, *cells]) for part in (mixed, v)))


def area_attention(net, x):
    cells = net.grid(8).shape[:2]
    qkv = net.Transpose(net.Reshape(net.conv(x, 3 * WIDTH), [1, 3 * WIDTH, -1]), perm=[0, 2, 1])
    qkv = net.Transpose(net.Reshape(qkv, [4, -1, 2, 3 * WIDTH // 2]), perm=[0, 2, 1, 3])
    q, k, v = net.Split(qkv, axis=3, outputs=3)
    logits = net.MatMul(net.Mul(q, 0.6), net.Mul(net.Transpose(k, perm=[0, 1, 3, 2]), 0.6))
    mixed = net.Transpose(net.MatMul(net.Softmax(logits, axis=3), v), perm=[0, 2, 1, 3])
    return net.Transpose(net.Reshape(mixed, [1, *cells, WIDTH]), perm=[0, 3, 1, 2])


SPELLINGS = {
    "hard swish, gate first": lambda n, x: n.Mul(x, n.Div(relu6_of_shifted(n, x), 6.0)),
    "hard swish, sixth last": lambda n, x: n.Mul(n.Mul(x, relu6_of_shifted(n, x)), 1 / 6),
    "hard swish, HardSigmoid": lambda n, x: n.Mul(n.HardSigmoid(x, alpha=1 / 6), x),
    "mish, Softplus": lambda n, x: n.Mul(x, n.Tanh(n.Softplus(x))),
    "leaky, Max": lambda n, x: n.Max(n.Mul(x, 0.1), x),
    "channels last": channels_last,
    "attention": attention,
    "area attention": area_attention,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelling_becomes_operators_on_maps(oncelook, tmp_path, name):
    export = v8_with(lambda net, x: SPELLINGS[name](net, net.conv(x)))
    check(oncelook, tmp_path, export, WIDE, "theirs.onnx")
    assert kinds(oncelook, "theirs.onnx") <= MAP_KINDS
    oncelook("export", "-m", "theirs.onnx", "-o", "again.onnx")
    again = families.Export(onnx.load(tmp_path / "again.onnx"), oracle.v8_table)
    onnx.save(export.model, tmp_path / "model.onnx")
    check(oncelook, tmp_path, again, WIDE, "model.onnx")


def test_a_block_with_no_fast_kernel_still_runs(oncelook, tmp_path):
    def block(net, x):
        padded = net.MaxPool(net.Pad(x, [0, 0, 0, 0, 0, 0, 1, 1]), kernel_shape=[2, 2])
        return net.Mul(padded, net.Sigmoid(net.ReduceMax(net.Softmax(x, axis=3), axes=[1])))

    check(oncelook, tmp_path, v8_with(block), WIDE, "theirs.onnx")


def check_stored(oncelook, tmp_path, export, tolerance=2e-4):
    onnx.save(export.model, tmp_path / "theirs.onnx")
    pixels = oracle.make_picture(tmp_path / "noise.png", *WIDE)
    theirs = export.read(oracle.run(tmp_path / "theirs.onnx", pixels))
    oracle.assert_same_candidates(
        oncelook, "model.onnx", "noise.png", theirs, WIDE, tolerance=tolerance
    )
    assert oracle.is_owned(oracle.info(oncelook, "model.onnx"))


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data(oncelook, tmp_path, one_file):
    options = {"all_tensors_to_one_file": one_file, "location": "model.data", "size_threshold": 0}
    onnx.save(
        families.v8(*WIDE).model, tmp_path / "model.onnx", save_as_external_data=True, **options
    )
    check_stored(oncelook, tmp_path, families.v8(*WIDE))


def test_weights_in_lists_and_nodes_in_any_order(oncelook, tmp_path):
    model = families.v8(*WIDE).model
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        tensor.CopyFrom(
            onnx.helper.make_tensor(tensor.name, tensor.data_type, values.shape, values.ravel())
        )
    model.graph.node.reverse()
    onnx.save(model, tmp_path / "model.onnx")
    check_stored(oncelook, tmp_path, families.v8(*WIDE))


@pytest.mark.parametrize("opset", [13, 18, 21])
def test_later_opsets(oncelook, tmp_path, opset):
    export = families.end_to_end(*WIDE, bins=16)
    onnx.save(onnx.version_converter.convert_version(export.model, opset), tmp_path / "model.onnx")
    check_stored(oncelook, tmp_path, export)


def test_a_file_that_onnx_runtime_has_optimised(oncelook, tmp_path):
    export = v8_with(lambda net, x: net.leaky(net.conv(net.Relu(net.conv(x)))))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "model.onnx")
    onnxruntime.InferenceSession(export.model.SerializeToString(), options)
    assert {"FusedConv", "QuickGelu"} <= {
        node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node
    }
    check_stored(oncelook, tmp_path, export)


def test_an_input_of_bytes(oncelook, tmp_path):
    net = Net(*WIDE, channels_last=True)
    net.inputs[0].type.tensor_type.elem_type = TensorProto.UINT8
    picture = net.Transpose(
        net.Div(net.Cast("images", to=TensorProto.FLOAT), 255.0), perm=[0, 3, 1, 2]
    )
    maps = net.pyramid(net.conv(picture, size=3, stride=2, channels=3, gain=4), net.silu)
    export = families.v8(*WIDE, net=net, maps=maps)
    export.white = 255
    check(oncelook, tmp_path, export, WIDE, "theirs.onnx")
    assert kinds(oncelook, "theirs.onnx") <= MAP_KINDS


@pytest.mark.parametrize("float_ends", [True, False])
def test_float16(oncelook, tmp_path, float_ends):
    half = convert_float_to_float16(families.v8(*WIDE).model, keep_io_types=float_ends)
    onnx.save(half, tmp_path / "model.onnx")
    check_stored(oncelook, tmp_path, families.v8(*WIDE), tolerance=2e-3)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.pictures = iter(np.random.default_rng(3).random((4, 1, 3, *WIDE[::-1]), np.float32))

    def get_next(self):
        picture = next(self.pictures, None)
        return None if picture is None else {"images": picture}


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QDQ per channel", "QOperator"])
def test_a_quantised_file_is_as_near_to_the_float_one_as_its_weights_are(oncelook, tmp_path, form):
    # The quantiser drops each Relu, and leaves its work to the range of the integers.
    export = v8_with(lambda net, x: attention(net, net.leaky(net.Relu(net.conv(x)))))
    model = onnx.version_converter.convert_version(export.model, 13)
    if form == "dynamic":
        quantization.quantize_dynamic(model, tmp_path / "model.onnx")
    else:
        names = [node.name for node in model.graph.node]
        decode = names[max(i for i, name in enumerate(names) if name.startswith("MatMul")) + 1 :]
        quantization.quantize_static(
            model,
            tmp_path / "model.onnx",
            Calibration(),
            quantization.QuantFormat.from_string(form.split()[0]),
            per_channel="channel" in form,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=[name for name in decode if not name.startswith("Conv")],
        )
    check_stored(oncelook, tmp_path, export, tolerance=0.03)


def test_names_come_from_the_metadata_unless_a_file_is_given(oncelook, tmp_path):
    names = {0: "it's", 1: '지단 "Ö"', 2: "a\\b, c"}
    net = Net(*WIDE)
    net.metadata["names"] = repr(names)
    onnx.save(families.v8(*WIDE, net=net).model, tmp_path / "model.onnx")
    oncelook("export", "-m", "model.onnx", "-o", "again.onnx")
    for model in "model.onnx", "again.onnx":
        assert oracle.info(oncelook, model)["names"] == list(names.values())
    (tmp_path / "mine.txt").write_text("x\ny\nz\n")
    assert oracle.info(oncelook, "model.onnx", "--names", "mine.txt")["names"] == ["x", "y", "z"]
