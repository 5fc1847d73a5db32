#!/usr/bin/env python3
"""Times every op that computes on tensors against TensorFlow, on one thread, and checks its outputs.

It prints the fastest run of each in microseconds, and TensorFlow's time over Runnel's. It fails if Runnel takes over
twice as long, if an output is wrong, or if an op has neither a case nor a reason for none. Needs tensorflow-cpu.
"""

from __future__ import annotations

import argparse
import functools
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sweep_data
import sweep_numbers
import tensorflow as tf
from compare_cases import Array, RunError
from sweep_case import Builder, Built, Case, scalar
from sweep_coverage import NO_REASON, ops_without_a_case
from tensorflow.core.protobuf import config_pb2

LEAST_RATIO = 0.5
ATTEMPTS = 4  # for a case that seems too slow, since a busy machine can only add to a time
MIN_RUNS = 3


def fastest_microseconds(run: Callable[[], Any], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times) * 1e6


class TensorFlow:
    """Is timed with constants for feeds, no optimiser and no fetch, so that Python converts nothing."""

    def __init__(self, built: Built) -> None:
        self.fetches = built.fetches
        with tf.Graph().as_default() as graph:
            constants = {f"{name}:0": tf.constant(value) for name, value in built.feeds.items()}
            tf.import_graph_def(built.graph, constants, name="")
            op = graph.get_operation_by_name("op")
            with tf.control_dependencies([op]):  # a kernel may skip an output that nothing reads
                tf.identity_n([0] if built.changes_state else op.outputs, "reader")
        config = config_pb2.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)
        config.graph_options.optimizer_options.opt_level = config_pb2.OptimizerOptions.L0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self.session = tf.compat.v1.Session(graph=graph, config=config)
        self.session.run("init")

    def outputs(self) -> list[Array]:
        return [np.asarray(output) for output in self.session.run(self.fetches)]

    def microseconds(self, seconds: float) -> float:
        run = self.session._make_callable_from_options(config_pb2.CallableOptions(target=["reader"]))
        return fastest_microseconds(run, seconds)


@functools.cache
def overhead() -> float:
    """The microseconds of a run of TensorFlow's that has next to nothing to do."""
    return TensorFlow(Builder(Case("Identity", "float32", "", (scalar(0),), {})).build()).microseconds(0.2)


class Runnel:
    """Is timed on a prepared call, which includes any copy of the outputs to the caller."""

    def __init__(self, built: Built, program: str, folder: Path) -> None:
        self.built, self.program, self.folder = built, program, folder
        (folder / "graph.pb").write_bytes(built.graph.SerializeToString())
        self.flags = [str(folder / "graph.pb"), "--init=init"]
        for name, value in built.feeds.items():
            np.save(folder / f"{name}.npy", np.array(value, order="C"))
            self.flags.append(f"--feed={name}={folder}/{name}.npy")
        self.fetches = [f"--fetch={name}" for name in built.fetches]

    def call(self, command: str, *flags: str) -> str:
        done = subprocess.run([self.program, command, *self.flags, *flags], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RunError(done.stderr.strip() or f"exit status {done.returncode}")
        return done.stdout

    def outputs(self) -> list[Array]:
        self.call("run", *self.fetches, f"--out={self.folder}")
        return [np.load(self.folder / f"{i}.npy") for i in range(len(self.fetches))]

    def microseconds(self, seconds: float) -> float:
        wanted = ["--target=op"] if self.built.changes_state else self.fetches
        report = self.call("bench", *wanted, "--json", f"--seconds={seconds}", f"--repeat={MIN_RUNS}")
        return float(json.loads(report)["min_us"])


def check(got: Array, want: Array) -> None:
    if got.shape != want.shape:
        raise RunError(f"an output has the shape {got.shape}, not {want.shape}")
    if got.dtype.kind not in "fc":
        if not np.array_equal(got, want.astype("S") if got.dtype.kind == "S" else want):
            raise RunError("an output is wrong")
        return
    tolerance = 2e-2 if want.itemsize == 2 else 1e-9 if want.dtype in (np.float64, np.complex128) else 1e-4
    ours, theirs = got.astype("complex128"), want.astype("complex128")
    error, norm = np.linalg.norm(ours - theirs), np.linalg.norm(theirs)
    if not error <= tolerance * norm:
        raise RunError(f"an output is off by {error:.2g}, and its norm is {norm:.2g}")


def time_case(case: Case, program: str, seconds: float) -> tuple[float, float]:
    """TensorFlow's microseconds, and Runnel's."""
    built = Builder(case).build()
    tensorflow = TensorFlow(built)
    with tensorflow.session, tempfile.TemporaryDirectory() as folder:
        runnel = Runnel(built, program, Path(folder))
        for got, want in zip(runnel.outputs(), tensorflow.outputs(), strict=True):
            check(got, want)
        theirs = ours = math.inf
        for _ in range(ATTEMPTS):
            theirs = min(theirs, tensorflow.microseconds(seconds) - overhead())
            ours = min(ours, runnel.microseconds(seconds))
            if theirs / ours >= LEAST_RATIO:
                break
    return theirs, ours


def sweep(cases: list[Case], program: str, seconds: float) -> bool:
    """Whether all were right, and fast enough."""
    slow = failed = 0
    print(f"{'':64}{'TensorFlow':>10}{'Runnel':>10}{'Ratio':>8}")
    for case in cases:
        try:
            theirs, ours = time_case(case, program, seconds)
        except (RunError, tf.errors.OpError) as error:
            failed += 1
            print(f"{case.name:64}FAILED: {str(error).strip().splitlines()[0]}", flush=True)
            continue
        too_slow = theirs / ours < LEAST_RATIO
        slow += too_slow
        print(f"{case.name:64}{theirs:10.1f}{ours:10.1f}{theirs / ours:8.2f}{'  SLOW' * too_slow}", flush=True)
    ops = len({case.op for case in cases})
    print(
        f"\nOf {len(cases)} cases of {ops} ops, {slow} took over twice as long as in TensorFlow, and {failed} failed."
    )
    return not slow and not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runnel", help="the program to time")
    parser.add_argument("pattern", nargs="?", default="", help="take only the cases with this regex in their name")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each side of a case (default: 0.02)")
    options = parser.parse_args()
    if not shutil.which(options.runnel):
        parser.error(f"there is no program '{options.runnel}'")
    try:
        pattern = re.compile(options.pattern)
    except re.error as error:
        parser.error(f"the pattern is no regex: {error}")

    # A process has one pool, and it is the eager ops that make the samples of images which create it.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    every = [case for family in sweep_numbers.FAMILIES + sweep_data.FAMILIES for case in family()]
    chosen = [case for case in every if pattern.search(case.name)]
    if not chosen:
        parser.error(f"no case has '{options.pattern}' in its name, which is like '{every[0].name}'")
    passed = sweep(chosen, options.runnel, options.seconds)
    left = {} if options.pattern else ops_without_a_case(options.runnel, {case.op for case in every})
    for reason, ops in left.items():
        print(f"\nNot timed ({len(ops)}). {reason}: {', '.join(ops)}.")
    return 0 if passed and NO_REASON not in left else 1


if __name__ == "__main__":
    sys.exit(main())
