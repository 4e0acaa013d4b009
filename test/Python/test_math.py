"""The error of each float32 function against libm, over its whole range."""

import math

import numpy as np
import pytest

from onnx_lite import InferenceSession
from support import parse

# In units of the last place. docs/guarantees.md states these.
FUNCTIONS = {
    "Exp": (np.exp, 3),
    "Log": (np.log, 2),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 4),
    "Tanh": (np.tanh, 7),
    "Erf": (np.vectorize(math.erf), 7),
    "Sin": (np.sin, 3),
    "Cos": (np.cos, 3),
    "Atan": (np.arctan, 3),
    "Elu": (lambda x: np.where(x < 0, np.expm1(x), x), 3),
    "Softplus": (lambda x: np.logaddexp(x, 0), 5),
}
# Smaller results may be flushed to zero.
TINY = 2e-38


def sample():
    """Every 4,099th bit pattern, which reaches each exponent, and the special values."""
    patterns = np.arange(0, 2**32, 4099).astype(np.uint32).view(np.float32)
    special = [0, -0.0, np.inf, -np.inf, np.nan, 88.72, 88.73, np.finfo(np.float32).max]
    return np.concatenate([patterns, np.array(special, np.float32)])


def check_error(actual, exact, bound):
    with np.errstate(all="ignore"):
        rounded = exact.astype(np.float32)
        is_finite = np.isfinite(rounded)
        np.testing.assert_array_equal(actual[~is_finite], rounded[~is_finite])
        error = np.abs(actual - exact)[is_finite]
        units = error / np.spacing(np.abs(rounded[is_finite]) / 2).astype(np.float64) / 2
    assert units[~(error < TINY)].max() <= bound


@pytest.mark.parametrize("flags", [[], ["--mcpu=x86-64-v2"]], ids=["host", "no-fma"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error(name, flags):
    reference, bound = FUNCTIONS[name]
    x = sample()
    session = InferenceSession(parse(f"g (float[n] x) => (y) {{ y = {name}(x) }}"), flags=flags)
    (actual,) = session.run(None, {"x": x})
    with np.errstate(all="ignore"):
        exact = reference(x.astype(np.float64))
    check_error(actual, exact, bound)


@pytest.mark.parametrize("name", ["Tanh", "Erf"])
def test_saturation_is_exact(name):
    x = np.array([-1e30, -11, 11, np.inf], np.float32)
    session = InferenceSession(parse(f"g (float[n] x) => (y) {{ y = {name}(x) }}"))
    assert session.run(None, {"x": x})[0].tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize("flags", [[], ["--mcpu=x86-64"]], ids=["host", "software"])
def test_half_conversions_round_to_nearest_even(flags):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        wide = halves.astype(np.float64)
        ties = (wide[:-1] + wide[1:]) / 2
        x = np.concatenate([wide, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65520]])
        expected = x.astype(np.float16).astype(np.float32)
    model = parse("g (double[n] x) => (y) { h = Cast<to = 10>(x)  y = Cast<to = 1>(h) }")
    (actual,) = InferenceSession(model, flags=flags).run(None, {"x": x})
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("flags", [[], ["--mcpu=x86-64-v2"]], ids=["host", "no-fma"])
def test_power(flags):
    """Exponents that spread the results over the whole range, and then each pair of specials."""
    rng = np.random.default_rng(0)
    special = np.array([0, -0.0, 1, -1, 2, -3, 0.5, 1e-40, 3e38, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        x = np.abs(sample())
        y = np.concatenate([rng.uniform(-110, 95, len(x)) / np.log(x), special.repeat(8 * 12)])
        x = np.concatenate([x, np.tile(special.repeat(8), 12)])
        feeds = {"x": x.astype(np.float32), "y": y.astype(np.float32)}
        exact = feeds["x"].astype(np.float64) ** feeds["y"]
    model = parse("g (float[n] x, float[n] y) => (z) { z = Pow(x, y) }")
    check_error(InferenceSession(model, flags=flags).run(None, feeds)[0], exact, 4)
