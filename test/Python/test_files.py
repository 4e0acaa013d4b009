"""Model files as exporters and download caches write them."""

import numpy as np
import onnx
import pytest

from onnx_lite import CompileError, InferenceSession
from support import assert_same, floats, parse, scaling

FEEDS = {"x": floats(1, 2)}


def save_with_external_data(folder):
    folder.mkdir()
    onnx.save(
        scaling(3),
        folder / "model.onnx",
        save_as_external_data=True,
        location="data",
        size_threshold=0,
    )
    return folder / "model.onnx"


def test_a_download_cache_links_both_files_into_one_folder(tmp_path):
    blobs = save_with_external_data(tmp_path / "blobs").parent
    (tmp_path / "snapshot").mkdir()
    for name in "model.onnx", "data":
        (blobs / name).rename(blobs / name[::-1])
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name[::-1]}")
    session = InferenceSession(tmp_path / "snapshot/model.onnx")
    assert_same(session.run(None, FEEDS)[0], floats(3, 6))


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    model = save_with_external_data(tmp_path / "model")
    (model.parent / "data").rename(tmp_path / "elsewhere")
    (model.parent / "data").symlink_to("../elsewhere")
    with pytest.raises(CompileError, match="no file in the model's folder"):
        InferenceSession(model)


def test_short_external_data_is_refused(tmp_path):
    model = save_with_external_data(tmp_path / "model")
    (model.parent / "data").write_bytes(b"12")
    with pytest.raises(CompileError, match="needs 4 bytes"):
        InferenceSession(model)


def test_unsorted_nodes_and_outputs_of_every_origin():
    model = parse("g (float[2] x) => (y, x, w, y) { y = Neg(t)  t = Add(x, w) }", w=floats(5, 5))
    outputs = InferenceSession(model).run(None, FEEDS)
    assert [each.tolist() for each in outputs] == [[-6, -7], [1, 2], [5, 5], [-6, -7]]


def test_functions_nest_and_overload_and_pass_attributes():
    header = '<domain: "com.example", {}opset_import: ["": 25, "com.example": 1]>'
    model = parse(f"""
    g (float[2] x) => (y) {{ t = com.example.F<k = 3.0>(x)  y = com.example.F(t) }}
    {header.format("")} F <k: float = 10.0> (a) => (b) {{
      b = com.example.F:inner<c: float = @k>(a)
    }}
    {header.format('overload: "inner", ')} F <c> (a) => (b) {{
      factor = Constant<value_float: float = @c>()
      b = Mul(a, factor)
    }}""")
    assert_same(InferenceSession(model).run(None, FEEDS)[0], floats(30, 60))


def test_sparse_initializer():
    model = parse("g (float[2] x) => (y) { y = Add(x, w) }")
    values, indices = (
        onnx.numpy_helper.from_array(floats(7), "w"),
        onnx.numpy_helper.from_array(np.array([[1, 0]])),
    )
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2, 2]))
    assert InferenceSession(model).run(None, FEEDS)[0].tolist() == [[1, 2], [8, 2]]
