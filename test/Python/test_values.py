"""What crosses between Python and a model: arrays, DLPack, strings, sequences and optionals."""

import gc
import sys
import tracemalloc
from types import MappingProxyType

import ml_dtypes
import numpy as np
import onnx
import pytest

from onnx_lite import Error, InferenceSession, InvalidArgument
from support import assert_same, floats, parse, scaling


class DLPackTensor:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.fixture(scope="module")
def negate():
    return InferenceSession(parse("g (float[N, 3] x) => (y) { y = Neg(x) }"), cache=False)


def misaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        misaligned,
        np.ndarray.tolist,
        DLPackTensor,
        lambda x: DLPackTensor(np.asfortranarray(x)),
    ],
)
def test_any_layout_is_read(negate, form):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(negate.run(None, {"x": form(x)})[0], -x)


@pytest.mark.parametrize(
    ("form", "copied"), [(np.asarray, False), (DLPackTensor, False), (np.flip, True)]
)
def test_only_strided_inputs_are_copied(form, copied):
    session = InferenceSession(parse("g (float[N] x) => (y) { y = ReduceMax(x) }"))
    x = np.ones(1 << 20, np.float32)
    tracemalloc.start()
    try:
        session.run(None, {"x": form(x)})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (peak >= x.nbytes) == copied


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": np.ones((2, 3))}, "'x' must have element type float32, but has float64"),
        ({"x": DLPackTensor(np.ones((2, 3), np.int32))}, "must have element type float32"),
        ({"x": [["1", "2", "3"]]}, "must have element type float32"),
        ({"x": np.ones((2, 4), np.float32)}, r"\bx\b.*4"),
        ({"x": np.ones(3, np.float32)}, r"\bx\b"),
        ({"x": np.ones([1] * 17, np.float32)}, "'x' has rank 17"),
        ({}, "'x' is required"),
        ({"x": None}, "'x' is required"),
        ({"z": floats(1)}, r"'z' is not among the inputs \['x'\]"),
    ],
)
def test_a_wrong_input_is_refused_and_the_session_goes_on(negate, feeds, message):
    with pytest.raises(InvalidArgument, match=message):
        negate.run(None, feeds)
    assert negate.run(None, MappingProxyType({"x": [[1, 2, 3]]}))[0].tolist() == [[-1, -2, -3]]


def test_python_numbers_are_not_truncated():
    session = InferenceSession(parse("g (uint8[1] x) => (y) { y = Identity(x) }"))
    assert_same(session.run(None, {"x": [200]})[0], np.array([200], np.uint8))
    with pytest.raises(InvalidArgument, match="uint8"):
        session.run(None, {"x": [1.5]})


@pytest.mark.parametrize(
    ("element", "numbers"),
    [
        ("int8", [300]),
        ("uint64", [-1]),
        ("int4", [9]),
        ("int32", [np.int64(2**32)]),
        ("int32", [1, [2]]),
    ],
)
def test_python_numbers_must_fit(element, numbers):
    session = InferenceSession(parse(f"g ({element}[N] x) => (y) {{ y = Identity(x) }}"))
    with pytest.raises(InvalidArgument, match=r"cannot hold|is no tensor"):
        session.run(None, {"x": numbers})


def test_a_failing_node_is_named():
    model = parse("g (float[3] x, int64[1] i) => (y) { [pick] y = Gather(x, i) }")
    session = InferenceSession(model)
    with pytest.raises(Error, match="pick"):
        session.run(None, {"x": floats(4, 5, 6), "i": [3]})
    assert_same(session.run(None, {"x": floats(4, 5, 6), "i": [2]})[0], floats(6))


@pytest.mark.parametrize("size", [0, 1, 100_000])
def test_outputs_outlive_later_calls_and_the_session(size):
    session = InferenceSession(scaling(2))
    x = np.arange(size, dtype=np.float32)
    first, second = (session.run(None, {"x": x + shift})[0] for shift in (0, 1))
    del session
    gc.collect()
    assert_same(first, 2 * x)
    assert_same(second, 2 * x + 2)


