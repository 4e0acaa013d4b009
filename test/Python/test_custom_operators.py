"""Custom operators bound to Python callables."""

import numpy as np
import pytest

import onnx_lite
from onnx_lite import CompileError, Error, InferenceSession, InvalidArgument
from support import assert_same, floats, parse

MODEL = parse("""
g (float[N] x) => (y) <float[?] t> {
  [mine] t = com.example.Op(x)
  y = Neg(t)
}""")


def run(function):
    session = InferenceSession(MODEL, custom_ops={"com.example::Op": function})
    return session.run(None, {"x": floats(1, 2)})[0]


def test_the_function_sets_the_size():
    assert_same(run(lambda x: np.tile(x, 2)), floats(-1, -2, -1, -2))


def test_attributes_are_keywords():
    model = parse("""
    g (float[1] x) => (float[1] y) {
      y = com.example.Op<n = 3, f = 0.5, s = "hé", ns = [1, 2], ss = ["a"], t = int8[1] {7}>(x)
    }""")
    seen = {}

    def record(x, **attributes):
        seen.update(attributes)
        return x

    InferenceSession(model, custom_ops={"com.example::Op": record}).run(None, {"x": floats(1)})
    assert [(type(seen[key]), seen[key]) for key in "nfs"] == [(int, 3), (float, 0.5), (str, "hé")]
    assert (seen["ns"].tolist(), seen["ss"].tolist()) == ([1, 2], ["a"])
    assert_same(seen["t"], np.array([7], np.int8))


def test_several_outputs_of_any_kind():
    model = parse("g (string s) => (string[?] w, seq(int64[?]) n) { w, n = com.example.Op(s) }")

    def split(text):
        words = text.item().split()
        return words, [np.arange(len(word)) for word in words]

    session = InferenceSession(model, custom_ops={"com.example::Op": split})
    words, ranges = session.run(None, {"s": "to a"})
    assert (words.tolist(), [each.tolist() for each in ranges]) == (["to", "a"], [[0, 1], [0]])


def test_an_exception_reaches_the_caller_and_the_session_goes_on():
    answers = [floats(5)]

    def pop(x):
        return answers.pop() if x.size else answers[1]

    session = InferenceSession(MODEL, custom_ops={"com.example::Op": pop})
    with pytest.raises(IndexError):
        session.run(None, {"x": floats()})
    assert_same(session.run(None, {"x": floats(1)})[0], floats(-5))


def test_the_function_may_call_its_own_session():
    def recurse(x):
        return session.run(None, {"x": x[1:]})[0] if x.size > 1 else x

    session = InferenceSession(MODEL, custom_ops={"com.example::Op": recurse})
    assert_same(session.run(None, {"x": floats(1, 2, 3)})[0], floats(-3))


def test_wrong_results_are_refused():
    with pytest.raises(InvalidArgument, match="result 0 of Op' must have element type float32"):
        run(lambda x: x.astype(np.float64))
    with pytest.raises(Error, match="has 1 outputs, but its function returned 2"):
        run(lambda x: (x, x))
    with pytest.raises(Error, match="mine"):
        run(lambda x: x[None])


def test_an_unbound_operator_is_an_error(tmp_path):
    with pytest.raises(CompileError, match=r"com\.example"):
        InferenceSession(MODEL)
    library = onnx_lite.compile(MODEL, tmp_path / "m.so", custom_ops=["com.example::Op"])
    with pytest.raises(Error, match=r"com\.example"):
        InferenceSession(library)
    session = InferenceSession(library, custom_ops={"com.example::Op": np.square})
    assert_same(session.run(None, {"x": floats(3)})[0], floats(-9))
