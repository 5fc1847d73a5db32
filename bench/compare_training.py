"""Times a training step in Runnel and in TensorFlow, in interleaved rounds, and checks that both reach the same loss.

Run it with a Python that has TensorFlow. It fails if a ratio is below the target.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from compare import describe_cpu

STEPS = {"small_mlp": 500, "mlp": 150, "cnn": 30}  # in a round
TARGET = 1.5
LOSS_TOLERANCE = 0.01  # relative; rounding differences grow from step to step
# How TensorFlow runs the step, and whether with oneDNN. The fastest counts.
VARIANTS = [(way, onednn) for way in ("inline", "pooled") for onednn in (True, False)] + [("XLA", True)]

# Trains from the initial weights, and gives the median microseconds of a step and the last loss.
Timer = Callable[[], tuple[float, float]]


@contextlib.contextmanager
def tensorflow_timer(model: str, threads: int, way: str, onednn: bool, folder: Path) -> Iterator[Timer]:
    """It is stopped between its turns, since idle threads can spin."""
    script = Path(__file__).with_name("training_steps.py")
    command = [sys.executable, str(script), model, way, str(threads), str(STEPS[model]), str(folder)]
    settings = {"TF_ENABLE_ONEDNN_OPTS": str(int(onednn)), "OMP_NUM_THREADS": str(threads)}
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=os.environ | settings) as process,
    ):

        def measure() -> tuple[float, float]:
            assert process.stdin and process.stdout
            process.send_signal(signal.SIGCONT)
            process.stdin.write(b"\n")
            if not (answer := process.stdout.readline()):
                log.seek(0)
                sys.exit(f"TensorFlow failed:\n{log.read()}")
            process.send_signal(signal.SIGSTOP)
            report = json.loads(answer)
            return report["median_us"], report["loss"]

        try:
            measure()  # which warms it up, and leaves the graph in the folder
            yield measure
        finally:
            process.kill()


def runnel_timer(program: str, model: str, threads: int, folder: Path) -> Timer:
    command = [program, "bench", str(folder / "step.pb"), "--init=init", "--fetch=loss", f"--threads={threads}"]
    command += [f"--feed={name}={folder}/{name}.npy" for name in ("images", "labels")]
    command += ["--seconds=0", f"--repeat={STEPS[model]}", "--json", f"--out={folder}"]

    def measure() -> tuple[float, float]:
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        return report["median_us"], float(np.load(folder / "0.npy"))

    return measure


def time_rounds(timers: dict[str, Timer], rounds: int) -> dict[str, list[float]]:
    """The order is reversed after each round, so that a machine whose speed drifts treats all alike."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for number in range(rounds):
        losses = {}
        for name in reversed(timers) if number % 2 else timers:
            microseconds, losses[name] = timers[name]()
            times[name].append(microseconds)
        if not all(math.isclose(loss, losses["Runnel"], rel_tol=LOSS_TOLERANCE) for loss in losses.values()):
            sys.exit(f"The losses differ: {losses}")
    return times


def compare(program: str, model: str, threads: int, rounds: int) -> float:
    """Prints a row of the table, and returns its ratio."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        timers = {"Runnel": runnel_timer(program, model, threads, Path(name))}
        for way, onednn in VARIANTS:
            title = way if way == "XLA" else f"{way}, oneDNN {'on' if onednn else 'off'}"
            timers[title] = stack.enter_context(tensorflow_timer(model, threads, way, onednn, Path(name)))
        times = time_rounds(timers, rounds)
    medians = {title: round(statistics.median(figures)) for title, figures in times.items()}
    print(f"{model} on {threads}: {medians}", file=sys.stderr)
    best = min(set(times) - {"Runnel"}, key=lambda title: medians[title])
    ratios = [theirs / ours for theirs, ours in zip(times[best], times["Runnel"], strict=True)]
    ratio = statistics.median(ratios)
    spread = f"**{ratio:.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| `{model}` | {threads} | {medians[best]:,} ({best}) | {medians['Runnel']:,} | {spread} |", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runnel", help="the program")
    parser.add_argument("--models", nargs="+", choices=list(STEPS), default=list(STEPS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))
    if options.rounds < 1 or not all(1 <= threads <= len(cpus) for threads in options.threads):
        parser.error(f"there must be at least one round, and from 1 to {len(cpus)} threads")

    print(f"{describe_cpu()}. Microseconds a step:\n")
    print("| Model | Threads | TensorFlow | Runnel | Ratio |\n|---|--:|--:|--:|--:|", flush=True)
    ratios = []
    for model in options.models:
        for threads in options.threads:
            os.sched_setaffinity(0, cpus[-threads:])  # TensorFlow's two pools would otherwise use more
            ratios.append(compare(options.runnel, model, threads, options.rounds))
    return 0 if min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
