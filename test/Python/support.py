"""Models and helpers that several test files use."""

from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "utils/demo/digits.onnx"


def parse(graph, ir_version=13, **initializers):
    """Makes a model from a graph in ONNX's text syntax, and arrays for its initializers."""
    header = f'<ir_version: {ir_version}, opset_import: ["": 25, "com.example": 1]>'
    model = onnx.parser.parse_model(header + graph)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in initializers.items()
    )
    return model


def floats(*values):
    return np.array(values, np.float32)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def scaling(factor):
    return parse("g (float[N] x) => (float[N] y) { y = Mul(x, w) }", w=floats(factor))
