"""Every operator in the registry, against the cases that the ONNX project publishes."""

import json
import subprocess
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

# These are not ONNX's own, or run as their float equivalents. Whole networks test them.
UNPUBLISHED = {"ImageScaler", "QLinearAdd", "QLinearConcat", "QLinearLeakyRelu", "QLinearMul"}
UNPUBLISHED |= {"QLinearSigmoid", "QLinearSoftmax", "FusedConv", "QuickGelu"}
UNROUNDED = {"ConvInteger", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"}
# The published cases of these have only forms that no YOLO uses. The families' tests run them.
ONLY_OTHER_FORMS = {"ConvTranspose"}
# Truth values are held as integers, whose largest of none is not False.
NOT_MEANT = "test_reduce_max_empty_set_bool"


@pytest.fixture(scope="module")
def fold(binary):
    def run(*files):
        command = [binary.parent / "tests" / "fold_onnx", *files]
        return subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout.splitlines()

    return run


def is_plain(array):
    # Narrow integers wrap around, and we hold them all in 64 bits.
    plain = (np.float32, np.float64, np.int32, np.int64, np.bool_)
    return isinstance(array, np.ndarray | np.generic) and array.dtype in plain


@pytest.fixture(scope="module")
def cases(fold):
    """Each case as its operator, a model that holds its inputs, and the outputs that it expects."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        published = collect_testcases(None)
    operators = set(fold()) - UNROUNDED
    found = {}
    for case in published:
        graph = case.model.graph
        inputs, outputs = (
            [numpy_helper.to_array(a) if isinstance(a, onnx.TensorProto) else a for a in arrays]
            for arrays in case.data_sets[0]
        )
        operator = graph.node[0].op_type
        if len(graph.node) > 1 or operator not in operators or case.name == NOT_MEANT:
            continue
        checked = inputs[:1] if operator == "QuantizeLinear" else outputs
        if all(map(is_plain, checked)) and all(
            isinstance(a, np.ndarray | np.generic) for a in inputs
        ):
            for value, array in zip(graph.input, inputs, strict=True):
                graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
            found[case.name] = (operator, case.model, outputs)
    return found


def fold_models(fold, folder, models):
    for name, model in models.items():
        onnx.save(model, folder / name)
    return dict(zip(models, fold(*(folder / name for name in models)), strict=True))


@pytest.fixture(scope="module")
def results(fold, cases, tmp_path_factory):
    models = {name: model for name, (_, model, _) in cases.items()}
    lines = fold_models(fold, tmp_path_factory.mktemp("cases"), models)
    return {
        name: json.loads(line) for name, line in lines.items() if not line.startswith("refused")
    }


def test_a_case_is_either_right_or_refused(cases, results):
    def agrees(result, expected):
        shape, text = result
        values = np.array(text.split(), float)
        return shape == list(expected.shape) and np.allclose(
            values, expected.ravel().astype(float), rtol=1e-3, atol=1e-5, equal_nan=True
        )

    assert [name for name in results if not all(map(agrees, results[name], cases[name][2]))] == []


def test_every_operator_has_a_case_that_runs(fold, cases, results):
    covered = {cases[name][0] for name in results}
    assert set(fold()) - covered == UNPUBLISHED | UNROUNDED | ONLY_OTHER_FORMS


def test_every_operator_refuses_an_attribute_that_it_does_not_know(fold, cases, results, tmp_path):
    models = {}
    for name in results:
        operator, model, _ = cases[name]
        models[operator] = onnx.ModelProto.FromString(model.SerializeToString())
        models[operator].graph.node[0].name = "odd one"
        models[operator].graph.node[0].attribute.append(onnx.helper.make_attribute("flavour", 1))
    for operator, line in fold_models(fold, tmp_path, models).items():
        assert f'node "odd one" ({operator}): the attribute "flavour"' in line
