"""onnx_lite.backend, alone and under ONNX's test runner."""

import unittest

import onnx
import pytest
from onnx.backend.test import BackendTest

from onnx_lite import InvalidArgument, backend
from support import assert_same, floats, scaling

NAMES = ["add_bcast", "identity_opt", "sequence_insert_at_back", "string_concat", "sign_model"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_onnx_runner():
    tests = BackendTest(backend).include(f"^test_({'|'.join(NAMES)})_cpu$")
    result = unittest.TestResult()
    tests.test_suite.run(result)
    assert result.errors + result.failures == []
    assert result.testsRun - len(result.skipped) == len(NAMES)


def test_inputs_by_position_or_name():
    prepared = backend.prepare(scaling(2))
    for inputs in floats(3), [floats(3)], {"x": floats(3)}:
        outputs = prepared.run(inputs)
        assert_same(outputs[0], floats(6))
        assert outputs["y"] is outputs[0]
    with pytest.raises(InvalidArgument, match="2 values"):
        prepared.run([floats(3), floats(4)])


def test_run_node():
    node = onnx.helper.make_node("Clip", ["x", "", "max"], ["y"])
    assert_same(backend.run_node(node, [floats(1, 9), floats(5)[0]])[0], floats(1, 5))


def test_only_the_cpu():
    assert not backend.supports_device("CUDA:1")
    with pytest.raises(InvalidArgument, match="CUDA"):
        backend.prepare(scaling(2), "CUDA")
