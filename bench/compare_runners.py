"""Times one program on one case, and checks its outputs every time."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from compare_cases import Array, Case, RunError

Report = dict[str, float]

MIN_RUNS = 3
FIGURES = ("median_us", "first_ms", "peak_mb")


def failure(status: int, log: str) -> RunError:
    lines = [line for line in log.splitlines() if line.startswith("error: ")] or log.strip().splitlines() or [""]
    return RunError(f"exit status {status}: {lines[-1]}")


class Runner(ABC):
    """Keeps a program loaded from one round to the next, since loading can be slow."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.command: list[str] = []
        self.environment = dict(os.environ)
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, *flags: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("w") as log:
            pipe = subprocess.PIPE
            command = [*self.command, *flags]
            self.process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=log, env=self.environment)
        return self.process

    def answer(self, process: subprocess.Popen[bytes], request: str = "") -> Any:
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # then there is no answer either
            process.stdin.write(request.encode())
        line = next((line for line in process.stdout if line.startswith(b"{")), None)
        if line is None:
            raise failure(process.wait(), (self.folder / "log").read_text(errors="replace"))
        return json.loads(line)

    def measure(self, seconds: float, runs: int = MIN_RUNS) -> Report:
        """Times runs for at least that long and that often."""
        report, outputs = self.run(seconds, runs)
        return {key: report[key] for key in FIGURES} | {"error_percent": 100 * self.case.check(outputs)}

    @abstractmethod
    def load(self) -> None:
        """Starts to load the model, and does not wait for that."""

    @abstractmethod
    def run(self, seconds: float, runs: int) -> tuple[Report, list[Array]]: ...

    def unload(self) -> None:
        """Makes the next measurement start from the file."""
        if self.process:
            with self.process:
                self.process.kill()
            self.process = None

    def close(self) -> None:
        self.unload()
        self.scratch.cleanup()


@functools.cache
def takes_rounds(program: str) -> bool:
    return b"--rounds" in subprocess.run([program, "bench", "--help"], capture_output=True, check=False).stdout


class RunnelRunner(Runner):
    """Drives `runnel bench --rounds`. A build without that flag, which is timed for comparison, loads each round."""

    def __init__(self, case: Case, program: str, flags: list[str]) -> None:
        super().__init__(case)
        self.stays_loaded = takes_rounds(program)
        self.command = [program, "bench", str(case.model), "--json", "--out", str(self.folder), *flags]
        for i, (name, value) in enumerate(case.feeds.items()):
            np.save(self.folder / f"feed{i}.npy", value)
            self.command += ["--feed", f"{name}={self.folder}/feed{i}.npy"]
        for name in case.fetches:
            self.command += ["--fetch", name]
        if case.signature:
            self.command += ["--signature", case.signature]

    def load(self) -> None:
        if self.stays_loaded and not self.process:
            self.start("--rounds")

    def run(self, seconds: float, runs: int) -> tuple[Report, list[Array]]:
        files = [self.folder / f"{i}.npy" for i in range(len(self.case.fetches))]
        for file in files:
            file.unlink(missing_ok=True)
        self.load()
        if self.process:
            report = self.answer(self.process, f"{seconds} {runs}\n")
        else:
            report = self.answer(self.start("--seconds", str(seconds), "--repeat", str(runs)))
            self.unload()
        return report, [np.load(file) for file in files]


class PeerRunner(Runner):
    """Drives a program of bench/peer, which is stopped between its turns, since idle threads can spin."""

    def __init__(self, case: Case, program: Path, model: Path, threads: int, environment: dict[str, str]) -> None:
        super().__init__(case)
        self.command = [str(program), str(self.folder)]
        self.environment |= {"OMP_NUM_THREADS": str(threads)} | environment
        feeds = []
        for i, (name, value) in enumerate(case.feeds.items()):
            value.tofile(self.folder / f"feed{i}.bin")
            feeds.append({"name": case.feed_tensors.get(name, name), "dtype": value.dtype.str, "shape": value.shape})
        fetches = [case.fetch_tensors.get(name, name) for name in case.fetches]
        job = {"model": str(model), "tags": case.tags, "threads": threads, "feeds": feeds, "fetches": fetches}
        (self.folder / "job.json").write_text(json.dumps(job))

    def load(self) -> None:
        if not self.process:
            self.start()

    def run(self, seconds: float, runs: int) -> tuple[Report, list[Array]]:
        process = self.process or self.start()
        process.send_signal(signal.SIGCONT)
        report = self.answer(process, f"{seconds} {runs}\n")
        process.send_signal(signal.SIGSTOP)
        return report, [
            np.fromfile(self.folder / f"{i}.bin", output["dtype"]).reshape(output["shape"])
            for i, output in enumerate(report["outputs"])
        ]
