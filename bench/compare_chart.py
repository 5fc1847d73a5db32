# mypy: disable-error-code="import-not-found"
"""Draws each peer's time over Runnel's, for each model and number of threads."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import matplotlib
from compare_results import LONG_RUN_US, Ratio, Results, Row, threads_text
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

MARKS: dict[str, dict[str, Any]] = {  # the colours are safe for the colour-blind
    "TensorFlow": {"color": "#e69f00", "marker": "o"},
    "ONNX Runtime": {"color": "#0072b2", "marker": "s"},
    "OpenVINO": {"color": "#009e73", "marker": "^"},
    "LiteRT": {"color": "#cc79a7", "marker": "D"},
}
GREY = "#555555"
STYLE = {"font.size": 10, "svg.hashsalt": "runnel"}  # with the salt, the same figures give the same file
TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1.5, 2, 3, 5, 10]


def speedups(results: Results, row: Row) -> dict[str, float]:
    return {peer: ratio.value for peer in results.peers if (ratio := row.ratio([peer], results.builds[0]))}


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}\N{MULTIPLICATION SIGN}"


def verdict(ratio: Ratio | None) -> str:
    return "fails" if not ratio else "level" if ratio.level else times(ratio.value)


def panel_title(results: Results, rows: list[Row]) -> str:
    summary = results.summary(rows, results.builds[0])
    means = f": mean {times(summary.mean)}, least {times(summary.least.value)}" if summary else ""
    return threads_text(rows[0].threads) + means


def draw_panel(axes: Any, results: Results, rows: list[Row], models: list[str], lowest: float) -> None:
    """The axis is logarithmic, so that faster and slower by one factor look alike. A mark beyond its end is hollow."""
    for row in rows:
        y = models.index(row.model)
        if fastest := row.ratio(list(results.peers), results.builds[0]):
            axes.barh(y, min(fastest.value, TICKS[-1]) - 1, 0.7, left=1, color="#d9d9d9", zorder=2)
        for peer, ratio in speedups(results, row).items():
            fill = "none" if ratio > TICKS[-1] else "full"
            axes.plot(min(ratio, TICKS[-1]), y, markersize=5.5, fillstyle=fill, zorder=4, **MARKS[peer])
        axes.text(1.0, y, verdict(fastest), transform=axes.get_yaxis_transform(), va="center", size=9)
    axes.set_xscale("log")
    ticks = [tick for tick in TICKS if tick >= lowest and (lowest > 0.2 or math.log10(tick) % 1 == 0)]
    axes.set_xticks(ticks, [f"{tick:g}\N{MULTIPLICATION SIGN}" for tick in ticks], color=GREY)
    axes.set_yticks(range(len(models)), models)
    axes.set(xlim=(lowest, TICKS[-1] * 1.15), ylim=(len(models) - 0.5, -0.5))
    axes.set_title(panel_title(results, rows), size=10)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color="#e8e8e8")
    axes.axvline(1, color=GREY, linewidth=1, zorder=3)


def caption(results: Results) -> str:
    absent = {
        f"{peer} cannot run {row.model}.": None
        for row in results.rows
        for peer in results.peers
        if not row.figures([peer])
    }
    return " ".join(
        [
            "Bars and figures are for the fastest peer; level is within the noise. Hollow marks are off the scale.",
            f"The mean is geometric, over the models that take more than {LONG_RUN_US} µs.",
            *absent,
            f"{results.cpu}, float32.",
            *results.notes,
        ]
    )


def draw(results: Results, path: Path) -> None:
    """Of several builds of Runnel, it shows the first."""
    counts = sorted({row.threads for row in results.rows})
    panels = [[row for row in results.rows if row.threads == threads] for threads in counts]
    models = list(dict.fromkeys(row.model for row in results.rows))
    lowest = min([1, *(ratio for row in results.rows for ratio in speedups(results, row).values())]) / 1.15

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 1.9 + 0.25 * len(models)), layout="constrained")
        for axes, rows in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
            draw_panel(axes, results, rows, models, lowest)
        figure.suptitle("Each peer's time over Runnel's (right of the line, Runnel is faster)\n\n", weight="bold")
        keys = [
            Line2D([], [], linestyle="", label=f"{peer} {version}", **MARKS[peer])
            for peer, version in results.peers.items()
        ]
        under_title = (0.5, 1 - 0.27 / figure.get_figheight())
        figure.legend(handles=keys, loc="upper center", bbox_to_anchor=under_title, ncols=len(keys), frameon=False)
        figure.supxlabel(caption(results), size=8, color=GREY, wrap=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150, metadata={"Date": None})
