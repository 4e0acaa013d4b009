"""Operators that ONNX's suites leave out, against ONNX Runtime or their distributions."""

import os

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_lite import InferenceSession

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def octets(*shape, dtype=np.uint8):
    return rng.integers(0, 100, shape).astype(dtype)


def build(body, feeds, weights, opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} g () => (y) {{ {body} }}")
    for name, array in feeds.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, array.shape))
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model.SerializeToString()


X, IMAGE = normal(2, 5, 32), normal(1, 4, 9, 8)
STEPS = {"s": np.float32(0.05), "z": np.uint8(40), "t": np.float32(0.3)}
BYTES = {"a": octets(1, 4, 6, 6), "b": octets(1, 4, 6, 6)}
SCALE = {"g": normal(32), "b": normal(32)}
GROUPED = "com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1"
CASES = {
    "GlobalLpPool<p = 3>(x)": ({"x": IMAGE}, {}),
    "MaxRoiPool<pooled_shape = [2, 3]>(x, r)": ({"x": IMAGE}, {"r": np.float32([[0, 1, 0, 6, 7]])}),
    "Conv<dilations = [9, 9], pads = [9, 9, 9, 9]>(x, w)": (
        {"x": IMAGE},
        {"w": normal(3, 4, 3, 3)},
    ),
    "com.microsoft.Gelu(x)": ({"x": X}, {}),
    "com.microsoft.FastGelu(x, b)": ({"x": X}, {"b": normal(32)}),
    "com.microsoft.BiasGelu(x, b)": ({"x": X}, {"b": normal(32)}),
    "com.microsoft.QuickGelu(x)": ({"x": X}, {}),
    "com.microsoft.FusedMatMul<transB = 1, alpha = 0.5>(x, x)": ({"x": X}, {}),
    "com.microsoft.SkipLayerNormalization(x, x, g, b, b)": ({"x": X}, SCALE),
    "com.microsoft.SkipSimplifiedLayerNormalization(x, x, g, b)": ({"x": X}, SCALE),
    "SimplifiedLayerNormalization(x, g)": ({"x": X}, {"g": normal(32)}),
    "com.microsoft.Attention<num_heads = 4>(x, w, b, m)": (
        {"x": X, "m": np.int32([5, 3])},
        {"w": normal(32, 96) / 6, "b": normal(96)},
    ),
    "com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(x, x, x)": ({"x": X}, {}),
    'com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(x, k, k, "", "", n, t)': (
        {"x": X, "k": normal(2, 5, 16)},
        {"n": np.int32([4, 4]), "t": np.int32(5)},
    ),
    f'{GROUPED}, causal = 0>(x, k, k, "", "", n, t)': (
        {"x": X, "k": normal(2, 5, 16)},
        {"n": np.int32([4, 4]), "t": np.int32(5)},
    ),
    f'{GROUPED}, do_rotary = 1>(x, k, k, "", "", n, t, c, s, p)': (
        {"x": X, "k": normal(2, 5, 16), "p": rng.integers(9, size=(2, 5))},
        {"n": np.int32([4, 4]), "t": np.int32(5), "c": normal(16, 8), "s": normal(16, 8)},
    ),
    "com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, x, x)": (
        {"q": normal(2, 1, 32), "x": X},
        {},
    ),
    "com.microsoft.MatMulIntegerToFloat(a, w, c, s)": (
        {"a": octets(3, 32)},
        {"w": octets(32, 3), "c": normal(3), "s": np.float32(0.05)},
    ),
    "com.microsoft.DynamicQuantizeMatMul(v, w, c, z)": (
        {"v": normal(4)},
        {"w": octets(2, 4, 3), "c": normal(2, 1, 3), "z": octets(2, 1, 3)},
    ),
    "com.microsoft.RotaryEmbedding(x, p, c, s)": (
        {"x": X, "p": rng.integers(8, size=(2, 5))},
        {"c": normal(8, 4), "s": normal(8, 4)},
    ),
    "com.microsoft.EmbedLayerNormalization(i, i, w, w, w, g, b)": (
        {"i": rng.integers(8, size=(2, 5), dtype=np.int32)},
        SCALE | {"w": normal(8, 32)},
    ),
    "com.microsoft.MatMulNBits<K = 32, N = 19, bits = 4, block_size = 16>(x, w, s)": (
        {"x": X},
        {"w": octets(19, 2, 8) * 3, "s": normal(38)},
    ),
    "com.microsoft.MatMulNBits<K = 32, N = 19, bits = 8, block_size = 16>(x, w, s, z)": (
        {"x": X},
        {"w": octets(19, 2, 16), "s": normal(38), "z": octets(38)},
    ),
    "com.microsoft.DynamicQuantizeMatMul(x, w, s, z)": ({"x": X}, STEPS | {"w": octets(32, 7)}),
    'com.microsoft.QGemm(a, s, z, w, s, z, "", t, z)': (
        {"a": octets(5, 32)},
        STEPS | {"w": octets(32, 7)},
    ),
    "com.microsoft.QLinearAdd(a, s, z, b, s, z, t, z)": (BYTES, STEPS),
    "com.microsoft.QLinearMul(a, s, z, b, s, z, t, z)": (BYTES, STEPS),
    "com.microsoft.QLinearConcat<axis = 1>(t, z, a, s, z, b, t, z)": (BYTES, STEPS),
    "com.microsoft.QLinearSigmoid(a, s, z, s, z)": (BYTES, STEPS),
    "com.microsoft.QLinearLeakyRelu<alpha = 0.3>(a, s, z, s, z)": (BYTES, STEPS),
    "com.microsoft.QLinearGlobalAveragePool(a, s, z, s, z)": (BYTES, STEPS),
    "com.microsoft.QLinearAveragePool<kernel_shape = [2, 2]>(a, s, z, s, z)": (BYTES, STEPS),
}


