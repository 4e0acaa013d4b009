"""Each schedule of the tuned path agrees with -O0 on seeded, awkward shapes."""

import os

import numpy as np
import onnx
import pytest

import onnx_lite

SEEDS = range(int(os.environ.get("ONNX_LITE_SCHEDULE_SEEDS", "3")))
# Around the vector widths, the tile heights and the panel widths.
AWKWARD = [1, 2, 3, 5, 7, 8, 13, 15, 16, 17, 23, 31, 33, 47, 49, 64, 65, 97, 130]


class Graph:
    """Builds a model from ONNX text, with random inputs and weights."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        # Odd seeds leave sizes open, and every third one compiles for AVX2.
        self.symbolic = seed % 2 == 1
        self.flags = ["--mcpu=x86-64-v3"] if seed % 3 == 2 else []
        self.inputs, self.feeds, self.weights = [], {}, []

    def pick(self, choices=AWKWARD):
        return choices[self.rng.integers(len(choices))]

    def draw(self, shape, dtype):
        if np.issubdtype(dtype, np.integer):
            limits = np.iinfo(dtype)
            return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        return self.rng.standard_normal(shape).astype(dtype)

    def input(self, name, shape, open_axes=(), dtype=np.float32, value=None):
        self.feeds[name] = self.draw(shape, dtype) if value is None else value
        dims = [
            f"size{size}" if self.symbolic and axis in open_axes else size
            for axis, size in enumerate(shape)
        ]
        element = onnx.helper.np_dtype_to_tensor_dtype(self.feeds[name].dtype)
        self.inputs.append(onnx.helper.make_tensor_value_info(name, element, dims))

    def weight(self, name, shape, dtype=np.float32):
        value = self.draw(shape, dtype)
        self.weights.append(onnx.numpy_helper.from_array(value, name))
        return value

    def ints(self, name, values):
        self.weights.append(onnx.numpy_helper.from_array(np.array(values, np.int64), name))

    def run(self, body, **options):
        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": 21]> test () => (y) {{ {body} }}'
        )
        model.graph.input.extend(self.inputs)
        model.graph.initializer.extend(self.weights)
        session = onnx_lite.InferenceSession(model, cache=False, **options)
        return session.run(None, self.feeds)[0]

    def check(self, body, tolerance=1e-5):
        expected = self.run(body, optimize=False)
        actual = self.run(body, threads=3, flags=self.flags)
        assert actual.shape == expected.shape
        if np.issubdtype(expected.dtype, np.integer):
            np.testing.assert_array_equal(actual, expected)
        else:
            scale = np.abs(expected).max(initial=0)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


@pytest.fixture(params=SEEDS)
def graph(request):
    return Graph(request.param)


def test_gemm_with_packed_weights(graph):
    m, k, n = graph.pick(), graph.pick(), graph.pick()
    graph.input("x", [m, k], [0])
    graph.input("r", [m, n], [0])
    graph.weight("w", [n, k])
    graph.weight("b", [n])
    graph.check("g = Gemm<transB = 1>(x, w, b)  s = Add(g, r)  y = Relu(s)")


def test_gemm_with_a_blocked_reduction(graph):
    graph.input("x", [graph.pick([13, 23, 49]), k := graph.pick([2053, 3072, 4099])], [0])
    graph.weight("w", [k, graph.pick([65, 97, 130])])
    graph.check("p = MatMul(x, w)  y = Sigmoid(p)", 1e-4)


def test_one_row_streams_large_weights(graph):
    graph.input("x", [1, k := graph.pick([4096, 4100])], [0])
    graph.weight("w", [k, graph.pick([200, 257])])
    graph.check("y = MatMul(x, w)")


def test_batched_product_of_two_inputs(graph):
    batch, m, k, n = graph.pick([1, 3]), graph.pick(), graph.pick(), graph.pick()
    graph.input("a", [batch, k, m], [0, 1, 2])
    graph.input("b", [batch, n, k], [0, 1, 2])
    graph.check(
        "s = Transpose<perm = [0, 2, 1]>(a)  t = Transpose<perm = [0, 2, 1]>(b)  y = MatMul(s, t)"
    )


def test_half_precision_product(graph):
    graph.input("x", [graph.pick(), k := graph.pick()], [0], np.float16)
    graph.weight("w", [k, graph.pick()], np.float16)
    graph.check("y = MatMul(x, w)", 1e-3)


@pytest.mark.parametrize("kind", ["INT4", "UINT4", "INT8", "UINT8"])
@pytest.mark.parametrize("block", [0, 16, 32])
def test_product_with_compressed_weights(graph, kind, block):
    graph.rng = np.random.default_rng([graph.rng.integers(1000), block, *kind.encode()])

    k, n = graph.pick([65, 128, 2053, 4099]), graph.pick([65, 88, 97, 130])
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    parameters = [n, -(-k // block)] if block else [n]
    graph.input("x", [graph.pick(), k], [0])
    graph.weight("s", parameters)
    for name, shape in [("q", [n, k]), ("z", parameters)]:
        value = graph.draw(shape, np.uint8).astype(dtype)
        graph.weights.append(onnx.numpy_helper.from_array(value, name))
    graph.check(
        f"w = DequantizeLinear<axis = {int(block > 0)}, block_size = {block}>(q, s, z)"
        "y = Gemm<transB = 1>(x, w)"
    )


@pytest.mark.parametrize("lhs", [np.uint8, np.int8])
def test_integer_product(graph, lhs):
    graph.input("x", [graph.pick(), k := graph.pick()], [0], lhs)
    graph.weight("w", [k, graph.pick()], np.int8)
    graph.check("y = MatMulInteger(x, w)")


@pytest.mark.parametrize("rows", [15, 16, 17, 31, 32, 33, 49, 300])
def test_integer_products_around_the_height_of_matrix_registers(graph, rows):
    """The second product reads the first one's rows from scratch memory."""
    graph.input("x", [rows, k := graph.pick([48, 64, 130])], [0], np.uint8)
    graph.weight("w", [k, n := graph.pick([64, 97])], np.int8)
    graph.weight("v", [n, graph.pick([7, 17, 33, 64])], np.int8)
    graph.check("p = MatMulInteger(x, w)  b = Cast<to = 2>(p)  y = MatMulInteger(b, v)")


