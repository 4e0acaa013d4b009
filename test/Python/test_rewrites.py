"""Graphs on which a shortcut of the tuned path would change the result."""

import numpy as np
import pytest

from onnx_lite import InferenceSession
from support import assert_same, floats, parse

rng = np.random.default_rng(0)


def run(text, feeds, optimize=True, **initializers):
    arrays = {name: np.asarray(value) for name, value in initializers.items()}
    return InferenceSession(parse(text, **arrays), optimize=optimize).run(None, feeds)[0]


def test_a_quotient_of_integer_sums_is_exact():
    text = """g (int32[3, 1] x) => (y) {
        p = MatMul(x, one)  f = Cast<to = 1>(p)  q = Div(f, d)  y = Floor(q) }"""
    y = run(text, {"x": np.int32([[41], [82], [164]])}, one=np.int32([[1]]), d=floats(41))
    assert_same(y.ravel(), floats(1, 2, 4))


@pytest.mark.parametrize("optimize", [True, False])
def test_quantizing_takes_nan_to_the_lowest_value(optimize):
    text = "g (float[3] x) => (y) { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }"
    feeds = {"x": floats(np.nan, 0.75, np.inf)}
    y = run(text, feeds, optimize, s=np.float32(0.5), z=np.uint8(128))
    assert_same(y, floats(-64, 1, 63.5))


def test_a_cast_rounds_after_widening():
    text = """g (float16[1] x, float16[1] one) => (y) {
        s = Add(x, one)  w = Cast<to = 1>(s)  n = Cast<to = 10>(w)  y = Sub(n, x) }"""
    assert run(text, {"x": np.float16([2048]), "one": np.float16([1])}) == 0


def test_an_open_size_is_not_taken_for_a_static_one():
    size = 1_000_003
    text = f"""g (float[N, 2, {size}] x) => (y) {{
        p = MaxPool<kernel_shape = [1]>(x)  y = Reshape(p, shape) }}"""
    x = rng.standard_normal((2, 2, size), np.float32)
    assert_same(run(text, {"x": x}, shape=[size, 2, -1]), x.reshape(size, 2, 2))


def test_keys_that_are_also_read_after_their_product():
    text = """g (float[M, 16] q, float[64, 16] k, int64[M, 64] i) => (y) {
        t = Transpose(k)  p = MatMul(q, t)  r = GatherElements<axis = 1>(t, i)  y = Add(p, r) }"""
    q, k = (rng.integers(9, size=(rows, 16)).astype(np.float32) for rows in (9, 64))
    i = rng.integers(64, size=(9, 64))
    assert_same(run(text, {"q": q, "k": k, "i": i}), q @ k.T + np.take_along_axis(k.T[:9], i, 1))


def test_keys_that_are_also_the_left_operand():
    text = """g (float[64, 16] k, int64[1] rows) => (y) {
        t = Transpose(k)  s = Slice(t, zero, depth, one)  q = Slice(s, zero, rows, zero)
        y = MatMul(q, t) }"""
    k = rng.integers(9, size=(64, 16)).astype(np.float32)
    y = run(text, {"k": k, "rows": np.array([9])}, zero=[0], one=[1], depth=[16])
    assert_same(y, k.T[:9, :16] @ k.T)


@pytest.mark.parametrize(("call", "rare"), [("Pow(x, x)", -1), ("Sin(x)", 1e30)])
def test_an_element_does_not_depend_on_its_neighbours(call, rare):
    session = InferenceSession(parse(f"g (float[N] x) => (y) {{ y = {call} }}"))
    x = rng.uniform(0.1, 9, 4096).astype(np.float32)
    (alone,) = session.run(None, {"x": x})
    x[::2] = rare
    assert_same(session.run(None, {"x": x})[0][1::2], alone[1::2])


@pytest.mark.parametrize(
    ("scale", "pad", "expected"),
    [(0.5, 0, [2, 3]), (-0.5, 0, [1, 0]), (0.5, 2, [-np.inf, -1, 2, 3])],
)
def test_pooling_dequantized_bytes(scale, pad, expected):
    """A negative scale reverses their order, and no byte stands for a window of padding."""
    text = f"""g (int8[1, 1, 3] x) => (y) {{
        d = DequantizeLinear(x, s)  y = MaxPool<kernel_shape = [2], pads = [{pad}, 0]>(d) }}"""
    x = np.int8([[[-2, 4, 6] if scale > 0 else [-2, 4, 0]]])
    assert_same(run(text, {"x": x}, s=np.float32(scale)).ravel(), floats(*expected))


@pytest.mark.parametrize(
    ("first", "second", "zero", "expected"),
    [
        (0.3, 0.3, 1, [0, 200]),
        (0.3, 0.3, 2, [1, 201]),
        (1, 2, 1, [1, 101]),
        (1e37, 1e37, 1, [0, 255]),
    ],
)
def test_requantizing_keeps_bytes_only_if_nothing_changes(first, second, zero, expected):
    text = "g (uint8[2] x) => (y) { d = DequantizeLinear(x, a, one)  y = QuantizeLinear(d, b, z) }"
    scales = {"a": np.float32(first), "b": np.float32(second)}
    y = run(text, {"x": np.uint8([0, 200])}, one=np.uint8(1), z=np.uint8(zero), **scales)
    assert_same(y, np.uint8(expected))
