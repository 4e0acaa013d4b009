"""The operators and patterns of which random graphs are made."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from graphs import Generator, Graph, Unsuitable
from integers import INTEGERS
from layers import LAYERS
from sharing import SHARING
from shortcuts import SHORTCUTS


def axis_of(g: Generator, x: str) -> int:
    return int(g.pick(range(len(g.shape(x)))))


def unary(g: Generator) -> str:
    op = g.pick(["Relu", "Neg", "Abs", "Sigmoid", "Tanh", "Erf", "Exp", "Sin", "HardSwish", "Gelu"])
    if g.has_specials and op in ("Relu", "HardSwish", "Gelu"):
        raise Unsuitable
    return g.node(op, g.operand(), exact=op in ("Relu", "Neg", "Abs"))


def binary(g: Generator) -> str:
    x = g.operand()
    op = g.pick(["Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"])
    return g.node(op, *g.rng.permutation([x, g.partner(x)]), exact=op in ("Min", "Max"))


def gate(g: Generator) -> str:
    x = g.operand(kinds="f")
    return g.node("Mul", x, g.node("Sigmoid", x))


def choose(g: Generator) -> str:
    x = g.operand()
    left = x if x in g.exact else g.draw(g.shape(x), np.float32)
    mask = g.node("Less", left, g.draw(g.shape(x)[-1:], g.dtype(left)))
    return g.node("Where", mask, x, g.partner(x), exact=True)


def cast(g: Generator) -> str:
    x = g.operand()
    is_safe = x in g.exact and not g.has_specials
    narrow = [TensorProto.FLOAT16, TensorProto.INT32, TensorProto.BOOL] * is_safe
    y = g.node("Cast", x, to=g.pick([TensorProto.DOUBLE, *narrow]), exact=True)
    if g.dtype(y) == np.float16:
        # ONNX Runtime rounds a double twice, by way of float32.
        g.graph.values[y] = g.graph.values[x].astype(np.float16)
    return g.node("Cast", y, to=TensorProto.FLOAT, exact=True)


def transpose(g: Generator) -> str:
    x = g.operand()
    return g.node("Transpose", x, perm=g.rng.permutation(len(g.shape(x))).tolist(), exact=True)


def reshape(g: Generator) -> str:
    x = g.nonempty(g.operand())
    shape, axis = g.shape(x), axis_of(g, x)
    if g.chance(0.5):
        shape[axis : axis + 2] = [-1]
    else:
        factor = g.pick([n for n in range(1, shape[axis] + 1) if shape[axis] % n == 0])
        shape[axis : axis + 1] = g.pick([[factor, -1], [-1, factor]])
    return g.node("Reshape", x, g.constant([0] * axis + shape[axis:]), exact=True)


def cut(g: Generator) -> str:
    x = g.operand()
    axis, step = axis_of(g, x), g.pick([1, 1, 1, 2, 3, -1, -2])
    bounds = sorted(g.rng.integers(g.shape(x)[axis] + 2, size=2), reverse=step < 0)
    if bounds[0] == bounds[1] and not g.has_zeros:
        raise Unsuitable
    return g.node("Slice", x, *(g.constant([n]) for n in (*bounds, axis, step)), exact=True)


def pad(g: Generator) -> str:
    x = g.nonempty(g.operand())
    pads = g.constant([g.pick([0, 0, 0, 1, 2, 9]) for _ in 2 * g.shape(x)])
    if g.chance(0.3):
        return g.node("Pad", x, pads, mode="edge", exact=True)
    return g.node("Pad", x, pads, g.constant(g.pick([0, 3]), g.dtype(x)), exact=True)


def concat(g: Generator) -> str:
    x = g.operand()
    shape, axis = g.shape(x), axis_of(g, x)
    shape[axis] = g.size()
    parts = [x, g.draw(shape, g.dtype(x)), g.node("Neg", x, exact=True)]
    return g.node("Concat", *(g.pick(parts) for _ in range(3)), axis=axis, exact=True)


def index(g: Generator) -> str:
    x = g.nonempty(g.operand())
    axis = axis_of(g, x)
    op = g.pick(["Gather", "GatherElements", "ScatterElements"])
    shape = g.pick([[], [g.size()], [2, 3]]) if op == "Gather" else g.shape(x)
    size = g.shape(x)[axis]
    indices = g.add(np.array(g.rng.integers(-size, size, shape)), g.chance(0.5))
    if op == "ScatterElements":
        return g.node(op, x, indices, g.draw(shape, g.dtype(x)), axis=axis, reduction="add")
    return g.node(op, x, indices, axis=axis, exact=True)


def reduce(g: Generator) -> str:
    x = g.nonempty(g.operand(kinds="f"))
    if g.chance(0.15):
        return g.node("CumSum", x, g.constant(axis_of(g, x)), reverse=g.pick([0, 1]))
    op = g.pick(["ReduceSum", "ReduceMean", *["ReduceMax", "ReduceMin"] * (not g.has_specials)])
    axes = g.constant(sorted({axis_of(g, x), axis_of(g, x)}))
    return g.node(op, x, axes, keepdims=g.pick([0, 1, 1]))


def normalize(g: Generator) -> str:
    x = g.nonempty(g.operand(kinds="f"))
    if g.chance(0.5):
        return g.node(g.pick(["Softmax", "LogSoftmax"]), x, axis=g.pick([-1, -1, axis_of(g, x)]))
    return g.node("LayerNormalization", x, g.draw(g.shape(x)[-1:], g.dtype(x)), epsilon=0.1)


def matmul(g: Generator) -> str:
    x = g.nonempty(g.operand(range(2, 5), "f"))
    *batch, _, depth = g.shape(x)
    if g.chance(0.2):
        order = [*range(len(batch)), len(batch) + 1, len(batch)]
        return g.node("MatMul", x, g.node("Transpose", g.node("Tanh", x), perm=order))
    shape = [*g.pick([[], [], batch]), depth, g.pick([g.size(), g.size(), 300, 1100])]
    return g.node("MatMul", x, g.draw(shape, g.dtype(x), 0.7, 0.99 / np.sqrt(depth)))


def window(g: Generator, kernel: list[int]) -> dict[str, Any]:
    if g.chance(0.5):
        return {"pads": [side // 2 for side in 2 * kernel]}
    return {
        "pads": [int(g.rng.integers(side)) for side in 2 * kernel],
        "strides": [g.pick([1, 2, 3]) for _ in kernel],
        "dilations": [g.pick([1, 1, 2]) for _ in kernel],
    }


def filters(g: Generator, x: str) -> tuple[list[int], int]:
    """The shape of a convolution's weights, and its groups."""
    channels, rank = g.shape(x)[1], len(g.shape(x)) - 2
    groups = g.pick([1, 1, channels, *[n for n in (2, 3) if channels % n == 0]])
    count = g.pick([1, 1, 2]) if groups == channels > 1 else g.size() or 1
    kernel = g.pick([[1] * rank, [3] * rank, [3] * rank, [g.pick([1, 2, 5]) for _ in range(rank)]])
    return [count * groups, channels // groups, *kernel], groups


def convolve(g: Generator) -> str:
    x = g.nonempty(g.operand([3, 4, 4, 4, 5], "f"))
    shape, groups = filters(g, x)
    weights = g.draw(shape, g.dtype(x), 0.85, 0.99 / np.sqrt(np.prod(shape[1:])))
    if g.chance(0.1) and groups == 1:
        weights = g.draw([shape[1], shape[0], *shape[2:]], g.dtype(x), 0.85, 0.1)
        return g.nonempty(g.node("ConvTranspose", x, weights, **window(g, shape[2:])))
    bias = g.draw(shape[:1], g.dtype(x), 1)
    return g.nonempty(g.node("Conv", x, weights, bias, group=groups, **window(g, shape[2:])))


def pool(g: Generator) -> str:
    x = g.nonempty(g.operand([3, 4], "f"))
    kernel = [min(g.pick([2, 3]), size) for size in g.shape(x)[2:]]
    attributes: dict[str, Any] = window(g, kernel) | {
        "kernel_shape": kernel,
        "dilations": [1] * len(kernel),
    }
    return g.node(g.pick(["MaxPool", "AveragePool"]), x, **attributes)


def quantized(g: Generator) -> str:
    """Unsigned weights, on which ONNX Runtime's products do not saturate."""
    x = g.nonempty(g.operand([2, 3, 4], "f"))
    if x not in g.exact or g.dtype(x) != np.float32:
        raise Unsuitable
    scale, zero = g.constant(1 / 32, np.float32), g.draw([], np.uint8, 1)
    steps = g.node("QuantizeLinear", x, scale, zero)
    is_conv = len(g.shape(x)) > 2 and g.chance(0.6)
    shape, groups = filters(g, x) if is_conv else ([g.shape(x)[-1], g.size() or 1], 1)
    attributes: dict[str, Any] = {"group": groups, **window(g, shape[2:])} if is_conv else {}
    if g.chance(0.4):
        weights = g.draw(shape, np.uint8, 0.8), zero, g.draw([], np.uint8, 1)
        op = "ConvInteger" if is_conv else "MatMulInteger"
        return g.nonempty(g.node(op, steps, *weights, **attributes))
    axis = 0 if is_conv else 1
    scales = g.constant(g.rng.uniform(1e-4, 1e-3, shape[axis]), np.float32)
    w = g.node("DequantizeLinear", g.draw(shape, np.int8, 1), scales, axis=axis)
    x = g.node("DequantizeLinear", steps, scale, zero)
    return g.nonempty(g.node("Conv" if is_conv else "MatMul", x, w, **attributes))


def control_flow(g: Generator) -> str:
    x = g.operand(kinds="f")
    other, tag = g.partner(x), f"t{len(g.graph.values)}"

    def body(name: str, op: str, left: str, inputs: list[Any], passed: list[Any]) -> Any:
        nodes = [helper.make_node(op, [left, other], [name])]
        return helper.make_graph(
            nodes, name, inputs, [*passed, helper.make_empty_tensor_value_info(name)]
        )

    if g.chance(0.5):
        branches = {
            f"{side}_branch": body(tag + side, op, x, [], [])
            for side, op in (("then", "Add"), ("else", "Mul"))
        }
        return g.node("If", g.add(np.array(g.chance(0.5)), is_weight=False), **branches)
    element = helper.np_dtype_to_tensor_dtype(g.dtype(x))
    state = [
        helper.make_tensor_value_info(tag + "i", TensorProto.INT64, []),
        helper.make_tensor_value_info(tag + "on", TensorProto.BOOL, []),
        helper.make_tensor_value_info(tag + "x", element, None),
    ]
    count = g.add(np.array(g.pick([0, 1, 3])), g.chance(0.5))
    return g.node("Loop", count, "", x, body=body(tag, "Sub", tag + "x", state, state[1:2]))


# Engines agree on infinities and NaN only for these.
WITH_SPECIALS = (
    unary,
    binary,
    choose,
    cast,
    transpose,
    reshape,
    cut,
    pad,
    concat,
    index,
    reduce,
    matmul,
    control_flow,
)
ALL = (*WITH_SPECIALS, unary, binary, gate, normalize, matmul, convolve, convolve, pool, quantized)
#: By the last digit of the seed.
EXTRA = {0: LAYERS, 5: LAYERS, 2: SHORTCUTS, 3: SHORTCUTS, 4: SHARING}


def generate(seed: int) -> Graph:
    generator = Generator(seed)
    # These take several times as long as the others.
    if seed % 32 == 7:
        return generator.build(INTEGERS)
    if generator.has_specials:
        return generator.build(WITH_SPECIALS)
    return generator.build(ALL + 3 * EXTRA.get(seed % 10, ()))