@pytest.mark.parametrize(
    ("image", "window"), [([1, 16, 256], [4]), ([1, 64, 8, 8], [1, 2]), ([17, 64, 7, 7], [7, 7])]
)
def test_integer_convolution_of_patches(graph, image, window):
    graph.input("x", image, [0], np.uint8)
    graph.weight("w", [32, image[1], *window], np.int8)
    graph.check(f"y = ConvInteger<strides = {window}>(x, w)")


@pytest.mark.parametrize("cpu", ["native", "x86-64-v2"])
def test_a_product_of_constants_with_computed_padding_runs_in_the_compiler(graph, cpu):
    graph.flags = [f"--mcpu={cpu}"]
    graph.weight("c", [1, 32, 8, 8])
    graph.weight("w", [32, 32, 3, 3], np.int8)
    graph.check("x, s, z = DynamicQuantizeLinear(c)  y = ConvInteger<pads = [1, 1, 1, 1]>(x, w, z)")


def test_batched_integer_product_of_two_inputs(graph):
    m, n = graph.pick([17, 49]), graph.pick([23, 65])
    graph.input("a", [3, m, 64], [0, 1], np.uint8)
    graph.input("b", [3, n, 64], [0, 1], np.int8)
    graph.check("t = Transpose<perm = [0, 2, 1]>(b)  y = MatMulInteger(a, t)")


