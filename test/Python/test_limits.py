"""Small files that describe huge things are refused or compiled quickly, in little memory."""

import resource
import subprocess

import numpy as np
import onnx
import pytest

from support import parse

# Loading LLVM takes a tenth of either.
CAPS = {resource.RLIMIT_DATA: 512 << 20, resource.RLIMIT_CPU: 10}
FUNCTION = '<domain: "com.example", opset_import: ["": 25, "com.example": 1]>'


@pytest.fixture
def translate(tmp_path):
    def set_caps():
        for kind, cap in CAPS.items():
            resource.setrlimit(kind, (cap, cap))

    def run(model):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        command = ["onnx-lite-translate", "model.onnx", "-o", "model.o"]
        result = subprocess.run(
            command, cwd=tmp_path, preexec_fn=set_caps, capture_output=True, text=True
        )
        assert result.returncode in (0, 1), result.stderr[:200]
        return result.stderr if result.returncode else (tmp_path / "model.o").stat().st_size

    return run


def of_rank(rank):
    return parse(f"g (float{[1] * rank} x) => (y) {{ y = Neg(x) }}")


def calling(levels, calls):
    """Each function calls the next one `calls` times."""
    text = "g (float[2] x) => (y) { y = com.example.F0(x) }"
    for level in range(levels):
        callee = f"com.example.F{level + 1}" if level + 1 < levels else "Neg"
        body = " ".join(f"v{i + 1} = {callee}(v{i})" for i in range(calls))
        text += f"{FUNCTION} F{level} (v0) => (v{calls}) {{ {body} }}"
    return parse(text)


def looping(levels):
    """Each loop changes the size of what it carries, so its body is tried twice."""
    body = f"y{levels} = Concat<axis = 0>(x{levels}, x{levels})"
    for k in reversed(range(levels)):
        signature = f"(int64 i{k}, bool c{k}, x{k + 1}) => (c{k}, y{k + 1})"
        body = f'y{k} = Loop<body = b {signature} {{ {body} }}>(n, "", x)'
        body += f" z{k} = Neg(x{k})"
    return parse(f"g (float[2] x, float[2] x0, int64 n) => (y0) {{ {body} }}")


HUGE_REGIONS = """g (float[1, 1, 9, 9] x, float[3, 4] boxes, int64[3] images) => (y) {
    y = RoiAlign<output_height = 9223372036854775807>(x, boxes, images)
}"""


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (of_rank(17), "rank above 16"),
        (calling(64, 1), "nest more than 64"),
        (calling(2000, 1), "nest more than 64"),
        (calling(40, 2), "more than 1048576 nodes"),
        (looping(25), "more than 16384 branches"),
        (parse("g (float[16777216, 16777217] x) => (y) { y = Neg(x) }"), "too large"),
        (parse(HUGE_REGIONS), "too large"),
    ],
    ids=["rank", "nesting", "deep nesting", "expansion", "loops", "size", "result of a call"],
)
def test_past_a_limit(translate, model, message):
    assert message in translate(model)


@pytest.mark.parametrize(
    "model", [of_rank(16), calling(63, 1), calling(10, 2), looping(6)], ids=range(4)
)
def test_within_the_limits(translate, model):
    assert translate(model) > 0


@pytest.mark.parametrize(
    "huge",
    [
        "c = ConstantOfShape(shape)",
        "c = Expand(w, shape)",
        "c = Tile(w, shape)",
        "c = Pad(w, pads)",
        'c = Resize(w, "", "", shape)',
        "r = Range(zero, side, one)  s = Sin(r)  t = Unsqueeze(s, axis)  c = Add(s, t)",
        "r = Range(zero, side, one)  t = Unsqueeze(r, axis)  c = Gemm<transB = 1>(t, t)",
        "e = Expand(w, shape)  c = EyeLike(e)",
    ],
)
@pytest.mark.parametrize("use", ["Add(x, c)", "MatMul(x, c)"])
def test_a_huge_constant_is_not_built(translate, huge, use):
    side = 1 << 16
    model = parse(
        f"g (float[1, {side}] x) => (y) {{ {huge}  y = {use} }}",
        w=np.ones([1, 1], np.float32),
        shape=np.array([side, side]),
        pads=np.array([0, 0, side - 1, side - 1]),
        axis=np.array([1]),
        **{name: np.float32(n) for name, n in [("zero", 0), ("one", 1), ("side", side)]},
    )
    assert translate(model) < 4 << 20


def test_a_huge_sparse_constant_is_not_built(translate):
    model = parse("g (float[1] x) => (y) { y = Add(x, w) }")
    values = onnx.numpy_helper.from_array(np.ones(1, np.float32), "w")
    indices = onnx.numpy_helper.from_array(np.array([7]))
    model.graph.sparse_initializer.append(
        onnx.helper.make_sparse_tensor(values, indices, [1 << 33])
    )
    assert translate(model) < 1 << 20


@pytest.mark.parametrize(
    ("count", "body"),
    [(32, "y = Pad(x, s)"), (16, "t = Reshape(x, s)  y = ReduceSum(t, axes)")],
)
def test_products_of_many_open_sizes_are_not_multiplied_out(translate, count, body):
    sizes = ", ".join(f"n{axis}" for axis in range(16))
    text = f"g (float[{sizes}] x, int64[{count}] s) => (y) {{ {body} }}"
    assert translate(parse(text, axes=np.arange(1, 16, 2))) < 1 << 20


def test_a_long_chain_of_sizes_is_not_written_out(translate):
    layer = 'x{1} = Conv<strides = [2], auto_pad = "SAME_UPPER">(x{0}, w)'
    body = "  ".join(layer.format(n, n + 1) for n in range(24))
    model = parse(f"g (float[1, 2, L] x0) => (x24) {{ {body} }}", w=np.ones((2, 2, 3), np.float32))
    assert translate(model) < 1 << 20
