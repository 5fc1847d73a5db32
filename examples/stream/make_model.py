#!/usr/bin/env python3
"""Writes a stateful Keras LSTM as a SavedModel, a signal, and what TensorFlow makes of it. Needs tensorflow-cpu."""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

HERE = Path(__file__).parent
BLOCK = 64


def main() -> None:
    keras.utils.set_random_seed(1)
    layers = [keras.layers.LSTM(12, stateful=True, return_sequences=True), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input(batch_shape=(1, None, 1)), *layers])

    shutil.rmtree(HERE / "model", ignore_errors=True)
    archive = keras.export.ExportArchive()
    archive.track(model)
    samples = tf.TensorSpec((1, None, 1), tf.float32, name="samples")
    archive.add_endpoint("serve", lambda samples: {"filtered": model(samples)}, input_signature=[samples])
    archive.write_out(str(HERE / "model"), verbose=False)
    (HERE / "model/fingerprint.pb").unlink()

    time = np.arange(1000, dtype=np.float32)
    signal = np.sin(time**2 / 4000).astype(np.float32)
    serve = tf.saved_model.load(str(HERE / "model")).signatures["serving_default"]
    blocks = np.split(signal.reshape(1, -1, 1), range(BLOCK, len(signal), BLOCK), axis=1)
    filtered = [serve(samples=tf.constant(block))["filtered"] for block in blocks]
    np.save(HERE / "signal.npy", signal)
    np.save(HERE / "expected.npy", np.concatenate(filtered, axis=1).ravel())


if __name__ == "__main__":
    main()
