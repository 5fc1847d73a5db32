"""Times one program on one case, and checks its outputs every time."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from compare_cases import Array, Case, RunError

Report = dict[str, float]

FIGURES = ("median_us", "first_ms", "peak_mb")
MIN_RUNS = 3


def failure(status: int, log: str) -> RunError:
    lines = [line for line in log.splitlines() if line.startswith("error: ")] or log.strip().splitlines() or [""]
    return RunError(f"exit status {status}: {lines[-1]}")


class Runner(ABC):
    def __init__(self, case: Case) -> None:
        self.case = case
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)

    def measure(self, seconds: float) -> Report:
        report, outputs = self.run(seconds)
        self.case.check(outputs)
        return {key: report[key] for key in FIGURES}

    @abstractmethod
    def run(self, seconds: float) -> tuple[Report, list[Array]]: ...

    @abstractmethod
    def unload(self) -> None:
        """Makes the next measurement start from the file."""

    def close(self) -> None:
        self.unload()
        self.scratch.cleanup()


class RunnelRunner(Runner):
    """Starts `runnel bench` for each measurement."""

    def __init__(self, case: Case, program: str, flags: list[str]) -> None:
        super().__init__(case)
        self.command = [program, "bench", str(case.model), "--json", "--out", str(self.folder), *flags]
        for i, (name, value) in enumerate(case.feeds.items()):
            np.save(self.folder / f"feed{i}.npy", value)
            self.command += ["--feed", f"{name}={self.folder}/feed{i}.npy"]
        for name in case.fetches:
            self.command += ["--fetch", name]
        if case.signature:
            self.command += ["--signature", case.signature]

    def run(self, seconds: float) -> tuple[Report, list[Array]]:
        files = [self.folder / f"{i}.npy" for i in range(len(self.case.fetches))]
        for file in files:
            file.unlink(missing_ok=True)
        # getrusage's peak memory starts from that of the parent, so the parent is `timeout`, which is small.
        parent = ["timeout", "--foreground", "600"]
        timing = ["--seconds", str(seconds), "--repeat", str(MIN_RUNS)]
        done = subprocess.run([*parent, *self.command, *timing], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise failure(done.returncode, done.stderr)
        return json.loads(done.stdout), [np.load(file) for file in files]

    def unload(self) -> None:
        pass


class PeerRunner(Runner):
    """Keeps a program of bench/peer loaded, since loading can be slow, and stopped, since idle threads can spin."""

    def __init__(self, case: Case, program: Path, model: Path, threads: int, environment: dict[str, str]) -> None:
        super().__init__(case)
        self.program = program
        self.environment = os.environ | {"OMP_NUM_THREADS": str(threads)} | environment
        self.process: subprocess.Popen[bytes] | None = None
        feeds = []
        for i, (name, value) in enumerate(case.feeds.items()):
            value.tofile(self.folder / f"feed{i}.bin")
            feeds.append({"name": case.feed_tensors.get(name, name), "dtype": value.dtype.str, "shape": value.shape})
        fetches = [case.fetch_tensors.get(name, name) for name in case.fetches]
        job = {"model": str(model), "tags": case.tags, "threads": threads, "feeds": feeds, "fetches": fetches}
        (self.folder / "job.json").write_text(json.dumps(job))

    def start(self) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("w") as log:
            pipe = subprocess.PIPE
            command = [self.program, self.folder]
            return subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=self.environment)

    def run(self, seconds: float) -> tuple[Report, list[Array]]:
        process = self.process = self.process or self.start()
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # then there is no answer either
            process.stdin.write(f"{seconds} {MIN_RUNS}\n".encode())
        answer = next((line for line in process.stdout if line.startswith(b"{")), None)
        if answer is None:
            raise failure(process.wait(), (self.folder / "log").read_text(errors="replace"))
        process.send_signal(signal.SIGSTOP)
        report = json.loads(answer)
        return report, [
            np.fromfile(self.folder / f"{i}.bin", output["dtype"]).reshape(output["shape"])
            for i, output in enumerate(report["outputs"])
        ]

    def unload(self) -> None:
        if self.process:
            with self.process:
                self.process.kill()
            self.process = None
