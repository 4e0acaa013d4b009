"""Steps for random graphs that are whole layers, or that only some models have."""

from typing import Any

import numpy as np
from onnx import TensorProto

from graphs import MAX_ELEMENTS, Generator, Unsuitable


def image(g: Generator) -> str:
    x = g.operand([4], "f")
    if g.dtype(x) != np.float32:
        raise Unsuitable
    return g.nonempty(x)


def repeat(g: Generator) -> str:
    x = g.nonempty(g.operand())
    if g.chance(0.5):
        return g.node("Tile", x, g.constant([g.pick([1, 1, 2, 3]) for _ in g.shape(x)]), exact=True)
    shape = [g.size() or 1 if size == 1 else size for size in [1, *g.shape(x)]]
    if np.prod(shape) > MAX_ELEMENTS:
        raise Unsuitable
    return g.node("Expand", x, g.constant(shape), exact=True)


def mirror(g: Generator) -> str:
    x = g.nonempty(g.operand())
    pads = [min(g.pick([0, 0, 1, 3, 10]), size - 1) for size in 2 * g.shape(x)]
    return g.node("Pad", x, g.constant(pads), mode=g.pick(["reflect", "wrap"]), exact=True)


def resize(g: Generator) -> str:
    x, mode = image(g), g.pick(["nearest", "nearest", "linear", "cubic"])
    scales = g.constant([1, 1, *(g.pick([0.5, 1, 2, 2, 4]) for _ in "hw")], np.float32)
    if np.array_equal(g.graph.values[scales][2:], [1, 1]):
        raise Unsuitable
    transform = g.pick(["half_pixel", "asymmetric"])
    return g.nonempty(
        g.node("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=transform)
    )


def sample(g: Generator) -> str:
    x = image(g)
    grid = g.draw([g.shape(x)[0], g.size() or 1, g.size() or 1, 2], np.float32, scale=0.6)
    padding = g.pick(["zeros", "border", "reflection"])
    return g.node("GridSample", x, grid, padding_mode=padding, align_corners=0)


def shuffle(g: Generator) -> str:
    op = g.pick(["DepthToSpace", "SpaceToDepth"])
    return g.node(op, image(g), blocksize=2, exact=True)


def arithmetic(g: Generator) -> str:
    x = g.operand(kinds="f")
    positive = g.node("Add", g.node("Abs", x), g.constant(0.5, g.dtype(x)))
    op = g.pick(["Div", "Pow", "Log", "Sqrt", "Clip"])
    if op == "Div":
        return g.node(op, g.partner(x), positive)
    if op == "Pow":
        return g.node(op, positive, g.pick([g.constant(-1.5, g.dtype(x)), g.node("Tanh", x)]))
    if op == "Clip":
        return g.node(op, x, g.constant(-1, g.dtype(x)), g.constant(0.5, g.dtype(x)))
    return g.node(op, positive)


def standardize(g: Generator) -> str:
    x = image(g)
    scale, bias, mean = (g.draw(g.shape(x)[1:2], np.float32, 0.9) for _ in range(3))
    if g.chance(0.5):
        return g.node("InstanceNormalization", x, scale, bias, epsilon=0.1)
    return g.node("BatchNormalization", x, scale, bias, mean, g.node("Exp", mean))


def gemm(g: Generator) -> str:
    x, flip_a, flip_b = g.nonempty(g.operand([2], "f")), g.pick([0, 1]), g.pick([0, 1])
    depth, columns = g.shape(x)[1 - flip_a], g.pick([g.size() or 1, 300])
    shape = [columns, depth] if flip_b else [depth, columns]
    weights, bias = g.draw(shape, g.dtype(x), 0.7, depth**-0.5), g.draw([columns], g.dtype(x))
    return g.node("Gemm", x, weights, bias, transA=flip_a, transB=flip_b, alpha=0.5)


def attention(g: Generator) -> str:
    """Against a cache, as in a decoder's step."""
    queries = image(g)
    batch, heads, _, features = g.shape(queries)
    past = g.draw([batch, heads, g.size() or 1, features], np.float32, 0, 0.3)
    cache = g.node("Concat", past, g.node("Tanh", queries), axis=2)
    scores = g.node("MatMul", queries, g.node("Transpose", cache, perm=[0, 1, 3, 2]))
    return g.node("MatMul", g.node("Softmax", scores), cache)


def dense_block(g: Generator) -> str:
    parts = [image(g)]
    for _ in range(3):
        joined = g.node("Concat", *parts, axis=1)
        shape = [g.pick([3, 8, 16]), g.shape(joined)[1], 1, 1]
        parts.append(g.node("Conv", joined, g.draw(shape, np.float32, 1, shape[1] ** -0.5)))
    return g.node("Concat", *parts, axis=1)


def compressed_product(g: Generator) -> str:
    x = g.nonempty(g.operand(range(2, 5), "f"))
    depth, columns = g.shape(x)[-1], g.pick([g.size() or 1, 300])
    if g.chance(0.3):
        narrow = g.draw([depth, columns], np.float16, 1, depth**-0.5)
        return g.node("MatMul", x, g.node("Cast", narrow, to=TensorProto.FLOAT))
    block, limit = g.pick([4, 16, 32]), g.pick([8, 128])
    values = g.constant(g.rng.integers(-limit, limit, [depth, columns]), np.int8)
    scales = g.draw([-(-depth // block), columns], np.float32, 1, depth**-0.5 / limit)
    return g.node("MatMul", x, g.node("DequantizeLinear", values, scales, axis=0, block_size=block))


def integer_layer(g: Generator) -> str:
    """Large enough for the rewrites of integer products. Any bytes must give exact sums."""
    depth, columns = g.pick([3, 16, 33, 64, 97, 130, 260]), g.pick([8, 17, 32, 65])
    dtype = g.pick([np.uint8, np.uint8, np.int8])
    limits = np.iinfo(dtype)

    def draw(shape: list[int], is_weight: bool) -> str:
        ends = g.rng.choice([limits.min, limits.max], shape, p=[0.02, 0.98])
        values = ends if g.chance(0.3) else g.rng.integers(limits.min, limits.max + 1, shape)
        if is_weight and g.chance(0.6):
            # Like trained weights: most are small.
            small = g.rng.normal(limits.min + 128, g.pick([5, 15, 25]), shape)
            values = np.where(g.rng.random(shape) < g.pick([0, 1e-3]), ends, small)
        return g.add(np.array(np.clip(values, limits.min, limits.max), dtype), is_weight)

    attributes: dict[str, Any] = {"pads": [g.pick([0, 1, 1])] * 4}
    attributes |= g.pick([{}, {}, {"strides": [2, 2]}, {"dilations": [1, 2]}])
    op, x, w = "ConvInteger", [1, depth, g.pick([4, 7, 14]), g.pick([9, 16])], [columns, depth]
    w += g.pick([[1, 1], [3, 3], [3, 3], [2, 4]])
    if g.chance(0.4):
        op, x, w, attributes = "MatMulInteger", [g.size() or 1, depth], [depth, columns], {}
    zeros = draw([], True), draw([], True)
    return g.node(op, draw(x, False), draw(w, g.chance(0.9)), *zeros, **attributes)


def wide_convolution(g: Generator) -> str:
    """With enough channels and results for Winograd's method."""
    x = g.nonempty(g.operand([3, 4, 5], "f"))
    if g.shape(x)[1] < 16 or g.dtype(x) != np.float32:
        sides = g.pick([[200], [33], [12, 17], [9, 30], [24, 24], [5, 6, 9]])
        x = g.draw([g.pick([1, 1, 2]), g.pick([24, 33, 64]), *sides], np.float32, weight=0)
    kernel = [g.pick([1, 2, 3, 3, 3, 4, 5, 7]) for _ in g.shape(x)[2:]]
    groups = 1 + (g.shape(x)[1] % 2 == 0 and g.chance(0.2))
    shape = [groups * g.pick([2, 24, 33, 48]), g.shape(x)[1] // groups, *kernel]
    op = "ConvTranspose" if groups == 1 and g.chance(0.2) else "Conv"
    scale = 0.99 / np.sqrt(np.prod(shape[1:]))
    if op == "ConvTranspose":
        shape[:2] = shape[1::-1]
    attributes: dict[str, Any] = {
        "pads": [int(g.rng.integers(side)) for side in 2 * kernel],
        "strides": [g.pick([1, 1, 1, 2, 3]) for _ in kernel],
        "dilations": [g.pick([1, 1, 1, 2, 3]) for _ in kernel],
    }
    return g.nonempty(
        g.node(op, x, g.draw(shape, np.float32, 1, scale), group=groups, **attributes)
    )


LAYERS = (
    repeat,
    mirror,
    resize,
    sample,
    shuffle,
    arithmetic,
    standardize,
    gemm,
    attention,
    dense_block,
    compressed_product,
    integer_layer,
    wide_convolution,
    wide_convolution,
)
