"""One-node models for the operator sweep, at a small and a realistic size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

rng = np.random.default_rng(0)


@dataclass
class Case:
    """`body` is ONNX text that computes `y` from the feeds and the constants."""

    name: str
    body: str
    feeds: dict[str, np.ndarray]
    constants: dict[str, Any] = field(default_factory=dict)

    def to_model(self, symbolic: bool) -> bytes:
        """A symbolic model leaves open the sizes of `x` other than its second."""
        header = '<ir_version: 10, opset_import: ["": 21]>'
        model = onnx.parser.parse_model(f"{header} g () => (y) {{ {self.body} }}")
        for name, array in self.feeds.items():
            is_open = symbolic and name == "x"
            shape = [f"n{i}" if is_open and i != 1 else n for i, n in enumerate(array.shape)]
            element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
        for name, value in self.constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return bytes(model.SerializeToString())


def floats(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def single(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


def image_cases(c: int, side: int) -> Iterator[Case]:
    x = floats(1, c, side, side)

    def on_image(name: str, body: str, **constants: Any) -> Case:
        return Case(name, "y = " + body, {"x": x}, constants)

    for op in "Relu", "Sigmoid", "Tanh", "Erf", "Exp", "Sin", "Gelu", "Softplus", "HardSwish":
        yield on_image(op, f"{op}(x)")
    yield Case("Log", "y = Log(x)", {"x": abs(x)})
    yield Case("Pow", "y = Pow(x, e)", {"x": abs(x)}, {"e": single(1.7)})
    for dtype in np.float32, np.float16, np.float64, np.int32, np.int64:
        typed, name = (x * 9).astype(dtype), np.dtype(dtype).name
        yield Case(f"Add {name}", "y = Add(x, b)", {"x": typed}, {"b": typed[0, :, :1, :1]})
        yield Case(f"Transpose {name}", "y = Transpose<perm = [0, 2, 3, 1]>(x)", {"x": typed})
    yield on_image("Transpose reversed", "Transpose(x)")
    yield on_image("Transpose inner", "Transpose<perm = [0, 1, 3, 2]>(x)")
    yield Case("Where", "m = Less(x, z)  y = Where(m, x, z)", {"x": x, "z": -x})
    yield on_image("Cast float16", "Cast<to = 10>(x)")
    yield on_image("QuantizeLinear", "QuantizeLinear(x, s)", s=np.float32(0.1))
    for axis in 1, 2, 3:
        for op in "ReduceSum", "ReduceMax":
            yield on_image(f"{op} {axis}", f"{op}(x, a)", a=[axis])
        yield on_image(f"ArgMax {axis}", f"ArgMax<axis = {axis}>(x)")
        yield on_image(f"Softmax {axis}", f"Softmax<axis = {axis}>(x)")
        yield on_image(f"CumSum {axis}", "CumSum(x, a)", a=axis)
        yield on_image(f"Concat {axis}", f"Concat<axis = {axis}>(x, x)")
        yield on_image(
            f"Gather {axis}", f"Gather<axis = {axis}>(x, i)", i=rng.permutation(x.shape[axis])
        )
    channel = {"s": floats(c), "b": floats(c)}
    yield on_image("LayerNormalization", "LayerNormalization(x, s)", s=floats(side))
    yield on_image("InstanceNormalization", "InstanceNormalization(x, s, b)", **channel)
    yield on_image("GroupNormalization", "GroupNormalization<num_groups = 4>(x, s, b)", **channel)
    yield on_image(
        "BatchNormalization", "BatchNormalization(x, s, b, b, v)", **channel, v=abs(floats(c))
    )
    yield on_image("LRN", "LRN<size = 5>(x)")
    for op in "MaxPool", "AveragePool":
        yield on_image(op, f"{op}<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)")
    yield on_image("GlobalAveragePool", "GlobalAveragePool(x)")
    for mode in "nearest", "linear", "cubic":
        yield on_image(f"Resize {mode}", f'Resize<mode = "{mode}">(x, "", s)', s=single(1, 1, 2, 2))
    for mode in "constant", "reflect":
        yield on_image(f"Pad {mode}", f'Pad<mode = "{mode}">(x, p)', p=[0, 0, 1, 2] * 2)
    yield on_image("Slice", "Slice(x, b, e, a, s)", b=[1, 1], e=[999, 999], a=[2, 3], s=[2, 2])
    yield on_image("Tile", "Tile(x, r)", r=[1, 1, 2, 2])
    yield on_image("DepthToSpace", "DepthToSpace<blocksize = 2>(x)")
    yield on_image(
        "ConvTranspose",
        "ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)",
        w=floats(c, c, 4, 4),
    )
    yield Case("NonZero", "y = NonZero(x)", {"x": x > 0})
    grid = np.tanh(floats(1, side, side, 2))
    yield Case("GridSample", "y = GridSample(x, g)", {"x": x, "g": grid})
    regions = np.sort(rng.uniform(0, side, (side, 2, 2)), 1).reshape(-1, 4).astype(np.float32)
    yield Case(
        "RoiAlign",
        "y = RoiAlign<output_height = 7, output_width = 7>(x, r, i)",
        {"x": x, "r": regions},
        {"i": [0] * side},
    )
    indices = rng.integers(side, size=x.shape)
    yield Case("GatherElements", "y = GatherElements<axis = 3>(x, i)", {"x": x, "i": indices})
    yield Case(
        "ScatterElements",
        'y = ScatterElements<axis = 3, reduction = "add">(x, i, x)',
        {"x": x, "i": indices},
    )


def sequence_cases(steps: int, width: int) -> Iterator[Case]:
    x = floats(steps, width)
    rows = rng.permutation(steps)[: steps // 2, None]
    yield Case("GatherND", "y = GatherND(x, i)", {"x": x, "i": rows})
    yield Case("ScatterND", "y = ScatterND(x, i, u)", {"x": x, "i": rows, "u": x[: steps // 2]})
    yield Case("TopK", "y, i = TopK(x, k)", {"x": x}, {"k": [5]})
    yield Case("Einsum", 'y = Einsum<equation = "id,jd->ij">(x, x)', {"x": x})
    for dtype in np.float16, np.float64, np.int32:
        weights = {"w": (floats(width, width) * 2).astype(dtype)}
        yield Case(
            f"MatMul {np.dtype(dtype).name}", "y = MatMul(x, w)", {"x": x.astype(dtype)}, weights
        )
    yield Case("DFT", "y = DFT(x)", {"x": x[..., None]})
    yield Case(
        "STFT",
        "y = STFT(x, hop, w)",
        {"x": x.reshape(1, -1, 1)},
        {"hop": width // 2, "w": floats(width)},
    )
    for op, gates in ("GRU", 3), ("LSTM", 4):
        weights = {name: floats(1, gates * width, width) / width for name in "wr"}
        yield Case(op, f"y = {op}<hidden_size = {width}>(x, w, r)", {"x": x[:, None]}, weights)
    step = "(float[?] s, float[?] e) => (float[?] t, float[?] o) { t = Add(s, e)  o = Tanh(t) }"
    yield Case(
        "Scan", f"z, y = Scan<num_scan_inputs = 1, body = b {step}>(h, x)", {"x": x, "h": x[0]}
    )
    step = "(int64 i, bool c, float[?] s) => (bool c, float[?] t) { t = Tanh(s) }"
    yield Case("Loop", f'y = Loop<body = b {step}>(n, "", x)', {"x": x[0]}, {"n": steps})
    boxes = np.sort(rng.random((1, steps * 8, 2, 2), np.float32), 2).reshape(1, -1, 4)
    feeds = {"x": boxes, "s": rng.random((1, 4, steps * 8), np.float32)}
    yield Case(
        "NonMaxSuppression",
        "y = NonMaxSuppression(x, s, n, t)",
        feeds,
        {"n": [50], "t": single(0.5)},
    )


def operator_cases() -> Iterator[tuple[str, Case]]:
    for size, image, sequence in ("small", (8, 12), (8, 32)), ("large", (64, 56), (128, 256)):
        for case in *image_cases(*image), *sequence_cases(*sequence):
            yield size, case


def product_cases(count: int) -> Iterator[tuple[str, Case]]:
    """Gemm and Conv of seeded thin, odd and prime shapes."""

    def pick(*choices: int) -> int:
        return int(rng.choice(choices))

    def operands(x: np.ndarray, w: np.ndarray) -> Any:
        return ({"x": x, "w": w}, {}) if rng.random() < 0.25 else ({"x": x}, {"w": w})

    for _ in range(count):
        m, k, n = (pick(1, 3, 7, 17, 64, 97, 200, 509, 1024) for _ in range(3))
        flip = pick(0, 1)
        w = floats(n, k) if flip else floats(k, n)
        feeds, constants = operands(floats(m, k), w)
        yield (
            f"{m}x{k}x{n}",
            Case(
                f"Gemm transB={flip} inputs={len(feeds)}",
                f"y = Gemm<transB = {flip}>(x, w)",
                feeds,
                constants,
            ),
        )

        rank, groups, side = pick(1, 2, 2, 3), pick(1, 1, 1, 4, 32), pick(1, 3, 3, 5)
        c, m = (groups * (1 if groups == 32 else pick(3, 8, 17, 32, 61)) for _ in range(2))
        sizes = [pick(*[(97, 1000), (13, 28, 61), (9, 14)][rank - 1]) for _ in range(rank)]
        op = "ConvTranspose" if rng.random() < 0.2 else "Conv"
        w = floats(*((m, c // groups) if op == "Conv" else (c, m // groups)), *[side] * rank)
        stride, dilation = pick(1, 1, 2), pick(1, 1, 2)
        attributes = (
            f"group = {groups}, strides = {[stride] * rank}, dilations = {[dilation] * rank}"
        )
        feeds, constants = operands(floats(1, c, *sizes), w)
        body = f"y = {op}<{attributes}, pads = {[side // 2] * 2 * rank}>(x, w)"
        name = f"{op} k{side} s{stride} d{dilation} g{groups} inputs={len(feeds)}"
        yield f"{c}>{m} at {'x'.join(map(str, sizes))}", Case(name, body, feeds, constants)
