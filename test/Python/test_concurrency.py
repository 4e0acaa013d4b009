"""Sessions across threads, forks and pickles."""

import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

import onnx_lite
from onnx_lite import InferenceSession
from support import assert_same, floats, parse, scaling

SIZE = 512


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A model with enough work to use its threads."""
    model = parse(
        f"g (float[{SIZE}, {SIZE}] x) => (y) {{ y = MatMul(x, w) }}",
        w=2 * np.eye(SIZE, dtype=np.float32),
    )
    return onnx_lite.compile(model, tmp_path_factory.mktemp("library") / "m.so")


def check(session, value):
    x = np.full((SIZE, SIZE), value, np.float32)
    assert_same(session.run(None, {"x": x})[0], 2 * x)


def test_threads_share_a_session(library):
    session = InferenceSession(library, threads=2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [session] * 40, range(40)))


def test_run_releases_the_gil(library):
    session = InferenceSession(library, threads=1)
    feeds = {"x": np.ones((SIZE, SIZE), np.float32)}
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # The other thread can then run only if this one gives up the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(1000):
            if ran:
                break
            session.run(None, feeds)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("module", [onnx_lite, onnxruntime])
@pytest.mark.parametrize("threads", [1, 3])
def test_session_options_set_the_thread_count(library, module, threads):
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    before = set(os.listdir("/proc/self/task"))
    session = InferenceSession(library, options)
    check(session, 1)
    assert len(set(os.listdir("/proc/self/task")) - before) == threads - 1


def test_a_used_session_survives_fork(library):
    sessions = [InferenceSession(library, threads=2)]
    check(sessions[0], 1)

    def use_and_drop():
        check(sessions.pop(), 2)

    child = multiprocessing.get_context("fork").Process(target=use_and_drop)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    check(sessions[0], 3)


def test_pickling_keeps_the_options(compilations):
    model = parse("g (float[N] x) => (y) <float[N] t> { t = com.example.Op(x)  y = Neg(t) }")
    session = InferenceSession(
        model, dims={"N": 1}, extra_outputs=["t"], custom_ops={"com.example::Op": np.square}
    )
    copy = pickle.loads(pickle.dumps(session))
    assert copy.get_inputs()[0].shape == [1]
    assert copy.run(None, {"x": floats(3)}) == [-9, 9]
    assert len(compilations) == 1


def test_a_pickled_path_does_not_depend_on_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx_lite.compile(scaling(2), "m.so")
    pickled = pickle.dumps(InferenceSession("m.so"))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).run(None, {"x": [1]}) == [2]
