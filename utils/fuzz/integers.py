"""Steps for random graphs of bytes, in which each layer's result must be exact."""

from typing import Any

import numpy as np
from onnx import TensorProto

from graphs import Generator, Unsuitable

# Around the depth of a matrix register.
DEPTHS = (16, 24, 48, 63, 64, 65, 96, 128, 200)


def operand(g: Generator, ranks: list[int], channel_axis: int) -> str:
    if g.pool and len(g.shape(g.pool[-1])) in ranks and g.chance(0.8):
        return g.pool[-1]
    shape = [g.pick([1, 1, 2]), *(g.pick([3, 7, 16, 17, 40]) for _ in range(g.pick(ranks) - 1))]
    if len(shape) == 2:
        shape[0] = g.size() or 1
    shape[channel_axis] = g.pick(DEPTHS)
    return g.draw(shape, np.uint8, weight=0)


def apply(g: Generator, op: str, x: str, shape: list[int], **attributes: Any) -> str:
    """Unsigned weights, on which ONNX Runtime does not saturate. The low bytes are the result."""
    zeros = g.draw([], np.uint8, 1), g.pick([g.constant(128, np.uint8), g.draw([], np.uint8, 1)])
    sums = g.node(op, x, g.draw(shape, np.uint8, 0.9), *zeros, **attributes)
    return g.nonempty(g.node("Cast", sums, to=TensorProto.UINT8))


def multiply(g: Generator) -> str:
    x = operand(g, [2, 3, 4], -1)
    batch = g.shape(x)[:-2] if g.chance(0.2) else []
    return apply(g, "MatMulInteger", x, [*batch, g.shape(x)[-1], g.pick([*DEPTHS, 5, 17, 33])])


def convolve(g: Generator) -> str:
    x = operand(g, [3, 4, 4, 5], 1)
    channels, sides = g.shape(x)[1], g.shape(x)[2:]
    groups = g.pick([1, 1, 1, channels, 2 - channels % 2])
    count = channels if groups == channels else groups * g.pick([17, 32, 48, 64])
    kernel = [g.pick([1, 2, 3, 3]) if g.chance(0.7) else 1 for _ in sides]
    attributes = {
        "pads": [int(g.rng.integers(side)) for side in 2 * kernel],
        "strides": [g.pick([1, 1, 1, 2]) for _ in kernel],
        "dilations": [g.pick([1, 1, 1, 2]) for _ in kernel],
    }
    if g.chance(0.25):
        # Patches, as large as the image or not, which do not overlap.
        kernel = [g.pick([1, 2, min(side, 4), min(side, 7)]) for side in sides]
        attributes = {"strides": kernel}
    shape = [count, channels // groups, *kernel]
    return apply(g, "ConvInteger", x, shape, group=groups, **attributes)


def pool(g: Generator) -> str:
    x = operand(g, [3, 4], 1)
    scale = g.constant(g.pick([1 / 32, 0.3, -1 / 32]), np.float32)
    zero = g.draw([], np.uint8, 1)
    kernel = [min(g.pick([2, 3]), size) for size in g.shape(x)[2:]]
    pads = [int(g.rng.integers(side)) for side in 2 * kernel]
    real = g.node("DequantizeLinear", x, scale, zero)
    maxima = g.node("MaxPool", real, kernel_shape=kernel, pads=pads, ceil_mode=g.pick([0, 1]))
    return g.node("QuantizeLinear", maxima, scale, g.pick([zero, g.draw([], np.uint8, 1)]))


def move(g: Generator) -> str:
    x = g.pick(g.pool[-1:])
    rank = len(g.shape(x))
    if g.chance(0.4):
        return g.node("Transpose", x, perm=g.rng.permutation(rank).tolist())
    if g.chance(0.5):
        return g.node("Pad", x, g.constant([g.pick([0, 0, 1, 30]) for _ in range(2 * rank)]))
    if g.chance(0.5):
        return g.node("Concat", x, x, axis=g.pick(range(rank)))
    if min(g.shape(x)[1:]) < 2:
        raise Unsuitable
    steps = g.constant([g.pick([1, 1, 2]) for _ in range(rank)])
    starts = g.constant([0, *(g.pick([0, 1]) for _ in range(rank - 1))])
    return g.node("Slice", x, starts, g.constant(g.shape(x)), g.constant(range(rank)), steps)


INTEGERS = (multiply, multiply, convolve, convolve, convolve, pool, move)
