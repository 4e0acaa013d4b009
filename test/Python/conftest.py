"""Options and fixtures that all Python tests share."""

import os

import pytest

from onnx_lite import _compiler

os.environ["ONNX_LITE_VERIFY_EACH"] = "1"


def pytest_addoption(parser):
    parser.addoption(
        "--all-variants",
        action="store_true",
        help="run every node test with symbolic sizes and with constant inputs, not a sample",
    )


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Gives each test an empty cache of compiled models, away from the user's."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("ONNX_LITE_CACHE", str(folder))
    return folder


@pytest.fixture
def compilations(monkeypatch):
    """Lists the options of each compilation that a session starts."""
    calls = []
    real = _compiler.compile

    def counting(*arguments, **options):
        calls.append(options)
        return real(*arguments, **options)

    monkeypatch.setattr(_compiler, "compile", counting)
    return calls
