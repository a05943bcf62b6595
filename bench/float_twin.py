"""Makes plain float32 models of ONNX files that are stored quantised or as float16.

Float32 is what users normally have, and trained weights give real numbers of candidate boxes.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def keep_needed(graph: onnx.GraphProto, nodes: Iterable[onnx.NodeProto]) -> onnx.GraphProto:
    """A graph of those `nodes` that the outputs depend on."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(list(nodes)):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    constants = [tensor for tensor in graph.initializer if tensor.name in needed]
    return helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, constants)


def restore_convolutions(graph: onnx.GraphProto) -> onnx.GraphProto:
    """DynamicQuantizeLinear > ConvInteger > Cast > Mul [> Add bias] becomes one Conv."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    producer = {name: node for node in graph.node for name in node.output}
    consumer = {name: node for node in graph.node for name in node.input}
    replacements = {}
    for node in graph.node:
        if node.op_type != "ConvInteger":
            continue
        last = consumer[consumer[node.output[0]].output[0]]
        scale = constants[producer[last.input[1]].input[1]]
        weight = (constants[node.input[1]].astype("f4") - constants[node.input[3]]) * scale
        graph.initializer.append(numpy_helper.from_array(weight, node.input[1] + "_float"))
        inputs = [producer[node.input[0]].input[0], node.input[1] + "_float"]
        after = consumer[last.output[0]]
        if after.op_type == "Add" and "bias_reshape" in after.input[1]:
            inputs.append(producer[after.input[1]].input[0])
            last = after
        conv = helper.make_node("Conv", inputs, last.output, node.name)
        conv.attribute.extend(node.attribute)
        replacements[last.output[0]] = conv
    return keep_needed(graph, (replacements.get(node.output[0], node) for node in graph.node))


def widen_float16(graph: onnx.GraphProto) -> None:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(a.t for a in attributes if a.HasField("t"))]:
        if tensor.data_type == TensorProto.FLOAT16:
            wide = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in [*graph.input, *graph.output]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT


def float_twin(model: onnx.ModelProto) -> onnx.ModelProto:
    model.graph.CopyFrom(restore_convolutions(model.graph))
    widen_float16(model.graph)
    onnx.checker.check_model(model)
    return model


def input_size(model: onnx.ModelProto) -> tuple[int, int]:
    height, width = (dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[2:])
    return width, height


def head_convolutions(graph: onnx.GraphProto) -> list[str]:
    """The outputs of the convolutions that feed no other. That of the DFL decode has no bias."""
    heads: list[str] = []
    feeding: set[str] = set()
    for node in reversed(graph.node):
        learned = node.op_type == "Conv" and len(node.input) == 3
        if learned and node.output[0] not in feeding:
            heads.insert(0, node.output[0])
        if learned or feeding.intersection(node.output):
            feeding.update(node.input)
    return heads


def simplify_focus(graph: onnx.GraphProto) -> None:
    """YOLOX opens with four strided slices, which ncnn lacks. One SpaceToDepth does the same."""
    conv = next(node for node in graph.node if node.op_type == "Conv")
    focus = next((n for n in graph.node if conv.input[0] in n.output), None)
    if focus is None or focus.op_type != "Concat":
        return
    focus.CopyFrom(
        helper.make_node("SpaceToDepth", [graph.input[0].name], focus.output, blocksize=2)
    )
    # The slices go down a block first, and SpaceToDepth across.
    tensor = next(tensor for tensor in graph.initializer if tensor.name == conv.input[1])
    quarters = np.split(numpy_helper.to_array(tensor), 4, axis=1)
    weights = np.concatenate([quarters[i] for i in (0, 2, 1, 3)], axis=1)
    tensor.CopyFrom(numpy_helper.from_array(weights, tensor.name))


def without_decode(model: onnx.ModelProto, width: int, height: int) -> onnx.ModelProto:
    """Cuts the graph at its raw heads. The decode is what ties an export to one input size."""
    graph = model.graph
    old_columns, old_rows = (side // 32 for side in input_size(model))
    dims = graph.input[0].type.tensor_type.shape.dim
    dims[2].dim_value, dims[3].dim_value = height, width
    heads = head_convolutions(graph)
    del graph.output[:]
    graph.output.extend(helper.make_tensor_value_info(h, TensorProto.FLOAT, None) for h in heads)
    simplify_focus(graph)
    graph.CopyFrom(keep_needed(graph, graph.node))

    # Attention works at stride 32, and reshapes between a map and a list of its cells.
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    tensors |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
    for name in {n.input[1] for n in graph.node if n.op_type == "Reshape"} & tensors.keys():
        shape = numpy_helper.to_array(tensors[name]).tolist()
        if shape[-2:] == [old_rows, old_columns]:
            shape[-2:] = [height // 32, width // 32]
        elif shape[-1] == old_rows * old_columns:
            shape[-1] = (height // 32) * (width // 32)
        tensors[name].CopyFrom(numpy_helper.from_array(np.array(shape), tensors[name].name))
    return onnx.shape_inference.infer_shapes(model, data_prop=True)
