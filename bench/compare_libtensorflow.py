#!/usr/bin/env python3
"""Times one C program on Runnel's libtensorflow and on that of the installed TensorFlow, in interleaved rounds.

    bench/compare_libtensorflow.py build build-compare/models/resnet50.pb

The build has the benchmarks. The further models are those that bench/compare has made, with their inputs beside them.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def measure(command: list[str], libraries: str) -> list[float]:
    """The microseconds of a call, a sum of its result, the peak memory, and the milliseconds of the whole process."""
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"LD_LIBRARY_PATH": libraries}, capture_output=True, check=True)
    return [*map(float, done.stdout.split()), (time.perf_counter() - start) * 1e3]


def through_session(build: Path, model: Path, sample: Path, threads: int, seconds: float) -> float:
    command = [f"{build}/bin/runnel", "bench", str(model), "--feed", str(sample), "--json", f"--threads={threads}"]
    return float(json.loads(subprocess.check_output([*command, f"--seconds={seconds}"]))["min_us"])


def compare(
    options: argparse.Namespace, libraries: list[str], model: Path | None, sample: Path | None, threads: int
) -> str:
    job = [str(model), "x", "Identity", *map(str, np.load(sample).shape)] if sample else ["eager"]
    timer = [str(options.build / "bin/runnel_libtensorflow_timer"), str(threads)]
    rounds, starts, direct = [], [], []
    for _ in range(options.rounds):
        rounds.append([measure([*timer, str(options.seconds), *job], each) for each in libraries])
        starts.append([measure([*timer, "0", *job], each) for each in libraries])
        if model and sample:
            direct.append(through_session(options.build, model, sample, threads, options.seconds))
    (theirs, ours), (their_start, our_start) = np.median(rounds, axis=0), np.median(starts, axis=0)
    if not math.isclose(ours[1], theirs[1], rel_tol=1e-3):
        raise SystemExit(f"The results of {job[0]} differ: {ours[1]} against {theirs[1]}")
    ratio = statistics.median(each[0][0] / each[1][0] for each in rounds)
    times = f"{theirs[0]:,.2f} | {ours[0]:,.2f} | {ratio:.2f} | " + (
        f"{statistics.median(direct):,.2f}" if direct else ""
    )
    start = f"{their_start[3]:,.0f}, {our_start[3]:,.0f} | {their_start[2]:,.0f}, {our_start[2]:,.0f}"
    return f"| {Path(job[0]).stem} | {threads} | {times} | {start} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3)
    options = parser.parse_args()
    package = importlib.util.find_spec("tensorflow")
    assert package is not None and package.origin is not None
    wheel = Path(package.origin).parent
    first = ROOT / "examples/first"
    jobs: list[tuple[Path | None, Path | None]] = [(None, None), (first / "model", first / "x.npy")]
    jobs += [(model, model.with_suffix(".in.npy")) for model in options.models]

    print(
        "| Case | Threads | TensorFlow, µs | Runnel, µs | Ratio | `runnel bench`, µs | First result, ms | Memory, MB |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "libtensorflow.so.2").symlink_to(wheel / "libtensorflow_cc.so.2")
        libraries = [f"{folder}:{wheel}", str(options.build / "libtensorflow/lib")]
        for model, sample in jobs:
            for threads in options.threads:
                print(compare(options, libraries, model, sample, threads), flush=True)


if __name__ == "__main__":
    main()