@pytest.mark.parametrize("size", ["N", "10000"])
def test_outputs_share_memory_with_nothing(size):
    model = parse(
        f"""g (float[{size}] x) => (a, b, c, d, e) {{
          a = Identity(x)  b = Neg(x)  c = Identity(b)  d = Identity(w)  e = Compress(w, keep)
        }}""",
        w=np.ones(10000, np.float32),
        keep=np.ones(10000, bool),
    )
    session = InferenceSession(model)
    x = np.ones(10000, np.float32)
    for _ in range(2):
        outputs = session.run(None, {"x": x})
        for output, expected in zip(outputs, [1, -1, -1, 1, 1], strict=True):
            assert (output == expected).all()
            output[:] = 7
    assert (x == 1).all()


def test_a_call_keeps_no_reference(negate):
    x = np.ones((2, 3), np.float32)
    own = np.empty(1)
    before = sys.getrefcount(x)
    (y,) = negate.run(None, {"x": x})
    assert (sys.getrefcount(x), sys.getrefcount(y)) == (before, sys.getrefcount(own))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (ml_dtypes.bfloat16, [-1.5, 256]),
        (ml_dtypes.float8_e4m3fn, [-1.5, 448]),
        (ml_dtypes.float8_e5m2fnuz, [-1.5, 4]),
        (ml_dtypes.float4_e2m1fn, [-1.5, 6]),
        (ml_dtypes.int4, [-8, 7]),
        (ml_dtypes.uint4, [0, 15]),
        (ml_dtypes.int2, [-2, 1]),
        (ml_dtypes.uint2, [0, 3]),
    ],
)
def test_narrow_types(dtype, values):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    name = onnx.TensorProto.DataType.Name(code).lower()
    session = InferenceSession(
        parse(f"g ({name}[2] x) => (y, z) {{ y = Cast<to = 1>(x)  z = Cast<to = {code}>(y) }}")
    )
    x = np.array(values, dtype)
    wide, narrow = session.run(None, {"x": x})
    assert_same(wide, floats(*values))
    assert (narrow.dtype, narrow.tobytes()) == (x.dtype, np.array(values, dtype).tobytes())
    assert x.tobytes() == narrow.tobytes()


def test_strings():
    session = InferenceSession(parse("g (string[N] a, string b) => (y) { y = StringConcat(a, b) }"))
    texts = ["", "naïve", "a\0b"]
    expected = np.array([text + "!" for text in texts], object)
    for a in texts, np.array(texts), np.array([text.encode() for text in texts], object):
        assert_same(session.run(None, {"a": a, "b": "!"})[0], expected)
    (y,) = session.run(None, {"a": [b"\xff"], "b": ""})
    assert y[0].encode(errors="surrogateescape") == b"\xff"
    with pytest.raises(InvalidArgument, match="'a' must have element type str, but has int"):
        session.run(None, {"a": ["x", 1], "b": ""})


def test_sequences_are_lists():
    model = parse("g (seq(float[N]) s, float[M] x) => (y) { y = SequenceInsert(s, x) }")
    session = InferenceSession(model)
    assert session.get_inputs()[0].type == "seq(tensor(float))"
    large = np.arange(10000, dtype=np.float32)
    for start in [], [floats(1), floats(), large]:
        (y,) = session.run(None, {"s": start, "x": floats(2, 3)})
        assert [element.tolist() for element in y] == [*(a.tolist() for a in start), [2, 3]]
    with pytest.raises(InvalidArgument, match="'s' is a sequence"):
        session.run(None, {"s": floats(1), "x": floats(2)})


def test_an_empty_optional_is_none():
    session = InferenceSession(
        parse(
            "g (optional(float[1]) x) => (y, has) { y = Identity(x) has = OptionalHasElement(x) }"
        )
    )
    assert session.get_inputs()[0].type == "optional(tensor(float))"
    assert session.run(None, {}) == [None, False]
    assert session.run(None, {"x": None}) == [None, False]
    assert session.run(None, {"x": floats(4)}) == [4, True]
