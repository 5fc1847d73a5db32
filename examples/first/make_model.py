"""Writes, beside this file, the `model` and `x.npy` that main.cpp reads, and TensorFlow's result as `expected.npy`."""

from pathlib import Path

import numpy as np
import tensorflow as tf


def main() -> None:
    folder = Path(__file__).parent
    # Small whole numbers add up exactly in any order, so the result can be compared byte for byte.
    random = np.random.default_rng(0)
    x, weights, bias = (random.integers(-4, 5, shape).astype(np.float32) for shape in [(8, 32), (32, 16), (16,)])

    layer = tf.function(lambda x: tf.nn.relu(tf.nn.bias_add(tf.matmul(x, weights), bias), name="y"))
    concrete = layer.get_concrete_function(tf.TensorSpec((None, 32), tf.float32, name="x"))

    (folder / "model").write_bytes(concrete.graph.as_graph_def().SerializeToString())
    np.save(folder / "x.npy", x)
    np.save(folder / "expected.npy", concrete(tf.constant(x)).numpy())


if __name__ == "__main__":
    main()
