"""The cache of compiled models."""

import multiprocessing
import os
import signal
import time

import numpy as np
import onnx
import pytest

from onnx_lite import CompileError, InferenceSession, _builder, _cache
from support import floats, parse, scaling


def factor_of(source, **options):
    return InferenceSession(source, **options).run(None, {"x": floats(1)})[0][0]


def test_the_key_is_the_content_and_the_options(tmp_path, compilations):
    for name, factor in ("a", 2), ("b", 2), ("a", 3):
        onnx.save(scaling(factor), tmp_path / f"{name}.onnx")
        assert factor_of(tmp_path / f"{name}.onnx") == factor
    assert factor_of(scaling(2), threads=1) == 2
    assert len(compilations) == 2
    assert factor_of(scaling(2), dims={"N": 1}) == 2
    assert len(compilations) == 3


def test_the_key_has_the_cpu_and_the_compiler(monkeypatch, compilations):
    assert _builder.identify_cpu()
    factor_of(scaling(2))
    monkeypatch.setattr(_builder, "identify_cpu", lambda: ["another"])
    factor_of(scaling(2))
    monkeypatch.setattr(_builder, "stamp", lambda path: (1,))
    factor_of(scaling(2))
    assert len(compilations) == 3


def test_the_key_has_external_data(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(scaling(2), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert factor_of(path) == 2
    (tmp_path / "w.bin").write_bytes(np.float32(5).tobytes())
    assert factor_of(path) == 5


def test_a_file_that_changed_is_not_stored_under_its_old_key(tmp_path):
    def save(operator):
        onnx.save(parse(f"g (float[] x) => (y) {{ y = {operator}(x) }}"), tmp_path / "m.onnx")

    save("Neg")
    session = InferenceSession(tmp_path / "m.onnx")
    save("Relu")
    with pytest.raises(CompileError, match="has changed"):
        session.run(None, {"x": floats(1)})
    save("Neg")
    assert factor_of(tmp_path / "m.onnx") == -1


def test_it_can_be_turned_off(cache_folder):
    assert factor_of(scaling(2), cache=False) == 2
    assert not cache_folder.exists()


def test_an_unusable_folder_costs_only_a_warning(cache_folder):
    cache_folder.touch()
    with pytest.warns(UserWarning, match="not writable"):
        assert factor_of(scaling(2)) == 2


def write_data(folder):
    (folder / "data").write_bytes(bytes(100_000))


def is_cached(folder, key):
    made = []
    with _cache.fetch(folder, key, lambda entry: made.append(write_data(entry))):
        return not made


def test_the_least_recently_used_go_first_but_none_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("ONNX_LITE_CACHE_BYTES", "250000")
    (tmp_path / "notes").write_bytes(bytes(300_000))
    with _cache.fetch(tmp_path, "held", write_data) as held:
        for key in "old", "used", "old", "used", "new":
            # File times advance with the kernel's tick.
            time.sleep(0.02)
            is_cached(tmp_path, key)
        assert (held / "data").exists()
    assert [is_cached(tmp_path, key) for key in ("new", "used", "old")] == [True, True, False]
    assert (tmp_path / "notes").exists()


def run_in_children(count, function):
    children = [multiprocessing.get_context("fork").Process(target=function) for _ in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def test_processes_that_miss_together_do_the_work_once(tmp_path):
    def fill(folder):
        (tmp_path / f"{os.getpid()}.log").touch()
        time.sleep(0.1)
        write_data(folder)

    def use():
        with _cache.fetch(tmp_path, "key", fill) as entry:
            assert (entry / "data").stat().st_size == 100_000

    assert run_in_children(4, use) == [0] * 4
    assert len(list(tmp_path.glob("*.log"))) == 1


def test_entries_stay_whole_while_other_processes_evict(tmp_path, monkeypatch):
    monkeypatch.setenv("ONNX_LITE_CACHE_BYTES", "1")

    def churn():
        for step in range(100):
            with _cache.fetch(tmp_path, step % 3, write_data) as entry:
                assert (entry / "data").stat().st_size == 100_000

    assert run_in_children(4, churn) == [0] * 4


def test_a_killed_writer_leaves_nothing_in_use(tmp_path):
    def die(folder):
        write_data(folder)
        os.kill(os.getpid(), signal.SIGKILL)

    assert run_in_children(1, _cache.fetch(tmp_path, "key", die).__enter__) == [-signal.SIGKILL]
    assert not is_cached(tmp_path, "key")
