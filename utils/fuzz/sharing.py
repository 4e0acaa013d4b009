"""Steps for random graphs in which one tensor plays several parts in one kernel."""

import numpy as np

from graphs import Generator


def swapped(g: Generator, x: str) -> str:
    rank = len(g.shape(x))
    return g.node("Transpose", x, perm=[*range(rank - 2), rank - 1, rank - 2], exact=True)


def fixed(g: Generator, x: str) -> str:
    for axis in range(len(g.shape(x))):
        g.graph.open_sizes.pop((x, axis), None)
    return x


def glimpse(g: Generator, x: str, shape: list[int]) -> str:
    """Some elements of `x`, which has the same rank, that broadcast to `shape`."""
    sizes = [
        wanted if wanted <= size and g.chance(0.7) else 1
        for size, wanted in zip(g.shape(x), shape, strict=True)
    ]
    starts = g.rng.integers(np.subtract(g.shape(x), sizes) + 1)
    part = g.node("Slice", x, g.constant(starts), g.constant(starts + sizes), exact=True)
    if g.chance(0.3):
        indices = g.add(g.rng.integers(g.shape(x)[-1], size=sizes), g.chance(0.5))
        return g.node("GatherElements", x, indices, axis=-1, exact=True)
    return part


def mix(g: Generator, y: str, sources: list[str]) -> str:
    other = glimpse(g, g.pick(sources), g.shape(g.nonempty(y)))
    return g.node(g.pick(["Add", "Sub", "Max"]), *g.rng.permutation([y, other]))


def product(g: Generator) -> str:
    """The right operand is transposed or dequantized, and is read again elsewhere."""
    *batch, _, depth = g.shape(x := g.nonempty(g.operand(range(2, 5), "f")))
    # As in a decoder, whose keys are read a panel at a time.
    only_rows_vary = g.chance(0.6)
    if only_rows_vary:
        depth = g.pick([8, 16, 64])
        x = fixed(g, g.draw([*batch, g.size() or 1, depth], g.dtype(x), 0))
        g.graph.open_sizes[x, len(batch)] = f"{x}_rows"
    shape = [*batch, g.pick([g.size() or 1, 300]), depth]
    if g.dtype(x) == np.float32 and g.chance(0.3):
        weights = g.draw([*[1] * len(batch), depth, shape[-2]], np.int8, 1)
        right = g.node("DequantizeLinear", weights, g.constant(0.01 / depth**0.5, np.float32))
    else:
        keys = g.draw(shape, g.dtype(x), 0.2, 0.99 / depth**0.5)
        right = swapped(g, fixed(g, keys) if only_rows_vary else keys)
    if g.chance(0.3) and g.shape(right)[-1] >= depth:
        rows = g.add(np.array([g.pick(range(depth)) + 1]), g.chance(0.3))
        x = g.node("Slice", right, g.constant([0]), g.constant([depth]), g.constant([-1]))
        x = g.node("Slice", x, g.constant([0]), rows, g.constant([-2]))
    y = g.node("MatMul", x, right)
    return mix(g, y, [x, right, right, y])


def square(g: Generator) -> str:
    x = g.draw([g.size() or 1] * 2, np.float32, 0, 0.3)
    x = g.pick([x, g.node("Tanh", x)])
    views = [x, swapped(g, x)]
    y = g.node("MatMul", g.pick(views), g.pick(views))
    return g.node("Add", y, g.pick([*views, swapped(g, y)]))


def reduction(g: Generator) -> str:
    x = g.nonempty(g.operand(range(2, 5), "f"))
    x = g.pick([x, swapped(g, x), g.node("Sigmoid", x)])
    axis = g.constant([g.pick(range(len(g.shape(x))))])
    y = g.node(g.pick(["ReduceMean", "ReduceMax"]), x, axis)
    return mix(g, y, [x, y])


def window(g: Generator) -> str:
    x = g.nonempty(g.operand([4], "f"))
    channels = g.shape(x)[1]
    groups = g.pick([1, channels])
    side = g.pick([1, 3])
    shape = [channels, channels // groups, side, side]
    weights = g.draw(shape, g.dtype(x), 0.7, 0.99 / np.prod(shape[1:]) ** 0.5)
    y = g.node("Conv", x, weights, group=groups, pads=[side // 2] * 4)
    return mix(g, y, [x, weights, y])


SHARING = (product, product, product, square, reduction, window)
