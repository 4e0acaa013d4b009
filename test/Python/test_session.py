"""InferenceSession's arguments and queries, and when it compiles."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import onnx_lite
from onnx_lite import CompileError, Error, InferenceSession, InvalidArgument
from support import DIGITS, assert_same, floats, parse, scaling

TWO_OUTPUTS = """
g (float[batch, 2] x, int64[?] i) => (float[batch, 2] y, int64[?] j) {
  t = Abs(x)  y = Neg(t)  j = Neg(i)
}"""


def test_every_kind_of_source(tmp_path):
    model = scaling(3)
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "m.onnxtxt").write_text(onnx.printer.to_text(model))
    library = onnx_lite.compile(model, tmp_path / "m.so")
    paths = [tmp_path / "m.onnx", str(tmp_path / "m.onnx"), tmp_path / "m.onnxtxt", library]
    for source in model, model.SerializeToString(), *paths:
        assert_same(InferenceSession(source).run(None, {"x": floats(2)})[0], floats(6))


def test_agrees_with_onnx_runtime():
    model = parse(TWO_OUTPUTS)
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    feeds = {"x": floats([1, -2]), "i": np.arange(3)}

    def observe(module):
        options = module.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = module.GraphOptimizationLevel.ORT_ENABLE_ALL
        session = module.InferenceSession(
            model.SerializeToString(), sess_options=options, providers=["CPUExecutionProvider"]
        )
        ports = [*session.get_inputs(), *session.get_outputs()]
        return (
            [(port.name, port.type, port.shape) for port in ports],
            session.get_modelmeta().custom_metadata_map,
            session.get_providers(),
            [
                [(array.dtype, array.tolist()) for array in session.run(names, input_feed=feeds)]
                for names in (None, [], ["j"], ["j", "y"])
            ],
        )

    assert observe(onnx_lite) == observe(onnxruntime)


def test_a_trained_model_agrees_with_onnx_runtime():
    feeds = {"image": np.random.default_rng(0).random((1, 1, 16, 16), np.float32)}
    (expected,) = onnxruntime.InferenceSession(DIGITS).run(None, feeds)
    np.testing.assert_allclose(InferenceSession(DIGITS).run(None, feeds)[0], expected, atol=1e-5)


def test_other_providers_give_a_warning():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available"):
        InferenceSession(scaling(1), providers=[("CUDAExecutionProvider", {})])


def test_extra_outputs():
    feeds = {"x": floats([1, -2]), "i": np.arange(3)}
    with pytest.raises(InvalidArgument, match="'t' is not among the outputs"):
        InferenceSession(parse(TWO_OUTPUTS)).run(["t"], feeds)
    session = InferenceSession(parse(TWO_OUTPUTS), extra_outputs=["t"])
    assert [output.name for output in session.get_outputs()] == ["y", "j", "t"]
    assert_same(session.run(["t"], feeds)[0], floats([1, 2]))


def test_extra_outputs_are_listed_while_a_rank_is_open():
    model = parse("g (float[] x) => (float[] y) { t = Neg(x)  y = Abs(t) }")
    session = InferenceSession(model, extra_outputs=["t", "y"])
    assert [output.name for output in session.get_outputs()] == ["y", "t"]
    assert len(session.run(None, {"x": floats(1)})) == 2


def test_fixing_sizes():
    session = InferenceSession(parse(TWO_OUTPUTS), dims={"batch": 5}, input_shapes={"i": [7]})
    assert [output.shape for output in session.get_outputs()] == [[5, 2], [7]]


def test_names_stay_text():
    names = ["-o x=1,2 é", "$(y)\n*/"]
    model = parse("g (float[N] x) => (y) { t = Abs(x)  y = Neg(t) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = names[0]
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = names[1]
    session = InferenceSession(model, input_shapes={names[0]: [1]}, extra_outputs=names[1:])
    assert_same(session.run(names[1:], {names[0]: floats(-2)})[0], floats(2))


def test_an_open_rank_compiles_once_for_each_rank_met(compilations):
    session = InferenceSession(parse("g (float[] x) => (y) { y = Neg(x) }"))
    assert ([value.name for value in session.get_inputs()], compilations) == (["x"], [])
    for shape in (2,), (), (3,), (1, 4), (2, 2):
        x = np.ones(shape, np.float32)
        assert_same(session.run(None, {"x": x})[0], -x)
    assert len(compilations) == 3
    with pytest.raises(InvalidArgument, match="'x' is required"):
        session.run(None, {})


def test_initializers_are_frozen_until_one_is_fed(compilations):
    graph = "g (float[1] x, float[1] v, float[1] w) => (y) { y = Sum(x, v, w) }"
    session = InferenceSession(parse(graph, v=floats(10), w=floats(100)))
    assert [value.name for value in session.get_inputs()] == ["x"]
    assert [value.name for value in session.get_overridable_initializers()] == ["v", "w"]
    for feeds, total in ({}, 111), ({"w": floats(200)}, 211), ({"v": floats(20)}, 121), ({}, 111):
        assert_same(session.run(None, {"x": floats(1), **feeds})[0], floats(total))
    assert [options["freeze_initializers"] for options in compilations] == [True, False]


def test_a_seed_repeats_the_draws():
    model = parse("g () => (y) { y = RandomUniform<shape = [8]>() }")

    def draws(**options):
        session = InferenceSession(model, **options)
        return [session.run(None, {})[0].tolist() for _ in range(2)]

    first, second = draws(seed=1)
    assert first != second
    assert draws(seed=1) == [first, second]
    assert draws(seed=2) != [first, second]
    assert draws() != draws()


def test_a_replaced_library_is_loaded_anew(tmp_path):
    sessions = [InferenceSession(onnx_lite.compile(scaling(k), tmp_path / "m.so")) for k in (2, 3)]
    assert [session.run(None, {"x": [1]})[0] for session in sessions] == [2, 3]


def test_bad_models(tmp_path):
    with pytest.raises(FileNotFoundError):
        InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(CompileError, match="error"):
        InferenceSession(DIGITS.read_bytes()[:1000])
    with pytest.raises(CompileError, match="Frobnicate"):
        InferenceSession(parse("g (float[1] x) => (y) { y = Frobnicate(x) }"))
    with pytest.raises(TypeError, match="not int"):
        InferenceSession(3)


def test_bad_options(tmp_path):
    library = onnx_lite.compile(scaling(1), tmp_path / "m.so")
    for options in {"threads": -1}, {"seed": -1}, {"dims": {"N": 1}}, {"optimize": False}:
        with pytest.raises(InvalidArgument):
            InferenceSession(library, **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int other;", "is not a compiled model"),
        ("long onnx_lite_model = 999;", "has interface version 999"),
    ],
)
def test_a_foreign_library_is_refused(tmp_path, source, message):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "m.so"]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(Error, match=message):
        InferenceSession(tmp_path / "m.so")


def test_compile_writes_an_object_and_its_header(tmp_path):
    onnx_lite.compile(scaling(2), tmp_path / "m.o", name="twice")
    assert (tmp_path / "m.o").read_bytes().startswith(b"\x7fELF")
    assert "twice_create" in (tmp_path / "m.h").read_text()


@pytest.mark.parametrize("order", ["onnx_lite, onnx, onnxruntime", "onnxruntime, onnx, onnx_lite"])
def test_llvm_stays_out_of_the_process(order):
    program = f"""
import sys, {order}
session = onnx_lite.InferenceSession(sys.argv[1])
print(open("/proc/self/maps").read())"""
    maps = subprocess.check_output([sys.executable, "-c", program, DIGITS], text=True)
    assert "model.so" in maps
    assert "libLLVM" not in maps
