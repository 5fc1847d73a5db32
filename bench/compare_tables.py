"""The results of a comparison in Markdown."""

from __future__ import annotations

from statistics import median

from compare_results import CONFIDENCE, LONG_RUN_US, Ratio, Results, Row, threads_text


def figure_text(figures: list[float]) -> str:
    if not figures:
        return "fails"
    value = median(figures)
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ratio_text(ratio: Ratio | None) -> str:
    if not ratio:
        return ""
    value = f"level, {ratio.value:.2f}" if ratio.level else f"**{ratio.value:.2f}**"
    return f"{value} ({ratio.low:.2f} to {ratio.high:.2f})"


def table(results: Results, rows: list[Row], key: str, title: str) -> str:
    peers, builds = list(results.peers), results.builds
    ratio_heads = ["Ratio"] if len(builds) == 1 else [f"Ratio, {build}" for build in builds]
    lines = [["Model", *peers, *builds, *ratio_heads]]
    for row in rows:
        figures = [figure_text(row.figures([runner], key)) for runner in peers + builds]
        lines.append([f"`{row.model}`", *figures, *(ratio_text(row.ratio(peers, build, key)) for build in builds)])
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([f"{title}:", "", head, "|---|" + "--:|" * (len(lines[0]) - 1), *body])


def speed_tables(results: Results, rows: list[Row], title: str) -> list[str]:
    parts = [table(results, rows, "median_us", title)]
    for build in results.builds:
        if summary := results.summary(rows, build):
            whose = f" of {build}" if len(results.builds) > 1 else ""
            parts.append(
                f"Over the models that take more than {LONG_RUN_US} µs ({summary.count}), the geometric mean of the "
                f"ratios{whose} is **{summary.mean:.2f}**. The least is that of `{summary.worst}`: "
                f"{ratio_text(summary.least)}."
            )
    return parts


def public_tables(results: Results, rows: list[Row], title: str) -> list[str]:
    peers = list(results.peers)
    rows = sorted(rows, key=lambda row: ratio.value if (ratio := row.ratio(peers, results.builds[0])) else 0)
    parts = [table(results, rows, "median_us", title)]
    for build in results.builds:
        ratios = [ratio for row in rows if (ratio := row.ratio(peers, build))]
        slower, level = sum(ratio.high < 1 for ratio in ratios), sum(ratio.level for ratio in ratios)
        parts.append(f"Of {len(ratios)} cases, {build} is slower on {slower} and level on {level}.")
    return parts


def markdown(results: Results) -> str:
    parts = []
    for threads in sorted({row.threads for row in results.rows}):
        rows = [row for row in results.rows if row.threads == threads]
        on = f"on {threads_text(threads)}"
        if results.mode == "startup":
            parts.append(table(results, rows, "first_ms", f"Milliseconds from the file to the first result, {on}"))
            parts.append(table(results, rows, "peak_mb", f"Peak resident memory until then, in MB, {on}"))
        elif results.mode == "public":
            parts += public_tables(results, rows, f"Microseconds a run, {on}")
        else:
            parts += speed_tables(results, rows, f"Microseconds a run, {on}")

    if results.precision:
        rows = list({row.model: row for row in results.rows}.values())
        parts.append(table(results, rows, "error_percent", "The norm of the error from float32, in percent"))
    versions = ", ".join(f"{peer} {version}" for peer, version in results.peers.items())
    length = f" of {results.seconds:g} s" if results.seconds else ""
    noise = f"the {CONFIDENCE:.0%} interval of its median" if results.rounds > 7 else "its range"
    facts = [
        f"{results.cpu}; {versions}; {results.date}.",
        f"Medians of {results.rounds} interleaved round{'s' * (results.rounds > 1)}{length}.",
        "The ratio is the best peer's figure over Runnel's within each round, so above 1 Runnel is ahead.",
        f"In brackets is {noise}, and it is level if that holds 1.",
        *results.notes,
    ]
    return "\n\n".join([*parts, "\n".join(facts), *results.failures()])
