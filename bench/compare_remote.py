#!/usr/bin/env python3
"""Times `runnel serve` and TensorFlow's server on loopback, in turns with the same clients, and checks every result.

Each server is a process of its own. The exit status is 1 if a tiny step takes Runnel's server more than half of
TensorFlow's time, or a large tensor takes it longer.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

v1 = tf.compat.v1
LARGE = 16 << 20  # floats in 64 MB
TENSORFLOWS_SERVER = """
import tensorflow as tf
server = tf.distribute.Server({"localhost": ["127.0.0.1:0"]})
print(server.target, flush=True)
server.join()
"""


@dataclass
class Case:
    name: str
    size: int  # of x
    function: Callable[[Any], Any]
    runs: int  # in a round
    least_ratio: float  # of TensorFlow's time over Runnel's

    def write(self, folder: Path) -> None:
        x = np.random.default_rng(0).random(self.size, np.float32)
        np.save(folder / "x.npy", x)
        np.save(folder / "y.npy", self.function(tf.constant(x)))
        with tf.Graph().as_default() as graph:
            tf.identity(self.function(v1.placeholder(tf.float32, [None], name="x")), name="y")
        (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())


CASES = [
    Case("A tiny step", 4, lambda x: x + 1, 2000, 2),
    Case("64 MB fed", LARGE, lambda x: x[-4:], 7, 1),
    Case("64 MB fetched", 1, lambda x: tf.fill([LARGE], x[0]), 7, 1),
    Case("64 MB both ways", LARGE, lambda x: x, 7, 1),
]


@contextlib.contextmanager
def serving(*command: str | Path) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def time_tensorflows_client(target: str, folder: Path, runs: int, as_callable: bool = False) -> float:
    """A callable, unlike `run`, does next to nothing in Python."""
    x, expected = np.load(folder / "x.npy"), np.load(folder / "y.npy")
    times = []
    with tf.Graph().as_default() as graph, v1.Session(target) as session:
        tf.import_graph_def(v1.GraphDef.FromString((folder / "graph.pb").read_bytes()), name="")
        feeds, fetch = {graph.get_tensor_by_name("x:0"): x}, graph.get_tensor_by_name("y:0")
        call = session._make_callable_from_options(CallableOptions(feed=["x:0"], fetch=["y:0"]))
        for _ in range(runs):
            start = time.perf_counter()
            y = call(x)[0] if as_callable else session.run(fetch, feeds)
            times.append(time.perf_counter() - start)
            if not np.array_equal(y, expected):
                raise AssertionError(f"{target} gave a wrong result")
    return statistics.median(times)


def time_runnels_client(programs: Path, target: str, folder: Path, runs: int) -> float:
    files = [folder / name for name in ("graph.pb", "x.npy", "y.npy")]
    return float(subprocess.check_output([programs / "runnel_remote_timer", target, *files, str(runs)]))


def shown(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs" if seconds < 2e-3 else f"{seconds * 1e3:.0f} ms"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="the folder with runnel and runnel_remote_timer")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the median of so many medians")
    arguments = parser.parse_args()
    clients: dict[str, Callable[[str, Path, int], float]] = {
        "TensorFlow's `run`": time_tensorflows_client,
        "TensorFlow's callable": partial(time_tensorflows_client, as_callable=True),
        "`RemoteSession`": partial(time_runnels_client, arguments.programs),
    }
    falls_short = False
    with (
        serving(sys.executable, "-c", TENSORFLOWS_SERVER) as theirs,
        serving(arguments.programs / "runnel", "serve", "--listen", "127.0.0.1:0") as ours,
        tempfile.TemporaryDirectory() as scratch,
    ):
        print(f"| Case | Client | TensorFlow {tf.__version__} | `runnel serve` | Ratio |\n|---|---|--:|--:|--:|")
        for case in CASES:
            case.write(Path(scratch))
            for client, timer in clients.items():
                rounds = [
                    [timer(target, Path(scratch), case.runs) for target in (theirs, ours)]
                    for _ in range(arguments.rounds)
                ]
                their_time, our_time = np.median(rounds, axis=0)
                ratio = their_time / our_time
                falls_short |= ratio < case.least_ratio
                print(f"| {case.name} | {client} | {shown(their_time)} | {shown(our_time)} | {ratio:.2f} |", flush=True)
    return 1 if falls_short else 0


if __name__ == "__main__":
    sys.exit(main())
