# mypy: disable-error-code="import-not-found"
"""Draws Runnel's speed over each peer's, for each model and number of threads."""

from __future__ import annotations

import math
from pathlib import Path
from statistics import median
from typing import Any

import matplotlib
from compare_results import Results, Row, threads_text
from matplotlib.figure import Figure
from matplotlib.patches import Patch

COLORS = {"TensorFlow": "#e69f00", "ONNX Runtime": "#0072b2", "OpenVINO": "#009e73"}  # safe for the colour-blind
GREY = "#555555"
STYLE = {"font.size": 10, "svg.hashsalt": "runnel"}  # with the salt, the same figures give the same file
TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]


def speedups(results: Results, row: Row) -> dict[str, float]:
    return {peer: median(ratios) for peer in results.peers if (ratios := row.ratios([peer], results.builds[0]))}


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}\N{MULTIPLICATION SIGN}"


def draw_panel(axes: Any, results: Results, rows: list[Row], limits: tuple[float, float]) -> None:
    """Bars start from 1 on a logarithmic axis, so that faster and slower by one factor look alike."""
    peers = list(results.peers)
    height = 0.78 / len(peers)
    for place, row in enumerate(rows):
        for peer, ratio in speedups(results, row).items():
            y = place + (peers.index(peer) - (len(peers) - 1) / 2) * height
            axes.barh(y, ratio - 1, height * 0.9, left=1, color=COLORS[peer], zorder=2)
            axes.annotate(times(ratio), (max(ratio, 1), y), (3, 0), textcoords="offset points", va="center", size=9)
    axes.set_xscale("log")
    low, high = limits
    ticks = [tick for tick in TICKS if low <= tick <= high and (high / low < 300 or math.log10(tick) % 1 == 0)]
    axes.set_xticks(ticks, [f"{tick:g}\N{MULTIPLICATION SIGN}" for tick in ticks], color=GREY)
    axes.set_yticks(range(len(rows)), [row.model for row in rows])
    axes.set(xlim=limits, ylim=(len(rows) - 0.5, -0.5), title=threads_text(rows[0].threads))
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color="#e8e8e8")
    axes.axvline(1, color=GREY, linewidth=1, zorder=3)


def draw(results: Results, path: Path) -> None:
    """Of several builds of Runnel, it shows the first."""
    counts = sorted({row.threads for row in results.rows})
    panels = [[row for row in results.rows if row.threads == threads] for threads in counts]
    ratios = [1, *(ratio for row in results.rows for ratio in speedups(results, row).values())]
    margin = max(max(ratios) / min(ratios), 2) ** 0.16  # for the labels
    limits = (min(ratios) / 1.1, max(ratios) * margin)

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 1.5 + 0.62 * len(panels[0])), layout="constrained")
        for axes, rows in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
            draw_panel(axes, results, rows, limits)
        figure.suptitle("Runnel's speed over each peer's (right of the line is faster)\n\n", weight="bold")
        keys = [Patch(color=COLORS[peer], label=f"{peer} {version}") for peer, version in results.peers.items()]
        under_title = (0.5, 1 - 0.27 / figure.get_figheight())
        figure.legend(handles=keys, loc="upper center", bbox_to_anchor=under_title, ncols=len(keys), frameon=False)
        figure.supxlabel(f"{results.cpu}, float32. {' '.join(results.notes)}", size=8, color=GREY, wrap=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150, metadata={"Date": None})
