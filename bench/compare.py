"""Times Runnel and its peers in interleaved rounds. bench/compare installs what this needs, and runs it."""

from __future__ import annotations

import datetime
import os
import platform
import re
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from compare_cases import Case, RunError, as_tflite, benchmark_cases, refusal, suite_cases
from compare_options import parse_options
from compare_peers import PEERS, Peer, build, in_precision
from compare_results import Results, Row, Series, threads_text
from compare_runners import PeerRunner, RunnelRunner, Runner
from compare_tables import markdown

Entrant = tuple[Series, Runner]

OUTCLASSED = 2  # times as slow as the fastest peer


def cpu_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def describe_cpu() -> str:
    """With the family and model, since a virtual machine's name may give no generation."""
    flags = cpu_field("flags").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    kind = f"family {cpu_field('cpu family')}, model {cpu_field('model')}"
    return f"{cpu_field('model name') or platform.machine()} ({kind}, {len(os.sched_getaffinity(0))} CPUs, {vectors})"


def notes(options: Namespace, peers: list[Peer]) -> list[str]:
    said = [
        f"{peer.title} is the better of its runs {' and '.join(variant.name for variant in peer.variants)}."
        for peer in peers
        if len(peer.variants) > 1
    ]
    if options.precision:
        said.append(f"The precision is {options.precision}.")
    if options.batch:
        said.append(f"The batch is {options.batch}.")
    if options.instruction_set:
        said.append("Held to AVX2.")
        if "avx512f" in cpu_field("flags").split():
            said += [
                f"{peer.title} has no such switch, and uses AVX-512." for peer in peers if not peer.has_avx2_switch
            ]
    return said


def runnel_builds(options: Namespace) -> dict[str, list[str]]:
    """Each one's program and flags, by its title."""
    given = options.runnel or [str(options.work / "runnel/bin/runnel")]
    builds = {text: [text] if Path(text).exists() else shlex.split(text) or [""] for text in given}
    for program, *_ in builds.values():
        if not shutil.which(program):
            sys.exit(f"There is no program '{program}'.")
    return {"Runnel" if len(builds) == 1 else text: words for text, words in builds.items()}


def enter_runnel(case: Case, threads: int, options: Namespace) -> list[Entrant]:
    common = ["--threads", str(threads)]
    if options.instruction_set:
        common += ["--instruction-set", options.instruction_set]
    if options.precision == "int8-file":
        case = as_tflite(case)
    elif options.precision:
        common += ["--precision", options.precision]
    builds = runnel_builds(options).items()
    return [(Series(title), RunnelRunner(case, program, common + flags)) for title, (program, *flags) in builds]


def enter_peer(peer: Peer, case: Case, threads: int, options: Namespace) -> list[Entrant]:
    program = build(peer, options.work)
    limit = {"ONEDNN_MAX_CPU_ISA": options.instruction_set.upper()} if options.instruction_set else {}
    entrants: list[Entrant] = []
    for variant in peer.variants:
        model = case.model.with_suffix(variant.suffix) if variant.suffix else case.model
        series = Series(peer.title, variant.name)
        if reason := refusal(model):
            series.error = f"the converter refuses it: {reason}"
        entrants.append((series, PeerRunner(case, program, model, threads, variant.environment | limit)))
    return entrants


def outclassed(series: Series, entrants: list[Entrant]) -> bool:
    """Whether a peer was so far behind another in two rounds that more rounds of it would only waste time."""
    titles = {peer.title for peer in PEERS}
    if series.runner not in titles or len(series.rounds) < 2:
        return False
    own = min(report["median_us"] for report in series.rounds)
    return any(
        own > OUTCLASSED * max(report["median_us"] for report in other.rounds[:2])
        for other, _ in entrants
        if other.runner in titles and len(other.rounds) >= 2
    )


def take_turn(series: Series, runner: Runner, seconds: float, runs: int) -> None:
    try:
        series.rounds.append(runner.measure(seconds, runs))
    except RunError as error:
        series.rounds, series.error = [], str(error)


def warm_up(entrants: list[Entrant]) -> None:
    """All load at once, and each has run before the first is timed."""
    able = [(series, runner) for series, runner in entrants if not series.error]
    for _, runner in able:
        runner.load()
    for series, runner in able:
        take_turn(series, runner, seconds=0, runs=1)
        series.rounds = []


def run_rounds(entrants: list[Entrant], options: Namespace) -> None:
    """The order is reversed after each round, so that a machine whose speed drifts treats all alike."""
    from_the_file = options.mode == "startup"
    if not from_the_file:
        warm_up(entrants)
    for number in range(options.rounds):
        for series, runner in reversed(entrants) if number % 2 else entrants:
            if series.error or (not from_the_file and outclassed(series, entrants)):
                continue
            take_turn(series, runner, options.seconds, options.runs)
            if from_the_file:
                runner.unload()


def time_case(case: Case, threads: int, peers: list[Peer], options: Namespace) -> Row:
    entrants = [entrant for peer in peers for entrant in enter_peer(peer, case, threads, options)]
    entrants += enter_runnel(case, threads, options)
    print(f"Timing {case.name} on {threads_text(threads)}", file=sys.stderr)
    try:
        run_rounds(entrants, options)
    finally:
        for _, runner in entrants:
            runner.close()
    return Row(case.name, threads, [series for series, _ in entrants])


def compare(options: Namespace) -> tuple[Results, Path]:
    """The results, and the file that they are saved in as they come."""
    builds = list(runnel_builds(options))
    peers = [in_precision(peer, options.precision) for peer in PEERS if peer.name in options.peers]
    if options.mode == "public":
        cases = suite_cases(options.suites, options.names)
    else:
        cases = benchmark_cases(options.names, options.work, options.batch, options.precision)
    if not cases:
        sys.exit("There is no such case to time.")

    now = datetime.datetime.now()
    path = options.json or options.work / "results" / f"{options.mode}-{now:%Y%m%d-%H%M%S}.json"
    versions = {peer.title: peer.version() for peer in peers}
    said = notes(options, peers)
    results = Results(
        options.mode,
        f"{now:%F}",
        describe_cpu(),
        builds,
        versions,
        options.rounds,
        options.seconds,
        said,
        precision=options.precision,
    )
    for case in cases:
        for threads in sorted(set(options.threads)):
            results.rows.append(time_case(case, threads, peers, options))
            results.save(path)
    print(f"The figures are in {path}", file=sys.stderr)
    return results, path


def reload(paths: list[Path]) -> Results:
    parts = []
    for path in paths:
        try:
            parts.append(Results.load(path))
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{path} is not what bench/compare saves.")
        if not parts[0].is_like(parts[-1]):
            sys.exit(f"{path} has another machine, other runners or other options than {paths[0]}. Redraw each alone.")
        parts[0].update(parts[-1].rows)
    return parts[0]


def main() -> int:
    options = parse_options()
    if options.redraw:
        results, path = reload(options.redraw), options.redraw[0]
    else:
        results, path = compare(options)
    print(markdown(results), flush=True)
    if results.mode == "speed":
        from compare_chart import draw  # matplotlib is slow to import

        chart = options.chart or path.with_suffix(".svg")
        draw(results, chart)
        print(f"The chart is {chart}", file=sys.stderr)
    return 0 if results.is_complete() else 1


if __name__ == "__main__":
    sys.exit(main())
