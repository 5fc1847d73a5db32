#!/usr/bin/env python3
"""Times Runnel and TensorFlow side by side on one thread, checks their outputs, and prints a Markdown table.

Run it with the Python that has tensorflow-cpu, after make_models.py. TensorFlow's figure is the better of oneDNN on
and off. Rounds are interleaved, so that a noisy machine treats all alike.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
MAX_RELATIVE_ERROR = 1e-3

Report = dict[str, float]


def build_peer(build: Path) -> Path:
    """Links tensorflow_peer.cpp with the library in TensorFlow's Python package."""
    package = Path(str(importlib.metadata.distribution("tensorflow-cpu").locate_file("tensorflow")))
    peer = build / "bin/tensorflow_peer"
    source = ROOT / "bench/tensorflow_peer.cpp"
    if not peer.exists() or peer.stat().st_mtime < source.stat().st_mtime:
        includes = [f"-I{ROOT / 'include'}", f"-I{package / 'include'}"]
        libraries = [build / "librunnel.a", package / "libtensorflow_cc.so.2", package / "libtensorflow_framework.so.2"]
        linking = [f"-Wl,-rpath,{package}", "-Wl,--allow-shlib-undefined"]
        subprocess.run(["c++", "-std=c++20", "-O2", source, *includes, *libraries, *linking, "-o", peer], check=True)
    return peer


def measure(command: list[str | Path], settings: dict[str, str], output: Path, expected: Path) -> Report:
    output.unlink(missing_ok=True)
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed on {expected.name}: {done.stderr}")
    want = np.load(expected)
    error = np.linalg.norm(np.load(output) - want) / np.linalg.norm(want)
    if not error < MAX_RELATIVE_ERROR:
        sys.exit(f"{command[0]} is off by {error:.2g} from {expected.name}")
    report: Report = json.loads(done.stdout)
    return report


def compare(name: str, folder: Path, build: Path, rounds: int) -> tuple[Report, Report]:
    """The medians over the rounds, of Runnel and of TensorFlow."""
    model, feed, expected = (folder / f"{name}.{suffix}" for suffix in ("pb", "in.npy", "out.npy"))
    peer = build_peer(build)
    reports: dict[str, list[Report]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "0.npy"
        flags = ["--feed", f"x={feed}", "--fetch", "y", "--json", "--out", scratch]
        for _ in range(rounds):
            reports["runnel"].append(measure([build / "bin/runnel", "bench", model, *flags], {}, output, expected))
            for onednn in "01":
                settings = {"TF_ENABLE_ONEDNN_OPTS": onednn, "OMP_NUM_THREADS": "1"}
                reports[onednn].append(measure([peer, model, feed, output], settings, output, expected))
    ours, *theirs = (
        {key: statistics.median(report[key] for report in series) for key in ("median_us", "first_ms", "peak_mb")}
        for series in reports.values()
    )
    return ours, min(theirs, key=lambda report: report["median_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where make_models.py wrote the models")
    parser.add_argument("names", nargs="*", help="the models (default: all in the folder)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Runnel's build folder")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    print("| Model | Runnel, µs | TensorFlow, µs | Speed-up | First result, ms | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in options.names or sorted(path.stem for path in options.folder.glob("*.pb")):
        ours, theirs = compare(name, options.folder, options.build, options.rounds)
        cells = [f"{report['median_us']:,.{2 if report['median_us'] < 100 else 0}f}" for report in (ours, theirs)]
        cells.append(f"{theirs['median_us'] / ours['median_us']:.2f}")
        cells += [f"{ours[key]:,.0f} against {theirs[key]:,.0f}" for key in ("first_ms", "peak_mb")]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
