"""Files that are damaged, or are not what they look like, are refused with the cause."""

import numpy as np
import onnx
import onnx_families as families
import onnx_oracle as oracle
import pytest
from onnx import TensorProto, helper
from onnx_networks import WIDTH, Net

SIZE = (96, 96)


@pytest.fixture
def refusal(oncelook, tmp_path):
    def run(model, *flags):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        (tmp_path / "bad.onnx").write_bytes(data)
        message = oncelook("info", "bad.onnx", *flags, status=1).stderr
        assert "bad.onnx: " in message
        return message

    return run


@pytest.fixture
def model():
    return families.v8(*SIZE).model


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"\n<!DOCTYPE html><html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"PK\x03\x04", "zip archive"),
    ],
)
def test_another_kind_of_file(refusal, data, cause):
    assert cause in refusal(data)


def test_a_file_cut_off_anywhere(refusal, model):
    data = model.SerializeToString()
    for length in [*range(1, len(data), len(data) // 10), len(data) - 6, len(data) - 1]:
        assert f"({length} bytes). Is the download complete?" in refusal(data[:length])


def test_an_unknown_operator(refusal, model):
    model.graph.node[4].op_type = "GridSample"
    assert f'node "{model.graph.node[4].name}": the operator GridSample' in refusal(model)


def test_an_unknown_operator_after_the_boxes(refusal):
    model = families.end_to_end(*SIZE).model
    model.graph.node[-1].op_type = "Blend"
    assert "the operator Blend" in refusal(model)


def test_an_unknown_attribute(refusal, model):
    model.graph.node[0].attribute.append(helper.make_attribute("padding_mode", "reflect"))
    assert 'node "Conv0" (Conv): the attribute "padding_mode"' in refusal(model)


def test_an_unknown_attribute_after_the_boxes(refusal):
    model = families.end_to_end(*SIZE).model
    model.graph.node[-1].attribute.append(helper.make_attribute("flavour", 1))
    assert 'the attribute "flavour"' in refusal(model)


def test_a_cycle(refusal, model):
    model.graph.node[0].input[0] = model.graph.node[5].output[0]
    assert "part of a cycle" in refusal(model)


def test_a_stray_input_does_not_send_the_rewriting_round_in_circles(refusal):
    net = Net(*SIZE)
    assert "boxes and scores are needed" in refusal(net.model(net.Sigmoid([1.0], "images")))


def test_a_missing_value(refusal, model):
    model.graph.node[0].input[1] = "lost"
    assert 'nothing computes "lost"' in refusal(model)


def test_a_tensor_shorter_than_its_shape(refusal, model):
    model.graph.initializer[0].dims[0] = 1 << 20
    assert "needs 113246208 bytes, but has 864" in refusal(model)


@pytest.mark.parametrize("where", ["above", "absolute", "link"])
def test_external_data_outside_the_folder(oncelook, tmp_path, model, where):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "other.bin").write_bytes(model.graph.initializer[0].raw_data)
    (folder / "link.bin").symlink_to(tmp_path / "other.bin")
    location = {
        "above": "../other.bin",
        "absolute": str(tmp_path / "other.bin"),
        "link": "link.bin",
    }
    keep_outside(model.graph.initializer[0], location=location[where])
    (folder / "bad.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in oncelook("info", folder / "bad.onnx", status=1).stderr


def keep_outside(tensor, **entries):
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value)


def test_external_data_that_is_missing_or_short(refusal, tmp_path, model):
    keep_outside(model.graph.initializer[0], location="bad.data", offset="8")
    assert "bad.data, which is missing" in refusal(model)
    (tmp_path / "bad.data").write_bytes(bytes(864))
    assert "needs 864 bytes from offset 8" in refusal(model)


@pytest.mark.parametrize(
    "huge",
    [
        lambda net: net.ConstantOfShape([1 << 15, 1 << 14]),
        lambda net: net.ConstantOfShape([1 << 40, 1 << 40]),
        lambda net: net.Range(0.0, 1e12, 1.0),
        lambda net: net.Tile([1.0], [1 << 29]),
        lambda net: net.MatMul(*[net.ConstantOfShape([3000, 3000])] * 2),
        lambda net: families.counted(net, 1 << 40),
    ],
)
def test_a_constant_too_large_to_work_out(refusal, huge):
    net = Net(*SIZE)
    model = net.model(net.Add("images", net.ReduceMax(huge(net), keepdims=0)))
    message = refusal(model)
    assert "limit" in message or "more than" in message


def test_a_decode_too_large_to_run(refusal):
    net = Net(*SIZE)
    huge = net.Expand(net.GlobalAveragePool(net.backbone()[0]), [1, WIDTH, 10_000, 10_000])
    assert "past its limit" in refusal(net.model(net.ReduceMax(huge, axes=[3], keepdims=0)))


@pytest.mark.parametrize(
    ("shape", "row", "class_id"),
    [
        ((1, 5, 8400), [320, 160, 40, 20, 0.72], 0),
        ((1, 6, 8400), [320, 160, 40, 20, 0.1, 0.72], 1),
        ((1, 25200, 6), [320, 160, 40, 20, 0.9, 0.8], 0),
        ((1, 300, 6), [300, 150, 340, 170, 0.72, 2], 2),
    ],
)
def test_look_alike_shapes_are_each_read_as_what_they_are(oncelook, tmp_path, shape, row, class_id):
    rows = np.zeros(shape)
    (rows[0].T if shape[1] == len(row) else rows[0])[7] = row
    net = Net(640, 640)
    nothing = net.Mul(net.ReduceMean("images", keepdims=0), 0.0)
    onnx.save(net.model(net.Add(rows, nothing)), tmp_path / "model.onnx")
    oracle.make_picture(tmp_path / "noise.png", 640, 640)
    (found,) = oracle.detections(oncelook, "model.onnx", "noise.png")
    np.testing.assert_allclose(found, [[class_id, 0.72, 300, 150, 340, 170]], atol=1e-4)


def test_a_classifier(refusal):
    net = Net(*SIZE)
    features = net.Flatten(net.GlobalAveragePool(net.backbone()[2]))
    assert "a classifier" in refusal(
        net.model(net.Softmax(net.Gemm(features, np.ones((WIDTH, 10)))))
    )


def test_rotated_boxes_with_no_metadata(refusal):
    net = Net(*SIZE)
    maps = net.backbone()
    boxes, scores = families.distance_rows(net, maps, 3, 16)
    angle = net.Sigmoid(families.flat_levels(net, [net.conv(x, 1) for x in maps], 1))
    assert "rotated boxes" in refusal(
        net.model(net.Concat(net.Mul(boxes, net.Cos(angle)), scores, angle, axis=1))
    )


@pytest.mark.parametrize(
    ("task", "cause"), [("obb", "rotated"), ("classify", "classifier"), ("depth", '"depth"')]
)
def test_another_task_in_the_metadata(refusal, model, task, cause):
    helper.set_model_props(model, {"task": task})
    assert cause in refusal(model)


@pytest.mark.parametrize("squash", ["Identity", "Sigmoid"])
@pytest.mark.parametrize("shape", [[1, 5, -1], [1, -1, 6]])
def test_a_table_that_was_never_decoded(refusal, shape, squash):
    net = Net(*SIZE)
    rows = families.flat_levels(net, [net.conv(x, max(shape)) for x in net.backbone()], max(shape))
    rows = rows if shape[1] == 5 else net.Transpose(rows, perm=[0, 2, 1])
    message = refusal(net.model(getattr(net, squash)(rows)))
    assert "not decoded" in message or "--layout" in message


def test_a_table_with_two_readings_asks_which(oncelook, refusal):
    net = Net(*SIZE)
    rows = net.Concat(*families.distance_rows(net, net.backbone(), 2, 16, shift=0.0), axis=1)
    assert "--layout xywh-classes" in refusal(net.model(net.Transpose(rows, perm=[0, 2, 1])))
    for layout, classes in ("xywh-classes", 2), ("xywh-objectness-classes", 1):
        assert len(oracle.info(oncelook, "bad.onnx", "--layout", layout)["names"]) == classes


def test_bare_maps_ask_for_their_decode(oncelook, refusal):
    net = Net(*SIZE)
    assert "--layout raw-v2" in refusal(net.model(net.conv(net.backbone()[2], 14)))
    info = oracle.info(oncelook, "bad.onnx", "--layout", "raw-v2", "--anchors", "9,9,20,20")
    assert len(info["names"]) == 2


def test_flags_that_do_not_suit_the_file(refusal, model):
    assert "undecoded maps" in refusal(model, "--anchors", "1,2")
    assert "Leave out --weights" in refusal(model, "--weights", "bad.onnx")
    assert "a multiple of 32" in refusal(model, "--imgsz", 100)


def test_recorded_heads_that_do_not_fit(oncelook, refusal, tmp_path, model):
    onnx.save(model, tmp_path / "model.onnx")
    oncelook("export", "-m", "model.onnx", "-o", "raw.onnx", "--raw")
    for key, value in ("box_output", "9"), ("class_output", "3"), ("bins", "[0, 1]"), ("kind", "?"):
        raw = onnx.load(tmp_path / "raw.onnx")
        next(p for p in raw.metadata_props if p.key == f"oncelook.head0.{key}").value = value
        assert "oncelook.head0." in refusal(raw)


def test_an_export_never_replaces_its_source(oncelook, tmp_path, model):
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        "replace" in oncelook("export", "-m", "model.onnx", "-o", "./model.onnx", status=1).stderr
    )
    assert ".onnx" in oncelook("export", "-m", "model.onnx", "-o", "model.weights", status=2).stderr
    assert onnx.load(tmp_path / "model.onnx") == model
