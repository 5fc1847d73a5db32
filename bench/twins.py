#!/usr/bin/env python3
"""Times the pairs of graphs that twin_graphs.py has written, and compares their results and their peak memory.

It fails if an exported form takes over 1.25 times as long as its twin, or gives another result.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def compare(name: str, options: argparse.Namespace, scratch: str) -> bool:
    """Prints a line about one pair, and returns whether it passes."""

    def bench(label: str) -> tuple[float, float]:
        command = [options.runnel, "bench", options.folder / f"{name}.{label}.pb", "--json", "--fetch", "y"]
        command += ["--feed", f"x={options.folder / name}.npy", "--out", f"{scratch}/{label}"]
        done = subprocess.run([*command, "--seconds", str(options.seconds)], stdout=subprocess.PIPE, check=True)
        figures = json.loads(done.stdout)
        return figures["min_us"], figures["peak_mb"]

    rounds = [(bench("exported"), bench("expert")) for _ in range(options.rounds)]
    (time, memory), (twin_time, twin_memory) = (min(side) for side in zip(*rounds, strict=True))
    result, twin_result = (np.load(f"{scratch}/{label}/0.npy") for label in ("exported", "expert"))
    agrees = bool(np.linalg.norm(result - twin_result) <= 2e-3 * np.linalg.norm(twin_result))
    print(
        f"{name:26} {time:9.1f} us {time / twin_time:5.2f}x {memory:7.1f} MB {memory / twin_memory:5.2f}x",
        "" if agrees else "the results differ",
        flush=True,
    )
    return agrees and time <= 1.25 * twin_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runnel", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the pairs whose names match")
    parser.add_argument("--seconds", type=float, default=0.15, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each graph, of which the best counts")
    options = parser.parse_args()
    names = sorted(path.stem for path in options.folder.glob("*.npy") if re.search(options.k, path.stem))
    if not names:
        sys.exit(f"{options.folder} has no such pairs; write them with twin_graphs.py")
    with tempfile.TemporaryDirectory() as scratch:
        passed = [compare(name, options, scratch) for name in names]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