@pytest.mark.parametrize("call", CASES)
def test_agrees_with_onnx_runtime(call):
    feeds, weights = CASES[call]
    outputs = (
        "y, m2"
        if "Embed" in call and "Rotary" not in call
        else "y, k2, v2"
        if "Group" in call
        else "y"
    )
    model = build(f"{outputs} = {call}", feeds, weights)
    (expected,) = onnxruntime.InferenceSession(model).run(None, feeds)
    (actual,) = InferenceSession(model).run(None, feeds)
    assert actual.dtype == expected.dtype
    # A requantized value may be one step off.
    tolerance = 1 if expected.dtype == np.uint8 else 1e-5 * np.abs(expected).max()
    np.testing.assert_allclose(actual.astype(float), expected, rtol=0, atol=tolerance)


COUNT = 100_000
DRAWS = {
    f"RandomNormal<shape = [{COUNT}], mean = 3.0, scale = 2.0>()": (3, 2),
    "RandomNormalLike(x)": (0, 1),
    f"RandomUniform<shape = [{COUNT}], low = -1.0, high = 5.0>()": (2, 6 / 12**0.5),
    "RandomUniformLike(x)": (0.5, 1 / 12**0.5),
    "Bernoulli(x)": (0.2, 0.4),
    "Dropout(x, half, on)": (0.2, 0.2),
    f"Multinomial<sample_size = {COUNT}>(logits)": (0.8, 0.4),
}


@pytest.mark.parametrize("call", DRAWS)
def test_distribution_and_seed(call):
    feeds = {"x": np.full(COUNT, 0.2, np.float32)}
    weights = {"half": np.float32(0.5), "on": True, "logits": np.log(np.float32([[1, 4]]))}
    model = build(f"y = {call}", feeds, weights)
    first, twin, other = (InferenceSession(model, seed=seed) for seed in (1, 1, 2))
    (y,) = first.run(None, feeds)
    mean, deviation = DRAWS[call]
    assert y.mean() == pytest.approx(mean, abs=5 * deviation / COUNT**0.5)
    assert y.std() == pytest.approx(deviation, rel=0.02)
    assert np.array_equal(y, twin.run(None, feeds)[0])
    assert not np.array_equal(y, other.run(None, feeds)[0])
    assert not np.array_equal(y, first.run(None, feeds)[0])


