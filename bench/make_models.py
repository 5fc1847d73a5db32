#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Writes the benchmark models: NAME.pb (frozen), NAME.onnx, and NAME.in.npy / NAME.out.npy.

Every graph reads `x:0` and gives `y:0`. Weights are seeded random numbers, scaled so that the
output depends on the input. mobilenet_v2 is also written as a SavedModel, in the folder NAME, with
the same weights and the signature keys `x` and `y`. Needs tensorflow-cpu, tf-keras and tf2onnx.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tf_keras import layers

Model = tuple[Callable[[tf.Tensor], tf.Tensor], tuple[int, ...]]


def mlp(batch: int, widths: list[int]) -> Model:
    hidden = [layers.Dense(width, activation="relu") for width in widths[1:-1]]
    return keras.Sequential([*hidden, layers.Dense(widths[-1], activation="softmax")]), (batch, widths[0])


def chain(length: int) -> Model:
    def run(x: tf.Tensor) -> tf.Tensor:
        y = x
        for i in range(length):
            y = (tf.add(y, x), tf.abs(y), tf.subtract(y, x), tf.negative(y))[i % 4]
        return y

    return run, (4,)


def application(build: Callable[..., keras.Model]) -> Model:
    model = build(weights=None, classifier_activation=None, input_shape=(224, 224, 3))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0  # so that one batch sets the statistics
    model(tf.random.normal((4, 224, 224, 3)), training=True)
    return model, (1, 224, 224, 3)


def gelu(x: tf.Tensor) -> tf.Tensor:
    return x * 0.5 * (1.0 + tf.math.erf(x / 2**0.5))  # tf.nn.gelu uses Erfc, which converters to ONNX lack


def encoder(depth: int, width: int, heads: int, tokens: int) -> Model:
    x = y = keras.Input((tokens, width))
    for _ in range(depth):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(heads, width // heads)(y, y))
        y = layers.LayerNormalization()(y + layers.Dense(width)(layers.Dense(4 * width, activation=gelu)(y)))
    return keras.Model(x, y), (1, tokens, width)


def lstm(width: int, steps: int) -> Model:
    stack = [layers.LSTM(width, return_sequences=True), layers.LSTM(width), layers.Dense(10)]
    return keras.Sequential(stack), (1, steps, 40)


MODELS: dict[str, Callable[[], Model]] = {
    "mlp_tiny": lambda: mlp(1, [16, 64, 64, 8]),
    "chain_1000": lambda: chain(1000),
    "mlp_batch": lambda: mlp(256, [784, 512, 512, 10]),
    "mobilenet_v2": lambda: application(keras.applications.MobileNetV2),
    "resnet50": lambda: application(keras.applications.ResNet50),
    "encoder": lambda: encoder(6, 384, 12, 128),
    "lstm": lambda: lstm(128, 100),
}
ALSO_SAVED = {"mobilenet_v2"}


def prepared(build: Callable[[], Model], batch: int | None = None) -> tuple[Any, tf.Tensor]:
    """The model with its weights, and an input."""
    keras.utils.set_random_seed(1)
    model, shape = build()
    if batch:
        shape = (batch, *(shape[1:] or shape))  # a vector is one row
    sample = tf.random.normal(shape)
    model(sample)
    for weight in getattr(model, "weights", []):
        if "bias" in weight.name:  # all zero by default, which converters would drop
            weight.assign_add(tf.random.normal(weight.shape, stddev=0.01))
    return model, sample


def traced(model: Any, sample: tf.Tensor) -> Any:
    spec = [tf.TensorSpec(sample.shape, tf.float32, name="x")]
    return tf.function(lambda x: tf.identity(model(x), name="y"), input_signature=spec)


def frozen_graph(function: Any) -> bytes:
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(), lower_control_flow=False)
    return bytes(frozen.graph.as_graph_def().SerializeToString())


def write(name: str, build: Callable[[], Model], folder: Path, batch: int | None) -> None:
    import tf2onnx  # which pack_models.py does without

    model, sample = prepared(build, batch)
    expected = model(sample)
    function = traced(model, sample)
    spec = list(function.input_signature)
    (folder / f"{name}.pb").write_bytes(frozen_graph(function))
    if name in ALSO_SAVED:
        serve = tf.function(lambda x: {"y": model(x)}, input_signature=spec)
        tf.saved_model.save(model, str(folder / name), signatures=serve)
    np.save(folder / f"{name}.in.npy", sample)
    np.save(folder / f"{name}.out.npy", expected)
    onnx, _ = tf2onnx.convert.from_function(function, spec, opset=17)
    (folder / f"{name}.onnx").write_bytes(onnx.SerializeToString())  # last, so it shows that the model is complete


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--batch", type=int, help="the first dimension of every input (default: each model's own)")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for model_name in options.names:
        write(model_name, MODELS[model_name], options.folder, options.batch)
