"""Checks that each header under include/ compiles alone."""

import functools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_layers import HEADERS, header_layer, includes_of

FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{HEADERS.parent}", "-isystem", "/usr/include/eigen3"]
# Most of the time would go on reading these again. One is precompiled only for the headers that include it anyway, so
# that it hides no missing include. The largest comes first.
COMMON = ["kernels/kernel.hpp", "ops/op.hpp", "core/tensor.hpp"]


@functools.cache
def reached_from(header: Path) -> frozenset[Path]:
    direct = includes_of(header)
    return frozenset(direct).union(*map(reached_from, direct))


def precompile(name: str, folder: Path) -> Path:
    stub = folder / name.replace("/", "_")
    stub.write_text(f"#include <runnel/{name}>\n")
    subprocess.run(["g++", *FLAGS, "-x", "c++-header", str(stub), "-o", f"{stub}.gch"], check=True)
    return stub


def flags_for(header: Path, precompiled: dict[str, Path]) -> list[str]:
    if header_layer(header) == "cuda":
        return ["-DRUNNEL_WITH_CUDA"]  # but none of CUDA's headers
    if header_layer(header) == "mpi":
        includes = subprocess.check_output(["mpicxx", "--showme:compile"], text=True).split()
        return ["-DRUNNEL_WITH_MPI", "-DOMPI_SKIP_MPICXX", *includes]
    stubs = [stub for name, stub in precompiled.items() if HEADERS / name in reached_from(header)]
    return ["-include", str(stubs[0])] if stubs else []


def fault_of(header: Path, precompiled: dict[str, Path]) -> str:
    name = header.relative_to(HEADERS).as_posix()
    command = ["g++", *FLAGS, *flags_for(header, precompiled), "-fsyntax-only", "-x", "c++", "-"]
    done = subprocess.run(command, input=f"#include <runnel/{name}>\n", capture_output=True, text=True, check=False)
    return f"{name} does not compile alone:\n{done.stderr}" if done.returncode != 0 else ""


def main() -> int:
    # implementation.hpp is the whole library, which the package/headers_alone test compiles.
    headers = sorted(set(HEADERS.rglob("*.hpp")) - {HEADERS / "implementation.hpp"})
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        precompiled = {name: precompile(name, Path(folder)) for name in COMMON}
        faults = [fault for fault in pool.map(lambda header: fault_of(header, precompiled), headers) if fault]
    print(*faults, f"{len(headers)} headers, {len(faults)} faults", sep="\n")
    return 1 if faults or not headers else 0


if __name__ == "__main__":
    sys.exit(main())
