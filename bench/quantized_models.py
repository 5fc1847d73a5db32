# mypy: disable-error-code="import-not-found,import-untyped"
"""Quantises a benchmark model with each peer's own tools. The ends stay float32, so that all take the same input."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def calibration(sample: Any) -> list[Any]:
    """The input that is timed, and the same numbers in another order."""
    values = np.asarray(sample)
    return [values, np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape)]


def quantized_tflite(function: Any, sample: Any | None) -> bytes:
    """With a sample, all of it is int8. Without, only the weights are, which is dynamic-range quantisation."""
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if sample is not None:
        converter.representative_dataset = lambda: ([values] for values in calibration(sample))
    return bytes(converter.convert())


def quantized_onnx(model: Path, sample: Any | None) -> bytes:
    """The same choice, in the forms that ONNX Runtime advises for a processor with VNNI."""
    import onnx
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as folder:
        prepared, result = Path(folder, "prepared.onnx"), Path(folder, "quantized.onnx")
        quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
        if sample is None:
            quantization.quantize_dynamic(prepared, result, per_channel=True)
            return result.read_bytes()

        name = onnx.load(prepared).graph.input[0].name
        feeds = ({name: values} for values in calibration(sample))
        reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda _: next(feeds, None)})()
        quantization.quantize_static(
            prepared, result, reader, per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
        return result.read_bytes()
