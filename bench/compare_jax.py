#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Exports Keras models from its JAX backend and from its TensorFlow backend, and times both in Runnel.

    pip install tensorflow-cpu keras jax
    bench/compare_jax.py build/bin/runnel FOLDER

It fails if the two give other results, or if the export from JAX takes over 1.15 times as long.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

BACKENDS = "jax", "tensorflow"
NAMES = "mobilenet", "resnet", "effnet", "unet", "encoder", "lstm", "gru", "mlp"


def models(keras: Any) -> dict[str, Callable[[], Any]]:
    layers = keras.layers

    def encoder() -> Any:
        x = tokens = keras.Input((128, 256))
        for _ in range(4):
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
            x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, activation="gelu")(x)))
        return keras.Model(tokens, x)

    def unet() -> Any:
        image = keras.Input((96, 96, 3))
        fine = layers.Conv2D(32, 3, padding="same", activation="relu")(image)
        coarse = layers.Conv2D(64, 3, padding="same", activation="relu")(layers.MaxPool2D()(fine))
        coarse = layers.AveragePooling2D(3, 1, "same")(coarse)
        ways_up = [layers.Conv2DTranspose(32, 3, 2, padding="same", activation="relu"), layers.UpSampling2D()]
        ways_up.append(layers.UpSampling2D(interpolation="bilinear"))
        joined = layers.Concatenate()([fine, *(up(coarse) for up in ways_up)])
        return keras.Model(image, layers.Conv2D(8, 1, activation="sigmoid")(joined))

    def stack(shape: tuple[int, ...], *parts: Any) -> Any:
        return keras.Sequential([keras.Input(shape), *parts])

    return {
        "mobilenet": lambda: keras.applications.MobileNetV2(weights=None),
        "resnet": lambda: keras.applications.ResNet50(weights=None),
        "effnet": lambda: keras.applications.EfficientNetB0(weights=None),
        "unet": unet,
        "encoder": encoder,
        "lstm": lambda: stack((100, 64), layers.LSTM(128, return_sequences=True), layers.LSTM(128), layers.Dense(10)),
        "gru": lambda: stack((100, 64), layers.GRU(256), layers.Dense(10)),
        "mlp": lambda: stack((256,), layers.Dense(512, "relu"), layers.Dense(512, "silu"), layers.Dense(10, "softmax")),
    }


def export(backend: str, names: list[str], folder: Path) -> None:
    """Keras takes its backend when it is imported, so this runs in a process of its own."""
    os.environ["KERAS_BACKEND"] = backend
    import keras

    def drawn(weight: Any, random: np.random.Generator) -> Any:
        if "variance" in weight.path or "gamma" in weight.path:
            return random.uniform(0.5, 1.5, weight.shape)
        return random.normal(0, 1, weight.shape) / np.sqrt(max(np.prod(weight.shape[:-1]), 10))

    for name in names:
        model, random = models(keras)[name](), np.random.default_rng(0)
        model.set_weights([drawn(weight, random).astype(weight.dtype) for weight in model.weights])
        np.save(folder / f"{name}.npy", random.normal(size=(1, *model.input_shape[1:])).astype(np.float32))
        model.export(str(folder / f"{name}.{backend}"), verbose=False)


def compare(name: str, options: argparse.Namespace) -> bool:
    def microseconds(backend: str) -> float:
        command = [
            options.runnel,
            "bench",
            options.folder / f"{name}.{backend}",
            "--feed",
            options.folder / f"{name}.npy",
        ]
        command += ["--out", options.folder / backend, "--json", "--seconds", "0.2"]
        return float(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["min_us"])

    rounds = [[microseconds(backend) for backend in BACKENDS] for _ in range(options.rounds)]
    ratio = statistics.median(jax / tensorflow for jax, tensorflow in rounds)
    result, twin = (np.load(options.folder / backend / "0.npy") for backend in BACKENDS)
    agrees = bool(np.linalg.norm(result - twin) <= 1e-4 * np.linalg.norm(twin))
    print(f"{name:10} {min(rounds)[0]:9.1f} us {ratio:5.2f}x", "" if agrees else "the results differ", flush=True)
    return agrees and ratio <= 1.15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runnel", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the exported models")
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for backend in BACKENDS:
        if missing := [name for name in options.names if not (options.folder / f"{name}.{backend}").exists()]:
            exporter = multiprocessing.get_context("spawn").Process(
                target=export, args=(backend, missing, options.folder)
            )
            exporter.start()
            exporter.join()
    passed = [compare(name, options) for name in options.names]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
