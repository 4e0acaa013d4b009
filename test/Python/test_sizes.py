"""Integers that the importer follows as formulas, at the ends of their range."""

import numpy as np
import pytest

from onnx_lite import InferenceSession
from support import assert_same, floats, parse

LARGEST = np.iinfo(np.int64).max


def run(text, feeds, **initializers):
    arrays = {name: np.asarray(value) for name, value in initializers.items()}
    feeds = {name: np.asarray(value) for name, value in feeds.items()}
    return InferenceSession(parse(text, **arrays)).run(None, feeds)[0]


def collecting(inputs, body):
    return f"""g (int64 n, {inputs}) => (y) {{
        y = Loop<body = b (int64 i, bool c) => (c, v) {{ {body} }}>(n, "") }}"""


@pytest.mark.parametrize("factor", [np.int64(6364136223846793005), np.int32(1103515245)])
def test_a_hash_of_the_counter_wraps(factor):
    body = "j = CastLike(i, k)  h = Mul(j, k)  w = Cast<to = 7>(h)  a = Max(w, zero)"
    text = collecting("float[7] x", body + "  p = Min(a, last)  v = Gather(x, p)")
    x = np.arange(7, dtype=np.float32)
    y = run(text, {"n": 9, "x": x}, k=factor, zero=0, last=6)
    assert_same(y, x[(np.arange(9, dtype=factor.dtype) * factor).clip(0, 6)])


@pytest.mark.parametrize(("size", "kept"), [(2, 2), (5, 4)])
def test_a_choice_between_the_end_and_another_bound(size, kept):
    text = """g (float[N] x) => (y) {
        n = Shape(x)  c = Less(n, few)  e = Where(c, end, last)  y = Slice(x, zero, e) }"""
    x = np.ones(size, np.float32)
    assert len(run(text, {"x": x}, few=[3], end=[LARGEST], last=[-1], zero=[0])) == kept


@pytest.mark.parametrize(("end", "step"), [(-LARGEST, 1), (LARGEST, -1)])
def test_a_range_that_ends_far_behind_its_start(end, step):
    text = "g (int64 a, int64 b, int64 c) => (y) { y = Range(a, b, c) }"
    assert run(text, {"a": 5 * step, "b": end, "c": step}).size == 0


def test_a_size_that_only_a_loop_that_never_runs_would_check():
    text = collecting("int64[1] k", "v = ConstantOfShape(k)")
    assert run(text, {"n": 0, "k": [-1]}).size == 0


def test_a_loop_that_adds_an_axis_each_time():
    text = """g (float[2] x, int64 n) => (y) {
        y = Loop<body = b (int64 i, bool c, v) => (c, w) { w = Unsqueeze(v, zero) }>(n, "", x) }"""
    assert_same(run(text, {"x": floats(1, 2), "n": 2}, zero=[0]), floats(1, 2).reshape(1, 1, 2))
