"""Trains digits.onnx, a small convolutional network, on digits that it draws itself."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

SIDE, WINDOW, FILTERS = 16, 5, 16
POOLED = (SIDE - WINDOW + 1) // 2
STEPS, BATCH, RATE, MOMENTUM = 1000, 32, 0.02, 0.9

# Each digit is one stroke through points "xy" of a grid that is 5 wide and 9 high.
STROKES = [
    "20 01 07 28 47 41 20",
    "12 20 28",
    "01 20 41 43 08 48",
    "01 20 41 43 24 45 47 28 07",
    "38 30 05 45",
    "40 00 04 23 45 47 28 07",
    "30 11 04 07 28 47 45 24 05",
    "00 40 18",
    "24 03 01 20 41 43 24 05 07 28 47 45 24",
    "43 24 03 01 20 41 44 37 18",
]

GRAPH = f"""
<ir_version: 10, opset_import: ["": 21]>
digits (float[1, 1, {SIDE}, {SIDE}] image) => (float[1, 10] probabilities) {{
  edges = Conv(image, filters, filter_bias)
  active = Relu(edges)
  pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(active)
  features = Flatten(pooled)
  scores = Gemm(features, weights, bias)
  probabilities = Softmax(scores)
}}
"""

Parameters = dict[str, np.ndarray]


def draw(digit: int, rng: np.random.Generator) -> np.ndarray:
    """Draws a digit with a shaky pen, at a random size, slant and place."""
    points = np.array([[int(x), int(y)] for x, y in map(tuple, STROKES[digit].split())])
    warp = np.diag(rng.uniform([1.3, 1.1], [2.2, 1.6])) + rng.normal(0, 0.15, (2, 2))
    points = (points - [2, 4] + rng.normal(0, 0.2, points.shape)) @ warp + rng.normal(7.5, 0.8, 2)
    pen = np.concatenate([np.linspace(start, end, 12) for start, end in pairwise(points)])
    y, x = np.mgrid[:SIDE, :SIDE]
    distance = np.hypot(x[..., None] - pen[:, 0], y[..., None] - pen[:, 1]).min(axis=-1)
    return np.asarray(np.clip(rng.uniform(1.1, 1.9) - distance, 0, 1))


def compute_gradients(
    model: Parameters, images: np.ndarray, digits: np.ndarray
) -> tuple[Parameters, float]:
    """Returns the gradients of the mean cross-entropy, and the share of right answers."""
    count = len(images)
    windows = sliding_window_view(images, (WINDOW, WINDOW), axis=(1, 2))
    edges = np.einsum("nyxij,fij->nfyx", windows, model["filters"][:, 0], optimize=True)
    active = np.maximum(edges + model["filter_bias"][:, None, None], 0)
    cells = active.reshape(count, FILTERS, POOLED, 2, POOLED, 2)
    pooled = cells.max(axis=(3, 5), keepdims=True)
    features = pooled.reshape(count, -1)
    scores = features @ model["weights"] + model["bias"]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))

    d_scores = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[digits]) / count
    d_pooled = (d_scores @ model["weights"].T).reshape(pooled.shape)
    d_edges = (d_pooled * (cells == pooled) * (cells > 0)).reshape(edges.shape)
    gradients = {
        "filters": np.einsum("nyxij,nfyx->fij", windows, d_edges, optimize=True)[:, None],
        "filter_bias": d_edges.sum(axis=(0, 2, 3)),
        "weights": features.T @ d_scores,
        "bias": d_scores.sum(axis=0),
    }
    return gradients, float(np.mean(scores.argmax(axis=1) == digits))


def main() -> None:
    rng = np.random.default_rng(0)

    def examples(count: int) -> tuple[np.ndarray, np.ndarray]:
        digits = rng.integers(10, size=count)
        return np.stack([draw(digit, rng) for digit in digits]), digits

    model = {
        "filters": rng.normal(0, 0.2, (FILTERS, 1, WINDOW, WINDOW)),
        "filter_bias": np.zeros(FILTERS),
        "weights": rng.normal(0, 0.02, (FILTERS * POOLED**2, 10)),
        "bias": np.zeros(10),
    }
    images, digits = examples(6000)
    velocity = {name: np.zeros_like(value) for name, value in model.items()}
    for _ in range(STEPS):
        batch = rng.integers(len(images), size=BATCH)
        for name, gradient in compute_gradients(model, images[batch], digits[batch])[0].items():
            velocity[name] = MOMENTUM * velocity[name] - RATE * gradient
            model[name] += velocity[name]
    print(f"{compute_gradients(model, *examples(1000))[1]:.1%} right on new drawings")

    proto = onnx.parser.parse_model(GRAPH)
    proto.graph.initializer.extend(
        onnx.numpy_helper.from_array(value.astype(np.float32), name)
        for name, value in model.items()
    )
    onnx.save(proto, Path(__file__).parent / "digits.onnx")


if __name__ == "__main__":
    main()
