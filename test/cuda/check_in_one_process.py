"""Usage: check_in_one_process.py CHECK PROGRAM ARGUMENT...

Runs the conformance suites' own `check`, but has each case run by one process of PROGRAM, which is one_process.cpp.
"""

import json
import runpy
import select
import subprocess
import sys
from pathlib import Path


class OneProcess:
    """Takes the place of subprocess.run. A case that crashes, hangs or loses CUDA's context costs only a restart."""

    def __init__(self):
        self.process = None
        self.cases = self.starts = 0

    def __call__(self, command, timeout, **_):
        if self.process is None:
            self.process = subprocess.Popen(command[:1], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.starts += 1
        self.cases += 1
        if self.cases % 500 == 0:  # so that a log that is cut short tells how far it came
            print(f"at case {self.cases}", flush=True)
        print(json.dumps(command), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], timeout)[0]:
            self.stop()
            raise subprocess.TimeoutExpired(command, timeout)
        line = self.process.stdout.readline()
        status, errors = json.loads(line) if line else (self.process.wait(), "the process has ended")
        if not line or errors.startswith("error: Internal"):
            self.stop()
        return subprocess.CompletedProcess(command, status, "", errors)

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
        self.process = None


if __name__ == "__main__":
    sys.argv = [*sys.argv[1:], "--jobs", "1"]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    subprocess.run = program = OneProcess()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        program.stop()
        print(f"{program.cases} cases were run in {program.starts} process(es)", file=sys.stderr)
