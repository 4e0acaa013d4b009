"""The conformance runner itself: it has to notice each way in which a case can be wrong."""

import numpy as np
import onnx
import pytest

from cases import Case, find_difference, run_case
from support import floats, scaling


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (floats(1, 2), floats(1, 2.01), "differs in 1 of 2"),
        (floats(np.nan), floats(1), "differs"),
        (floats(np.inf), floats(-np.inf), "differs"),
        (np.array([10000]), np.array([10001]), "differs"),
        (np.array("a", object), np.array("b", object), "differs"),
        (floats(1), np.ones(1), "is float32[1], not float64[1]"),
        (floats(1), floats([1]), "is float32[1], not float32[1, 1]"),
        ([floats(1)], [floats(2)], "element 0 differs"),
        ([], [floats(2)], "has 0 elements"),
        (floats(1), None, "is ndarray"),
    ],
)
def test_differences(actual, expected, message):
    assert find_difference(actual, expected, rtol=1e-3, atol=1e-7).startswith(message)


def test_a_case_fails_on_a_wrong_value_and_on_a_missing_refusal(tmp_path):
    data = tmp_path / "test_data_set_0"
    data.mkdir()
    onnx.save(scaling(2), tmp_path / "model.onnx")
    onnx.save_tensor(onnx.numpy_helper.from_array(floats(1)), data / "input_0.pb")
    assert "no expected output" in run_case(Case(tmp_path))
    onnx.save_tensor(onnx.numpy_helper.from_array(floats(3)), data / "output_0.pb")
    assert "it is 2.0, not 3.0" in run_case(Case(tmp_path))
    (data / "refused").touch()
    assert "was not refused" in run_case(Case(tmp_path))