@pytest.mark.parametrize("seed", range(int(os.environ.get("ONNX_LITE_SCHEDULE_SEEDS", "12"))))
def test_block_quantized_product_of_any_shape(seed):
    random = np.random.default_rng(seed)
    choices = [1, 3, 20], [5, 16, 40, 130], [1, 5, 19, 70], [4, 8], [16, 32, 128]
    m, k, n, bits, block = (int(random.choice(sizes)) for sizes in choices)
    blocks = -(-k // block)
    feeds = {"x": normal(m, k)}
    weights = {"w": octets(n, blocks, block * bits // 8) * 3, "s": normal(n * blocks)}
    if seed % 2:
        weights["z"] = octets(n * -(-blocks * bits // 8))
    attributes = f"K = {k}, N = {n}, bits = {bits}, block_size = {block}"
    call = f"com.microsoft.MatMulNBits<{attributes}>(x, {', '.join(weights)})"
    model = build(f"y = {call}", feeds, weights)
    (expected,) = onnxruntime.InferenceSession(model).run(None, feeds)
    (actual,) = InferenceSession(model).run(None, feeds)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


UNPOOL = """p, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)  s = Shape(x)
    y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(p, i, s)"""
CORNERS = 'mode = "linear", coordinate_transformation_mode = "align_corners"'
GRAMS = """mode = "TFIDF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0,
    ngram_counts = [0], ngram_indexes = [1, 0], pool_int64s = [5, 6], weights = [10.0, 100.0]"""


@pytest.mark.parametrize(
    ("body", "x"),
    [
        (UNPOOL, normal(2, 3, 5, 7)),
        (f'y = Resize<{CORNERS}>(x, "", scales)', normal(1, 5)),
        (f'y = Resize<{CORNERS}>(x, "", fewer)', normal(1, 9)),
        (f"y = TfIdfVectorizer<{GRAMS}>(x)", np.int64([5, 5, 6])),
    ],
)
def test_where_definitions_have_differed(body, x):
    model = build(body, {"x": x}, {"scales": np.float32([1, 1.5]), "fewer": np.float32([1, 0.6])})
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    (actual,) = InferenceSession(model).run(None, {"x": x})
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6, strict=True)


def test_attention_follows_the_erratum():
    feeds = {"q": normal(2, 1, 3, 4), "k": normal(2, 1, 6, 4), "n": np.int64([5, 2])}
    model = build('y = Attention<is_causal = 1>(q, k, k, "", "", "", n)', feeds, {}, 24)
    (expected,) = onnxruntime.InferenceSession(model).run(None, feeds)
    (actual,) = InferenceSession(model).run(None, feeds)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)
    assert not actual[1, 0, 0].any()


def test_an_attention_mask_of_opset_23_broadcasts():
    feeds = {"q": normal(1, 1, 2, 4), "k": normal(1, 1, 3, 4), "m": np.zeros((2, 1), np.float32)}
    masked, plain = (
        InferenceSession(build(f"y = Attention({operands})", feeds, {}, 23)).run(None, feeds)[0]
        for operands in ("q, k, k, m", "q, k, k")
    )
    np.testing.assert_allclose(masked, plain, rtol=1e-6)


@pytest.mark.parametrize("axes", [[4], [0, -2, 3]])
def test_a_reduction_of_high_rank_over_run_time_axes(axes):
    feeds = {"x": normal(2, 3, 1, 2, 3, 2, 2, 3, 2), "a": np.int64(axes)}
    (actual,) = InferenceSession(build("y = ReduceMax(x, a)", feeds, {})).run(None, feeds)
    np.testing.assert_array_equal(actual, feeds["x"].max(tuple(axes), keepdims=True), strict=True)


def test_quantized_products_with_float8():
    a, zero = np.float32([[1, 2], [3, 4]]), np.zeros((), ml_dtypes.float8_e4m3fn)
    feeds = {"a": a.astype(zero.dtype)}
    weights = {"s": np.float32(0.5), "z": zero}
    model = build("y = QLinearMatMul(a, s, z, a, s, z, s, z)", feeds, weights)
    assert np.array_equal(InferenceSession(model).run(None, feeds)[0], a @ a / 2)

    feeds, weights = {"a": a.astype(np.int8)}, {"s": np.array(0.5, ml_dtypes.float8_e8m0fnu)}
    body = "d = DequantizeLinear<output_dtype = 1>(a, s)  y = MatMul(d, d)"
    model = build(body, feeds, weights, 24)
    assert np.array_equal(InferenceSession(model).run(None, feeds)[0], a @ a / 4)


def test_text_reaches_the_largest_unsigned_integers():
    feeds = {"x": np.array(["1e19"], object)}
    assert InferenceSession(build("y = Cast<to = 13>(x)", feeds, {})).run(None, feeds) == [10**19]


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64, np.float16, np.float64])
def test_the_mean_of_scattered_extremes_does_not_overflow(dtype):
    limits = np.finfo(dtype) if np.dtype(dtype).kind == "f" else np.iinfo(dtype)
    low, high = int(limits.min), int(limits.max)
    x, updates = np.array([low, high, 7], dtype), np.array([low, low + 1, high, high], dtype)
    body = 'y = ScatterElements<reduction = "mean">(x, i, u)'
    feeds = {"x": x, "u": updates}
    (y,) = InferenceSession(build(body, feeds, {"i": [0, 0, 1, 1]}, 29)).run(None, feeds)
    np.testing.assert_array_equal(y, np.array([low, high, 7], dtype), strict=True)


@pytest.mark.parametrize("dtype", [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn])
@pytest.mark.parametrize("raw", [True, False])
def test_every_float6_weight_is_read_and_written(dtype, raw):
    codes = np.arange(65, dtype=np.uint8) % 64
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    body = f"f = Cast<to = 1>(w)  p = Mul(f, x)  y = Cast<to = {element}>(p)"
    feeds = {"x": np.float32([1.25])}
    model = onnx.load_from_string(build(body, feeds, {"w": codes.view(dtype)}, 28))
    if not raw:
        model.graph.initializer[0].ClearField("raw_data")
        model.graph.initializer[0].int32_data.extend(codes.tolist())
    (y,) = InferenceSession(model).run(None, feeds)
    expected = (codes.view(dtype).astype(np.float32) * 1.25).astype(dtype)
    assert (y.dtype, y.tobytes()) == (expected.dtype, expected.tobytes())
