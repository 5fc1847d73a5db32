"""The figures of one comparison, as they are saved, and the ratios among them."""

from __future__ import annotations

import dataclasses
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from compare_runners import Report

LONG_RUN_US = 200  # a shorter run tells more of the cost of a call than of the kernels
CONFIDENCE = 0.9


@dataclass(frozen=True)
class Ratio:
    """A peer's figure over Runnel's: the median over the rounds, and the interval that the noise leaves for it."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(ratios: list[float]) -> Ratio:
        """The interval is the sign test's, which assumes nothing of the noise. Up to 7 rounds, it is their range."""
        ordered, n = sorted(ratios), len(ratios)
        trimmed = 0
        while 2 * sum(math.comb(n, below) for below in range(trimmed + 2)) / 2**n <= 1 - CONFIDENCE:
            trimmed += 1
        return Ratio(median(ordered), ordered[trimmed], ordered[-1 - trimmed])

    @property
    def level(self) -> bool:
        return self.low <= 1 <= self.high


@dataclass(frozen=True)
class Summary:
    """Of the ratios of the models with long runs."""

    count: int
    mean: float  # geometric
    worst: str
    least: Ratio


@dataclass
class Series:
    """One runner's rounds. A runner that failed has none."""

    runner: str
    variant: str = ""
    rounds: list[Report] = field(default_factory=list)
    error: str | None = None


@dataclass
class Row:
    model: str
    threads: int
    series: list[Series]

    def figures(self, runners: list[str], key: str = "median_us") -> list[float]:
        """One for each round, from that variant of those runners which has the best median."""
        variants = [series.rounds for series in self.series if series.runner in runners and series.rounds]
        judge = "median_us" if key == "error_percent" else key  # an error is that of the variant whose time counts
        best = min(variants, key=lambda rounds: median(report[judge] for report in rounds), default=[])
        return [report[key] for report in best]

    def ratio(self, peers: list[str], build: str, key: str = "median_us") -> Ratio | None:
        """The best peer's figure over that of a build of Runnel, taken within each round."""
        pairs = list(zip(self.figures(peers, key), self.figures([build], key), strict=False))
        return Ratio.of([theirs / ours for theirs, ours in pairs]) if pairs else None


@dataclass
class Results:
    mode: str
    date: str
    cpu: str
    builds: list[str]  # of Runnel
    peers: dict[str, str]  # their versions
    rounds: int
    seconds: float
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    precision: str | None = None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> Results:
        saved = json.loads(path.read_text())
        rows = [Row(row["model"], row["threads"], [Series(**one) for one in row["series"]]) for row in saved["rows"]]
        return Results(**saved | {"rows": rows})

    def is_like(self, other: Results) -> bool:
        same = ("mode", "cpu", "builds", "peers", "rounds", "seconds", "notes")
        return all(getattr(self, key) == getattr(other, key) for key in same)

    def update(self, rows: list[Row]) -> None:
        """Adds the rows, in place of any for the same model and threads."""
        self.rows = list({(row.model, row.threads): row for row in self.rows + rows}.values())

    def summary(self, rows: list[Row], build: str) -> Summary | None:
        peers = list(self.peers)
        ratios = {
            row.model: ratio
            for row in rows
            if (ratio := row.ratio(peers, build))
            and max(median(row.figures(peers)), median(row.figures([build]))) > LONG_RUN_US
        }
        if not ratios:
            return None
        worst = min(ratios, key=lambda model: ratios[model].value)
        return Summary(len(ratios), geometric_mean(ratio.value for ratio in ratios.values()), worst, ratios[worst])

    def is_complete(self) -> bool:
        """Whether each model has figures of Runnel and of a peer. One peer that cannot run a model is only shown."""
        return all(row.ratio(list(self.peers), build) for row in self.rows for build in self.builds)

    def failures(self) -> list[str]:
        return [
            f"{f'{series.runner} {series.variant}'.strip()} failed on {row.model}, {threads_text(row.threads)}: "
            f"{series.error}"
            for row in self.rows
            for series in row.series
            if series.error
        ]


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"
