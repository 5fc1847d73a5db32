#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Writes the benchmark models: NAME.pb (frozen), NAME.onnx, NAME.tflite, and NAME.in.npy / NAME.out.npy.

Every graph reads `x:0` and gives `y:0`, and the weights are seeded. Where a converter refuses a model, its reason is in
NAME.onnx.error or NAME.tflite.error. mobilenet_v2 is also written as a SavedModel, in the folder NAME, with the same
weights and the signature keys `x` and `y`. `--formats` also has quantised ones. Needs tensorflow-cpu, tf-keras and, for
ONNX, tf2onnx and onnxruntime.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from networks import MODELS, Network, gelu
from quantized_models import quantized_onnx, quantized_tflite
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

ALSO_SAVED = {"mobilenet_v2"}


def prepared(build: Callable[[], Network], batch: int | None = None) -> tuple[Any, tf.Tensor]:
    """The model with its weights, and an input."""
    keras.utils.set_random_seed(1)
    network = build()
    sample = network.sample(batch)
    if not getattr(network.model, "built", True):
        network.model(sample)
    for weight in getattr(network.model, "weights", []):
        if "bias" in weight.name:  # all zero by default, which converters would drop
            weight.assign_add(tf.random.normal(weight.shape, stddev=0.01))
    return network.model, sample


def traced(model: Any, sample: tf.Tensor) -> Any:
    spec = [tf.TensorSpec(sample.shape, tf.float32, name="x")]
    return tf.function(lambda x: tf.identity(model(x), name="y"), input_signature=spec, autograph=False)


def frozen_graph(function: Any) -> bytes:
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(), lower_control_flow=False)
    return bytes(frozen.graph.as_graph_def().SerializeToString())


def make_convertible(model: Any) -> None:
    """Has the model compute the same in a way that the converters know, as whoever deploys it with them would.

    Keras writes GELU with Erfc, and a grouped convolution as a call of a function that is marked for XLA.
    """
    for layer in getattr(model, "layers", []):
        if getattr(layer, "activation", None) is keras.activations.gelu:
            layer.activation = gelu
        if getattr(layer, "groups", 1) > 1:
            layer._jit_compiled_convolution_op = layer.convolution_op


def to_onnx(function: Any) -> bytes:
    import tf2onnx  # which pack_models.py does without

    if any(captured.dtype != tf.resource for captured in function.get_concrete_function().captured_inputs):
        graph = tf.compat.v1.GraphDef.FromString(frozen_graph(function))  # from_function would make inputs of those
        onnx, _ = tf2onnx.convert.from_graph_def(graph, input_names=["x:0"], output_names=["y:0"], opset=17)
    else:
        onnx, _ = tf2onnx.convert.from_function(function, list(function.input_signature), opset=17)
    return bytes(onnx.SerializeToString())


def to_tflite(function: Any) -> bytes:
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()]).convert())


# Each takes the traced model, an input, and the float32 ONNX file, which is written first.
CONVERTERS: dict[str, Callable[[Any, tf.Tensor, Path], bytes]] = {
    "onnx": lambda function, _sample, _onnx: to_onnx(function),
    "tflite": lambda function, _sample, _onnx: to_tflite(function),
    "int8.onnx": lambda _function, sample, onnx: quantized_onnx(onnx, sample),
    "int8.tflite": lambda function, sample, _onnx: quantized_tflite(function, sample),
    "dynamic.onnx": lambda _function, _sample, onnx: quantized_onnx(onnx, None),
    "dynamic.tflite": lambda function, _sample, _onnx: quantized_tflite(function, None),
}


def refusal(error: Exception) -> str:
    lacking = re.search(r"^TF Select ops: (.*)$", str(error), re.MULTILINE)
    return f"it has no {lacking[1]}" if lacking else str(error).strip().partition("\n")[0][:200]


def write_graph(name: str, model: Any, sample: tf.Tensor, folder: Path) -> None:
    function = traced(model, sample)
    np.save(folder / f"{name}.in.npy", sample)
    np.save(folder / f"{name}.out.npy", model(sample))
    if name in ALSO_SAVED:
        serve = tf.function(lambda x: {"y": model(x)}, input_signature=function.input_signature)
        tf.saved_model.save(model, str(folder / name), signatures=serve)
    (folder / f"{name}.pb").write_bytes(frozen_graph(function))  # last, so it shows that the others are complete


def write(name: str, folder: Path, batch: int | None, formats: list[str]) -> None:
    keras.backend.clear_session()
    model, sample = prepared(MODELS[name], batch)
    if "pb" in formats:
        write_graph(name, model, sample, folder)
    make_convertible(model)
    function = traced(model, sample)
    for suffix in [suffix for suffix in CONVERTERS if suffix in formats]:
        path, reason = folder / f"{name}.{suffix}", folder / f"{name}.{suffix}.error"
        path.unlink(missing_ok=True)
        reason.unlink(missing_ok=True)
        try:
            path.write_bytes(CONVERTERS[suffix](function, sample, folder / f"{name}.onnx"))
        except (ImportError, OSError):
            raise
        except Exception as error:  # the converters have no error type in common
            reason.write_text(refusal(error))
            print(f"There is no {path.name}: {refusal(error)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--batch", type=int, help="the first dimension of every input (default: each model's own)")
    parser.add_argument("--formats", nargs="+", choices=["pb", *CONVERTERS], default=["pb", "onnx", "tflite"])
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in MODELS]:
        parser.error(f"there is no model {unknown[0]}; the models are {', '.join(MODELS)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for model_name in options.names:
        write(model_name, options.folder, options.batch, options.formats)
