"""Steps for random graphs that tempt a compiler to fold or rewrite them."""

import numpy as np
from onnx import TensorProto

from graphs import Generator, Unsuitable


def splat(g: Generator, x: str, value: float) -> str:
    shape = g.pick([[], [], g.shape(x)[-1:], g.shape(x)])
    return g.constant(np.full(shape, value), g.dtype(x))


def integers(g: Generator) -> str:
    """Small ones, of any type, that come from a reduction or a product if the type allows."""
    x = g.nonempty(g.operand())
    if g.dtype(x).kind == "f":
        x = g.draw(g.shape(x), g.pick([np.int32, np.int64]), weight=0)
    x = g.node("Mod", x, g.constant(g.pick([8, 11]), g.dtype(x)))
    op = g.pick(["ReduceSum", "ReduceMax", "ReduceMin", "MatMul", "ArgMax", "Neg"])
    axis = g.pick(range(len(g.shape(x))))
    if op == "MatMul":
        return g.node(op, x, g.draw([g.shape(x)[-1], g.size() or 1], g.dtype(x)))
    if op == "ArgMax":
        return g.node(op, x, axis=axis, select_last_index=g.pick([0, 1]))
    return g.node(op, x, *([] if op == "Neg" else [g.constant([axis])]))


def neutral(g: Generator) -> str:
    """The result may be an operand or a constant, whatever the other holds."""
    x = integers(g) if g.chance(0.4) else g.operand()
    is_float = g.dtype(x).kind == "f"
    bitwise = ["BitwiseAnd", "BitwiseOr", "BitwiseXor"] * (not is_float)
    op = g.pick(["Add", "Sub", "Mul", "Min", "Max", *bitwise])
    if g.chance(0.15):
        return g.node(
            g.pick(["Div", "Div" if is_float else "Mod"]), x, splat(g, x, g.pick([1, -2]))
        )
    other = x if g.chance(0.2) else splat(g, x, g.pick([0, 0, 1, -1]))
    return g.node(op, *g.rng.permutation([x, other]), exact=True)


def decided(g: Generator) -> str:
    """A choice whose condition is known when compiling."""
    x = g.operand()
    if g.chance(0.5):
        mask = g.constant(np.full(g.pick([[], g.shape(x)]), g.chance(0.5)), bool)
    else:
        mask = g.node(g.pick(["Less", "GreaterOrEqual", "Equal"]), x, x)
    if g.chance(0.2):
        return g.node("Cast", mask, to=TensorProto.FLOAT)
    return g.node("Where", mask, *g.rng.permutation([x, g.partner(x)]), exact=True)


def shaped_like(g: Generator) -> str:
    """Only the sizes of the operand matter."""
    x = g.nonempty(g.operand())
    sizes = g.node("Shape", x)
    if g.chance(0.5):
        filled = g.node("Expand", g.constant(g.pick([0, 1, 3]), g.dtype(x)), sizes)
    else:
        end = g.node("Gather", sizes, g.constant(-1))
        filled = g.node("Range", g.constant(0), end, g.constant(1))
        filled = g.node("CastLike", filled, x, exact=True)
    return g.node(g.pick(["Add", "Max", "Mul"]), x, filled) if g.chance(0.7) else filled


def rejoined(g: Generator) -> str:
    """Slices of a concatenation or of padding, which may miss some parts."""
    x = g.nonempty(g.operand())
    shape = g.shape(x)
    axis = g.pick(range(len(shape)))
    if g.chance(0.5):
        parts = [x, g.node("Abs", x, exact=True), g.draw(shape, g.dtype(x))]
        whole = g.node("Concat", *g.rng.permutation(parts), axis=axis, exact=True)
    else:
        pads = g.constant([shape[axis]] * 2)
        whole = g.node("Pad", x, pads, "", g.constant([axis]), exact=True)
    start, end = sorted(g.pick(range(4)) * shape[axis] + g.pick([0, 0, 1]) for _ in range(2))
    if start >= min(end, 3 * shape[axis]):
        raise Unsuitable
    return g.node("Slice", whole, *(g.constant([n]) for n in (start, end, axis)), exact=True)


def constant_product(g: Generator) -> str:
    """Weights that are all alike, or the identity."""
    x = g.nonempty(g.operand(range(2, 5), "f"))
    shape = g.shape(x)[-1], g.size() or 1
    weights = g.pick([np.zeros(shape), np.full(shape, 1 / shape[0]), np.eye(*shape)])
    return g.node("MatMul", x, g.constant(weights, g.dtype(x)))


def triangle(g: Generator) -> str:
    x = g.nonempty(g.operand(range(2, 6)))
    diagonal = g.constant(g.pick([0, 0, 1, -1, 200, -200]))
    return g.node("Trilu", x, diagonal, upper=g.pick([0, 1]), exact=True)


SHORTCUTS = (
    integers,
    neutral,
    neutral,
    decided,
    shaped_like,
    rejoined,
    constant_product,
    triangle,
)
