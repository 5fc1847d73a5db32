#!/usr/bin/env python3
"""Runs the three programs of "From Keras and back" in docs/training.md, and compares the result with `fit`.

    test/docs/fine_tuning.py build-test

The argument is a build folder with the library. The compiler is that of CXX, or c++.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def manual_blocks():
    section = (ROOT / "docs/training.md").read_text().split("## From Keras and back")[1]
    return re.findall(r"^```\w+\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def write_inputs():
    """A model with dropout, batch statistics, both kinds of penalty, and a frozen layer."""
    keras.utils.set_random_seed(1)
    layers = [
        keras.Input((28, 28, 1)),
        keras.layers.Conv2D(4, 3, 2, activation="relu", trainable=False),
        keras.layers.Conv2D(4, 3, 2, kernel_regularizer=keras.regularizers.L2(0.1)),
        keras.layers.BatchNormalization(),
        keras.layers.Flatten(),
        keras.layers.Dropout(0.25, seed=2),
        keras.layers.Dense(10, activity_regularizer=keras.regularizers.L1(0.01)),
    ]
    keras.Sequential(layers).save("model.keras")
    rng = np.random.default_rng(3)
    np.save("images.npy", rng.uniform(0, 1, (80, 28, 28, 1)).astype(np.float32))
    np.save("labels.npy", rng.integers(0, 10, 80))


def trained_by_keras():
    model = keras.saving.load_model("model.keras")
    model.compile(keras.optimizers.SGD(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(np.load("images.npy"), np.load("labels.npy"), batch_size=32, epochs=2, shuffle=False, verbose=0)
    return model


def main():
    library = Path(sys.argv[1]).resolve() / "librunnel.a"
    export, train, take_back = manual_blocks()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        for name, text in {"export.py": export, "train.cpp": train, "take_back.py": take_back}.items():
            Path(name).write_text(text)
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-I", ROOT / "include"]
        subprocess.run([*compiler, "train.cpp", library, "-ljpeg", "-lpng", "-lgif", "-lz", "-o", "train"], check=True)
        for command in [[sys.executable, "export.py"], ["./train"], [sys.executable, "take_back.py"]]:
            subprocess.run(command, check=True)
        tuned = keras.saving.load_model("tuned.keras")
        for got, wanted in zip(tuned.weights, trained_by_keras().weights, strict=True):
            np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-4, atol=1e-6, err_msg=got.path)
    print(f"Keras {keras.__version__} trains to the same weights")


if __name__ == "__main__":
    main()