def test_integer_convolution(graph):
    graph.input("x", [1, c := graph.pick([3, 8, 17]), 9, 11], [2, 3], np.uint8)
    graph.weight("w", [graph.pick(), c, 3, 3], np.int8)
    graph.weight("z", [], np.uint8)
    graph.check("y = ConvInteger<pads = [1, 1, 1, 1]>(x, w, z)")


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_grouped_convolution(graph, rank):
    groups = graph.pick([1, 2, 5])
    c, m = graph.pick([1, 3, 17]), graph.pick([1, 2, 16, 23])
    window = [graph.pick([1, 2, 3]) for _ in range(rank)]
    sizes = [graph.pick([7, 8, 13]) for _ in range(rank)]
    graph.input("x", [graph.pick([1, 2]), groups * c, *sizes], [0, 2, 3, 4])
    graph.weight("w", [groups * m, c, *window])
    graph.weight("b", [groups * m])
    strides, dilations = ([graph.pick([1, 2]) for _ in range(rank)] for _ in range(2))
    pads = [graph.pick([0, 1, 2]) for _ in range(2 * rank)]
    graph.check(
        f"c = Conv<group = {groups}, strides = {strides}, dilations = {dilations}, pads = {pads}>"
        "(x, w, b)  y = Relu(c)"
    )


def test_depthwise_transposed_convolution(graph):
    channels, side, dilation = graph.pick([5, 17, 32]), graph.pick([2, 3, 4]), graph.pick([1, 2])
    graph.input("x", [2, channels, graph.pick([3, 8]), graph.pick([5, 13])], [0, 2])
    weights = graph.weight("w", [channels, 1, side, side])
    attributes = f"group = {channels}, strides = [2, 2], dilations = [{dilation}, {dilation}]"
    actual = graph.run(f"y = ConvTranspose<{attributes}>(x, w)")
    x, expected = graph.feeds["x"], np.zeros_like(actual)
    for i, j in np.ndindex(side, side):
        taps = expected[..., i * dilation :: 2, j * dilation :: 2][..., : x.shape[2], : x.shape[3]]
        taps += x * weights[:, :, i, j, None]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_depthwise_then_pointwise(graph):
    c, side, stride = graph.pick([8, 24, 49]), graph.pick([3, 5]), graph.pick([1, 2])
    graph.input("x", [1, c, graph.pick([7, 33]), graph.pick([14, 49, 97])], [2, 3])
    graph.weight("d", [c, 1, side, side])
    graph.weight("p", [graph.pick(), c, 1, 1])
    graph.check(
        f"a = Conv<group = {c}, strides = {[stride] * 2}, pads = {[side // 2] * 4}>(x, d)"
        "b = Relu(a)  y = Conv(b, p)"
    )


# The filter, its stride and its dilation.
WINDOWS = [
    ([3, 3], 1, 1),
    ([3, 3], 2, 1),
    ([3, 3], 1, 2),
    ([5, 5], 1, 1),
    ([1, 7], 1, 1),
    ([4, 2], 1, 1),
    ([11], 1, 3),
    ([8], 2, 2),
    ([3, 3, 3], 1, 1),
]


