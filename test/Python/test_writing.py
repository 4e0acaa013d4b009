"""A compiler that fails or is killed while it writes leaves the earlier output whole."""

import resource
import signal
import subprocess

import numpy as np
import onnx
import pytest

from support import parse

COMMAND = ["onnx-lite-translate", "model.onnx", "-o", "out/model.so"]


def read_outputs(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


@pytest.fixture(params=["embedded", "file"])
def command(request, tmp_path, monkeypatch):
    """Compiles one model, and returns the command that would replace it by a larger one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "out").mkdir()
    command = [*COMMAND, f"--weights={request.param}"]
    text = "g (float[1] x) => (y) { y = Add(x, w) }"
    onnx.save(parse(text, w=np.arange(1000, dtype=np.float32)), "model.onnx")
    subprocess.run(command, check=True)
    onnx.save(parse(text, w=np.arange(1 << 24, dtype=np.float32)), "model.onnx")
    return command


@pytest.mark.parametrize("room", [0, 4096, 1 << 20])
def test_a_full_disk(tmp_path, command, room):
    def limit_files():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = read_outputs(tmp_path)
    result = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert result.returncode == 1
    assert "File too large" in result.stderr
    assert read_outputs(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "out"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_compiler(tmp_path, command, stop):
    before = read_outputs(tmp_path)
    # A job in the background inherits an interrupt that is ignored.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as compiler:
        while compiler.poll() is None and not any(tmp_path.glob("out/*.tmp")):
            pass
        compiler.send_signal(stop)
    assert compiler.returncode == -stop
    after = read_outputs(tmp_path)
    assert {name: after[name] for name in after if not name.endswith(".tmp")} == before
