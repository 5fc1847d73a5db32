#!/usr/bin/env python3
"""Times map-and-batch in tf.data and in Runnel, in turns and on the same cores, and checks every batch.

Runnel runs each case twice: through its typed API with the function written in C++, and as the graph that TensorFlow
made. tf.data is drained inside a graph, with no Python in the loop, and gets the better of its two ways to choose the
number of calls. The exit status is 1 if Runnel is ever the slower.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def scaled(image: Any) -> Any:
    return tf.cast(image, tf.float32) * (1 / 255)


def cropped_and_flipped(image: Any) -> Any:
    return scaled(tf.reverse(image[8:-8, 8:-8], [1]))


def parsed(record: Any) -> Any:
    pixels = tf.io.parse_single_example(record, {"pixels": tf.io.FixedLenFeature([], tf.string)})["pixels"]
    return scaled(tf.io.decode_raw(pixels, tf.uint8))


@dataclass
class Case:
    name: str
    shape: tuple[int, ...]  # of all the images
    function: Callable[[Any], Any]
    batch_size: int

    def write_inputs(self, folder: Path) -> None:
        images = np.random.default_rng(0).integers(0, 256, self.shape, np.uint8)
        np.save(folder / "images.npy", images)
        if self.name != "records":
            return
        with tf.io.TFRecordWriter(str(folder / "records")) as writer:
            for image in images:
                example = tf.train.Example()
                example.features.feature["pixels"].bytes_list.value.append(image.tobytes())
                writer.write(example.SerializeToString())

    def dataset(self, folder: Path, calls: int) -> Any:
        if self.name == "records":
            source = tf.data.TFRecordDataset(str(folder / "records"))
        else:
            source = tf.data.Dataset.from_tensor_slices(np.load(folder / "images.npy"))
        return source.apply(tf.data.experimental.map_and_batch(self.function, self.batch_size, None, False, calls))


CASES = [
    Case("scale", (60_000, 28, 28), scaled, 128),
    Case("augment", (2_000, 128, 128, 3), cropped_and_flipped, 32),
    Case("records", (60_000, 784), parsed, 128),
]


def tensorflow_timer(dataset: Any) -> Callable[[], float]:
    drain = tf.function(lambda batches: batches.reduce(0, lambda count, _: count + 1))
    drain(dataset)

    def seconds() -> float:
        start = time.perf_counter()
        drain(dataset).numpy()
        return time.perf_counter() - start

    return seconds


def compare(case: Case, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    """The median number of elements a second."""
    case.write_inputs(folder)
    with tf.Graph().as_default() as graph:
        iterator = tf.compat.v1.data.make_initializable_iterator(case.dataset(folder, options.threads))
        tf.group(iterator.initializer, name="init")
        tf.identity(iterator.get_next(), "next")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    expected = np.concatenate([batch.numpy().ravel() for batch in case.dataset(folder, options.threads)])

    def runnel_seconds(way: str) -> float:
        command = [options.program, case.name, way, folder, str(options.threads), str(case.batch_size)]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        if not np.array_equal(np.load(folder / "got.npy"), expected):
            sys.exit(f"{case.name}, {way}: Runnel's batches are not TensorFlow's")
        (folder / "got.npy").unlink()  # so that the system does not write it out during the next timing
        return seconds

    timers: dict[str, Callable[[], float]] = {
        "fixed": tensorflow_timer(case.dataset(folder, options.threads)),
        "tuned": tensorflow_timer(case.dataset(folder, tf.data.AUTOTUNE)),
        "typed": partial(runnel_seconds, "typed"),
        "ops": partial(runnel_seconds, "ops"),
    }
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(options.rounds)]
    return {name: case.shape[0] / statistics.median(times[name] for times in rounds) for name in timers}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="bin/runnel_pipelines of a build with RUNNEL_BUILD_BENCHMARKS")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if not 1 <= options.threads <= len(cores):
        parser.error(f"--threads can be from 1 to {len(cores)} here")
    os.sched_setaffinity(0, cores[: options.threads])
    tf.config.threading.set_inter_op_parallelism_threads(options.threads)
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)

    print(f"TensorFlow {tf.__version__}, {options.threads} threads. Elements a second, and times tf.data's.\n")
    print("| Case | tf.data | Typed API | Dataset ops |\n|---|--:|--:|--:|")
    ratios = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            rates = compare(case, Path(folder), options)
        peer = max(rates["fixed"], rates["tuned"])
        ratios += [rates["typed"] / peer, rates["ops"] / peer]
        cells = [f"{rates[way]:,.0f} ({rates[way] / peer:.1f})" for way in ("typed", "ops")]
        print(f"| `{case.name}` | {peer:,.0f} | {' | '.join(cells)} |", flush=True)
    return 0 if min(ratios) >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