def slide(graph, window, channels, dtype):
    """Adds an input on which Winograd's method pays. Returns the windows, and the attributes."""
    taps, stride, dilation = window
    sides = {1: [301, 450], 2: [23, 33, 47], 3: [7, 8, 13]}[len(taps)]
    shape = [graph.pick([1, 2]), channels, *(graph.pick(sides) for _ in taps)]
    graph.input("x", shape, [0, 2, 3], dtype)
    # As after a Relu, which is the harder case.
    graph.feeds["x"] = graph.feeds["x"].clip(0)
    pads = [side // 2 for side in taps]
    padded = np.pad(graph.feeds["x"], [(0, 0), (0, 0), *zip(pads, pads, strict=True)])
    extents, axes = [(side - 1) * dilation + 1 for side in taps], range(2, len(shape))
    windows = np.lib.stride_tricks.sliding_window_view(padded, extents, axis=tuple(axes))
    windows = windows[:, :, *(np.s_[::step] for step in (stride, dilation) for _ in taps)]
    strides, dilations = [stride] * len(taps), [dilation] * len(taps)
    return windows, f"pads = {2 * pads}, strides = {strides}, dilations = {dilations}"


@pytest.mark.parametrize(
    ("window", "channels"),
    [*((window, None) for window in WINDOWS), (WINDOWS[0], 512), (WINDOWS[0], 2048)],
    ids=str,
)
def test_winograd_is_close_to_float64(graph, window, channels):
    rank, channels = len(window[0]), channels or graph.pick([64, 97, 160])

    windows, attributes = slide(graph, window, channels, np.float32)
    w = graph.weight("w", [graph.pick([47, 64, 130]), channels, *window[0]]).astype(np.float64)
    actual = graph.run(f"c = Conv<{attributes}>(x, w)  y = Relu(c)", flags=graph.flags)
    sums = np.tensordot(windows, w, ([1, *range(-rank, 0)], [1, *range(-rank, 0)]))
    expected = np.moveaxis(sums, -1, 1).clip(0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * expected.max())


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_winograd_in_groups_and_in_whole_numbers(graph, window):
    op, dtype = graph.pick([("Conv", np.float32), *2 * [("ConvInteger", np.uint8)]])
    groups = graph.pick([1, 2])
    _, attributes = slide(graph, window, 64 * groups, dtype)
    graph.weight("w", [48 * groups, 64, *window[0]], dtype if op == "Conv" else np.int8)
    graph.check(f"y = {op}<{attributes}, group = {groups}>(x, w)")


def test_transposing_a_crop(graph):
    graph.input("x", [2, graph.pick([5, 9]), graph.pick([17, 33]), graph.pick([16, 23])], [1, 2])
    graph.ints("starts", [0, 1, 2])
    graph.ints("ends", [2, -1, -3])
    order = graph.pick([[0, 3, 1, 2], [3, 0, 1, 2], [3, 1, 0, 2]])
    graph.check(f"s = Slice(x, starts, ends)  y = Transpose<perm = {order}>(s)", tolerance=0)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_convolution_to_few_channels(graph, columns):
    graph.input("x", [2, channels := graph.pick([8, 17, 64]), 9, graph.pick()], [0, 2, 3])
    graph.weight("w", [columns, channels, 3, 3])
    graph.check("y = Conv<pads = [1, 1, 1, 1]>(x, w)")


@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool"])
def test_pool(graph, kind):
    graph.input("x", [2, graph.pick(), graph.pick([7, 16]), graph.pick([5, 17, 33])], [0, 2, 3])
    strides = [graph.pick([1, 2])] * 2
    graph.check(f"y = {kind}<kernel_shape = [3, 3], strides = {strides}, pads = [1, 0, 1, 2]>(x)")


@pytest.mark.parametrize("kind", ["ReduceSum", "ReduceMax"])
def test_reduction(graph, kind):
    graph.input("x", [graph.pick() for _ in range(3)], [0, 1, 2])
    graph.ints("axes", graph.pick([[0], [1], [2], [0, 2], [1, 2], [0, 1, 2]]))
    graph.check(f"s = Mul(x, x)  y = {kind}<keepdims = 0>(s, axes)", 1e-4)


def test_normalization_then_softmax(graph):
    graph.input("x", [graph.pick(), graph.pick(), n := graph.pick([7, 33, 130])], [0, 1])
    graph.weight("s", [n])
    graph.check(f"n = LayerNormalization(x, s)  y = Softmax<axis = {graph.pick([0, 1, 2])}>(n)")


def test_attention(graph):
    length, size = graph.pick(), graph.pick([8, 32, 47])
    for name in "qkv":
        graph.input(name, [2, length, 3, size], [0, 1])
    graph.input("mask", [2, 1, 1, length], [0, 3])
    graph.check(
        "a = Transpose<perm = [0, 2, 1, 3]>(q)  b = Transpose<perm = [0, 2, 3, 1]>(k)"
        "c = Transpose<perm = [0, 2, 1, 3]>(v)  s = MatMul(a, b)  m = Add(s, mask)"
        "p = Softmax(m)  o = MatMul(p, c)  y = Transpose<perm = [0, 2, 1, 3]>(o)"
    )


def test_views_of_an_elementwise_chain(graph):
    a, b, c = graph.pick(), graph.pick(), graph.pick()
    graph.input("x", [a, b, c], [0, 1, 2])
    graph.input("z", [b, 1], [0])
    graph.ints("pads", [graph.pick([0, 1, 17]) for _ in range(6)])
    step = graph.pick([1, 2, 3, 5, -1, -2])
    graph.ints("steps", [step])
    graph.ints("starts", [0 if step > 0 else -1])
    graph.ints("ends", [1000 if step > 0 else -1000])
    graph.ints("axes", [graph.pick([1, 2])])
    graph.check(
        "m = Mul(x, z)  p = Pad(m, pads)  s = Slice(p, starts, ends, axes, steps)"
        f"t = Transpose<perm = {graph.rng.permutation(3).tolist()}>(s)  y = Tanh(t)"
    )


def test_dense_concatenations(graph):
    c, growth = graph.pick([8, 23]), graph.pick([5, 16])
    graph.input("x", [1, c, 7, 9], [2, 3])
    graph.weight("w1", [growth, c, 1, 1])
    graph.weight("w2", [growth, c + growth, 1, 1])
    graph.weight("w3", [growth, c + 2 * growth, 1, 1])
    graph.check(
        "a = Conv(x, w1)  p = Concat<axis = 1>(x, a)  b = Conv(p, w2)"
        "q = Concat<axis = 1>(x, a, b)  c = Conv(q, w3)  y = Concat<axis = 1>(q, c)"
    )


def test_channel_shuffle(graph):
    groups, c = graph.pick([2, 3, 4]), graph.pick()
    graph.input("x", [5, groups * c], [0])
    graph.ints("split", [0, groups, c])
    graph.ints("merged", [0, groups * c])
    graph.check("r = Reshape(x, split)  t = Transpose<perm = [0, 2, 1]>(r)  y = Reshape(t, merged)")


def test_gather_scatter_and_scan(graph):
    rows, columns, axis = graph.pick(), graph.pick(), graph.pick([0, 1])
    graph.input("x", [rows, columns], [0, 1])
    indices = graph.rng.integers([rows, columns][axis], size=[rows, columns])
    graph.input("i", [rows, columns], [0, 1], value=indices)
    graph.ints("axis", graph.pick([0, 1]))
    graph.check(
        f"g = GatherElements<axis = {axis}>(x, i)"
        f's = ScatterElements<axis = {axis}, reduction = "add">(x, i, g)  y = CumSum(s, axis)'
    )


@pytest.mark.parametrize("weights", [np.uint8, np.int8])
@pytest.mark.parametrize(("channels", "side"), [(64, 17), (260, 17), (1024, 8)])
def test_integer_winograd_is_exact_at_the_extremes(graph, weights, channels, side):
    """Extreme operands reach the limits of both forms, and one pattern those of 16 bits."""
    x = graph.draw([2, channels, side, side], np.uint8) // 128 * 255
    x[0], x[1, :, :6, :6] = 255, 255 * np.equal.outer(*2 * [[0, 1, 1, 0, 0, 0]])
    graph.input("x", x.shape, [2, 3], value=x)
    w = graph.draw([48, channels, 3, 3], weights)
    w[0], w[1] = np.iinfo(weights).max, np.iinfo(weights).min
    graph.weights.append(onnx.numpy_helper.from_array(w, "w"))
    graph.check("y = ConvInteger(x, w)")


@pytest.mark.parametrize("window", [[3, 3], [7, 7], [2, 4], [5]], ids=str)
def test_integer_convolution_of_a_picture(graph, window):
    channels, strides = graph.pick([1, 3]), [graph.pick([1, 2, 3])] * len(window)
    graph.input("x", [2, channels, *(graph.pick([9, 23]) for _ in window)], [0, 2, 3], np.uint8)
    graph.weight("w", [graph.pick([8, 33]), channels, *window], np.int8)
    graph.weight("z", [], np.uint8)
    pads = [graph.pick([0, 1, 3]) for _ in 2 * window]
    graph.check(f"y = ConvInteger<strides = {strides}, pads = {pads}>(x, w, z)")


@pytest.mark.parametrize("lhs", [np.uint8, np.int8])
def test_paired_integer_products(graph, lhs):
    graph.input("x", [graph.pick([5, 13, 49]), k := graph.pick([64, 131, 4200])], [0], lhs)
    graph.weight("w", [k, graph.pick([49, 65, 97])], graph.pick([np.uint8, np.int8]))
    graph.check("y = MatMulInteger(x, w)")


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantizing_and_dequantizing(graph, dtype):
    graph.input("x", [graph.pick(), 33], [0])
    graph.weight("z", [], dtype)
    graph.check(
        "s = Constant<value_float = 0.011>()  q = QuantizeLinear(x, s, z)"
        "y = DequantizeLinear(q, s, z)",
        tolerance=0,
    )


def test_half_precision_convolutions(graph):
    graph.input("x", [1, 33, 14, 23], [2, 3], np.float16)
    graph.weight("w", [64, 33, 3, 3], np.float16)
    graph.weight("d", [64, 1, 3, 3], np.float16)
    graph.check("a = Conv(x, w)  b = Relu(a)  y = Conv<group = 64>(b, d)", 1e-3)


@pytest.mark.parametrize("queries", [1, 2, 19, 73])
def test_one_library_serves_any_number_of_queries(graph, queries):
    graph.symbolic = True
    graph.input("q", [3, queries, 32], [1])
    graph.input("k", [3, graph.pick([5, 47, 130]), 32], [1])
    graph.check("s = Tanh(k)  t = Transpose<perm = [0, 2, 1]>(s)  y = MatMul(q, t)")


@pytest.mark.parametrize("mode", ["reflect", "wrap", "edge", "constant"])
def test_padding_long_rows(graph, mode):
    graph.input("x", [3, graph.pick([2, 5]), graph.pick([31, 65])], [1, 2])
    pads = [[0, 0], [graph.pick([0, 1, 7]), 1], [graph.pick([0, 2, 70]), graph.pick([1, 9])]]
    graph.ints("pads", np.transpose(pads).flatten())
    actual = graph.run(f'y = Pad<mode = "{mode}">(x, pads)', flags=graph.flags)
    np.testing.assert_array_equal(actual, np.pad(graph.feeds["x"], pads, mode))


@pytest.mark.parametrize("spread", [8, 20, 30])
@pytest.mark.parametrize("window", [[], [1, 1], [2, 3]], ids=str)
def test_narrow_sums_do_not_saturate(graph, spread, window):
    """Mostly small weights, against the largest inputs. Some neighbours are just past the limit."""
    k, n = graph.pick([30, 64, 131, 8200]), graph.pick([17, 48, 97])
    w = graph.rng.normal(0, spread, [n, k, *window]).clip(-128, 127).astype(np.int8)
    w[1, :6], w[2, 8:10], w[3, 16:18], w[4, 16:22:4] = 33, -128, 65, 65
    x = np.full([2, k, 4, 5] if window else [graph.pick([1, 5, 13]), k], 255, np.uint8)
    x.flat[:: graph.pick([37, 101])] = 3
    graph.input("x", x.shape, [0], value=x)
    graph.weights.append(onnx.numpy_helper.from_array(w if window else w.T, "w"))
    graph.check(f"y = {'ConvInteger' if window else 'MatMulInteger'}(x, w)")
