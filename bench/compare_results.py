"""The figures of one comparison, as they are saved, and the ratios among them."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from compare_runners import Report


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

    def figures(self, runner: str, key: str) -> list[float]:
        """One for each round, from the variant with the best median, among those that ran to the end."""
        variants = [[report[key] for report in series.rounds] for series in self.series if series.runner == runner]
        return min(filter(None, variants), key=lambda figures: (-len(figures), median(figures)), default=[])

    def ratios(self, peers: list[str], build: str, key: str = "median_us") -> list[float]:
        """The best peer's figure over that of a build of Runnel, within each round."""
        theirs = [figures for peer in peers if (figures := self.figures(peer, key))]
        ours = self.figures(build, key)
        return [min(others) / own for own, *others in zip(ours, *theirs, strict=False)] if ours and theirs else []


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

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> Results:
        saved = json.loads(path.read_text())
        rows = [Row(row["model"], row["threads"], [Series(**one) for one in row["series"]]) for row in saved["rows"]]
        return Results(**saved | {"rows": rows})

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
