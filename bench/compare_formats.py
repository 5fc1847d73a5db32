#!/usr/bin/env python3
"""Times Runnel on a SavedModel and on its frozen graph side by side, checks their outputs, and prints a Markdown table.

Run it after make_models.py; it needs only NumPy. Rounds are interleaved, and the two take turns to go first, so that a
noisy machine treats them alike.
"""

from __future__ import annotations

import argparse
import dataclasses
import statistics
import sys
from pathlib import Path

from compare_cases import RunError, benchmark_case
from compare_options import ROOT
from compare_runners import FIGURES, Report, RunnelRunner


def compare_formats(name: str, folder: Path, runnel: Path, rounds: int) -> tuple[Report, Report]:
    """The medians over the rounds, of the SavedModel and of the frozen graph."""
    case = benchmark_case(name, folder)
    runners = [RunnelRunner(each, str(runnel), []) for each in (dataclasses.replace(case, model=folder / name), case)]
    reports: dict[RunnelRunner, list[Report]] = {runner: [] for runner in runners}
    try:
        for _ in range(rounds):
            for runner in runners:
                reports[runner].append(runner.measure(seconds=1))
            runners.reverse()
    except RunError as error:
        sys.exit(f"{runnel} failed on {runner.case.model}: {error}")
    finally:
        for runner in runners:
            runner.close()
    saved, frozen = (
        {key: statistics.median(report[key] for report in series) for key in FIGURES} for series in reports.values()
    )
    return saved, frozen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where make_models.py wrote the models")
    parser.add_argument("names", nargs="*", help="the models (default: all that have a SavedModel in the folder)")
    parser.add_argument("--runnel", type=Path, default=ROOT / "build/bin/runnel", help="the program to time")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()

    names = options.names or sorted(path.parent.name for path in options.folder.glob("*/saved_model.pb"))
    if not names:
        parser.error(f"there is no SavedModel in {options.folder}; make_models.py writes one for mobilenet_v2")

    print("| Model | SavedModel, µs | Frozen, µs | Difference | First result, ms | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in names:
        saved, frozen = compare_formats(name, options.folder, options.runnel.absolute(), options.rounds)
        cells = [f"{report['median_us']:,.0f}" for report in (saved, frozen)]
        cells.append(f"{saved['median_us'] / frozen['median_us'] - 1:+.1%}")
        cells += [f"{saved[key]:,.0f} against {frozen[key]:,.0f}" for key in ("first_ms", "peak_mb")]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
