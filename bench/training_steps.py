"""The training steps that compare_training.py times. As a program, it times one in TensorFlow for each line it reads.

usage: training_steps.py MODEL WAY THREADS STEPS FOLDER

It first writes the step's graph and its batch to FOLDER, for Runnel.
"""

from __future__ import annotations

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

v1 = tf.compat.v1

# The shape of a batch, then of each layer's weights.
MODELS: dict[str, list[tuple[int, ...]]] = {
    "small_mlp": [(32, 784), (784, 128), (128, 10)],
    "mlp": [(128, 784), (784, 512), (512, 256), (256, 10)],
    "cnn": [(64, 28, 28, 1), (3, 3, 1, 32), (3, 3, 32, 64), (7 * 7 * 64, 128), (128, 10)],
}
# Low enough that the batch is still being learnt at the last step, so that the losses can be compared.
LEARNING_RATE = 1e-4

Step = Callable[[], Any]
Reset = Callable[[], Any]


class Network:
    def __init__(self, model: str) -> None:
        random = np.random.default_rng(0)
        batch, *layers = MODELS[model]
        self.images = random.random(batch, np.float32)
        self.labels = random.integers(10, size=batch[:1]).astype(np.int32)
        self.variables = []
        for shape in layers:
            weights = random.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[:-1]))
            self.variables += [tf.Variable(weights), tf.Variable(np.zeros(shape[-1], np.float32))]
        self.optimizer = v1.train.AdamOptimizer(LEARNING_RATE)

    def logits(self, x: Any) -> Any:
        for weights, bias in zip(self.variables[:-2:2], self.variables[1:-2:2], strict=True):
            if weights.shape.rank == 4:
                x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, weights, 1, "SAME"), bias))
                x = tf.nn.max_pool2d(x, 2, 2, "VALID")
            else:
                x = tf.nn.relu(tf.nn.bias_add(tf.reshape(x, [-1, weights.shape[0]]) @ weights, bias))
        return tf.nn.bias_add(x @ self.variables[-2], self.variables[-1])

    def train(self, images: Any, labels: Any) -> Any:
        """Returns the loss, once the variables have been updated."""
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, self.logits(images)))
        update = self.optimizer.apply_gradients(zip(tf.gradients(loss, self.variables), self.variables, strict=True))
        with tf.control_dependencies([update]):
            return tf.identity(loss, "loss")


def as_graph(model: str) -> tuple[Any, Network]:
    with tf.Graph().as_default() as graph:
        network = Network(model)
        network.train(
            v1.placeholder(tf.float32, network.images.shape, "images"),
            v1.placeholder(tf.int32, network.labels.shape, "labels"),
        )
        v1.global_variables_initializer()
    return graph, network


def in_session(graph: Any, network: Network, threads: int, nodes_at_once: int) -> tuple[Reset, Step]:
    config = v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=nodes_at_once)
    session = v1.Session(graph=graph, config=config)
    options = CallableOptions(feed=["images:0", "labels:0"], fetch=["loss:0"])
    call = session._make_callable_from_options(options)  # which, unlike `run`, does next to nothing in Python
    return lambda: session.run("init"), lambda: call(network.images, network.labels)[0]


def compiled_by_xla(model: str) -> tuple[Reset, Step]:
    network = Network(model)
    batch = tf.constant(network.images), tf.constant(network.labels)
    train = tf.function(network.train, jit_compile=True).get_concrete_function(*batch)
    start = [
        (handle, tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32).numpy())
        for handle in train.captured_inputs
    ]

    def reset() -> None:
        for handle, value in start:
            tf.raw_ops.AssignVariableOp(resource=handle, value=value.copy())

    return reset, lambda: train(*batch).numpy()


def main(model: str, way: str, threads: int, steps: int, folder: Path) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    graph, network = as_graph(model)
    (folder / "step.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.save(folder / "images.npy", network.images)
    np.save(folder / "labels.npy", network.labels)
    if way == "XLA":
        reset, step = compiled_by_xla(model)
    else:
        reset, step = in_session(graph, network, threads, {"inline": -1, "pooled": threads}[way])
    for _ in sys.stdin:
        reset()
        loss = step()
        times = []
        for _ in range(steps):
            start = time.perf_counter()
            loss = step()
            times.append((time.perf_counter() - start) * 1e6)
        print(json.dumps({"median_us": statistics.median(times), "loss": float(loss)}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5]))
