"""The results of a comparison in Markdown."""

from __future__ import annotations

from statistics import median

from compare_results import Results, Row, threads_text


def figure_text(figures: list[float]) -> str:
    if not figures:
        return "failed"
    value = median(figures)
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ratio_text(ratios: list[float]) -> str:
    return f"**{median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})" if ratios else ""


def table(results: Results, rows: list[Row], key: str, title: str) -> str:
    peers, builds = list(results.peers), results.builds
    ratio_heads = ["Ratio"] if len(builds) == 1 else [f"Ratio, {build}" for build in builds]
    lines = [["Model", *peers, *builds, *ratio_heads]]
    for row in rows:
        figures = [figure_text(row.figures(runner, key)) for runner in peers + builds]
        lines.append([f"`{row.model}`", *figures, *(ratio_text(row.ratios(peers, build, key)) for build in builds)])
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([f"{title}:", "", head, "|---|" + "--:|" * (len(lines[0]) - 1), *body])


def public_tables(results: Results, rows: list[Row], title: str) -> list[str]:
    def ratio(row: Row, build: str) -> float:
        return median(row.ratios(list(results.peers), build) or [0])

    rows = sorted(rows, key=lambda row: ratio(row, results.builds[0]))
    parts = [table(results, rows, "median_us", title)]
    for build in results.builds:
        ratios = [value for row in rows if (value := ratio(row, build))]
        parts.append(f"{build} is slower on {sum(value < 1 for value in ratios)} of {len(ratios)} cases.")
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
            parts.append(table(results, rows, "median_us", f"Microseconds a run, {on}"))

    versions = ", ".join(f"{peer} {version}" for peer, version in results.peers.items())
    length = f" of {results.seconds:g} s" if results.seconds else ""
    facts = [
        f"{results.cpu}; {versions}; {results.date}.",
        f"Medians of {results.rounds} interleaved round{'s' * (results.rounds > 1)}{length}.",
        "The ratio is the best peer's figure over Runnel's within each round: its median and its range.",
        *results.notes,
    ]
    return "\n\n".join([*parts, "\n".join(facts), *results.failures()])
