"""Checks that each public header includes only its own layer and lower ones, and that it compiles alone."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
LIBRARY = INCLUDE / "runnel"

STACK = ["core", "trace", "graph", "ops", "devices", "kernels", "executors", "session"]
# The layers that each may include. io stands beside the stack, and runnel.hpp on top of both. Nothing includes those
# that have targets of their own.
ALLOWED = {layer: set(STACK[: i + 1]) for i, layer in enumerate(STACK)} | {
    "io": {"core", "graph", "io"},
    "data": {"core", "trace", "devices", "data"},
    "cuda": {*STACK[: STACK.index("executors")], "cuda"},
    "testing": {*STACK, "testing"},
    "remote": {*STACK, "remote"},
    "builder": {*STACK, "builder"},
    "train": {*STACK, "io", "data", "builder", "train"},
    "mpi": {*STACK, "builder", "train", "mpi"},
    "runnel": {*STACK, "io"},
}


def layer_of(name: str) -> str:
    """The layer of both kernels.hpp and kernels/cpu/pad.hpp is kernels."""
    return name.split("/")[0].removesuffix(".hpp")


def layering_faults(name: str, text: str) -> list[str]:
    layer = layer_of(name)
    if layer not in ALLOWED:
        return [f"{name}: {layer} is not one of the layers in {Path(__file__).name}"]
    faults = [
        f"{name}: {layer} may not include <runnel/{included}>"
        for included in re.findall(r"^\s*#\s*include\s*<runnel/(.+?)>", text, re.MULTILINE)
        if layer_of(included) not in ALLOWED[layer] or ".." in included
    ]
    return faults + [
        f"{name}: write the include of {included} as <runnel/...>"
        for included in re.findall(r'^\s*#\s*include\s*(".+?")', text, re.MULTILINE)
    ]


def compiler_faults(name: str) -> list[str]:
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}", "-isystem", "/usr/include/eigen3"]
    if layer_of(name) == "cuda":
        flags.append("-DRUNNEL_WITH_CUDA")  # but none of CUDA's headers
    if layer_of(name) == "mpi":
        includes = subprocess.check_output(["mpicxx", "--showme:compile"], text=True).split()
        flags += ["-DRUNNEL_WITH_MPI", "-DOMPI_SKIP_MPICXX", *includes]
    command = ["g++", *flags, "-fsyntax-only", "-x", "c++", "-"]
    done = subprocess.run(command, input=f"#include <runnel/{name}>\n", capture_output=True, text=True, check=False)
    return [f"{name} does not compile alone:\n{done.stderr}"] if done.returncode != 0 else []


def faults_of(name: str) -> list[str]:
    return layering_faults(name, (LIBRARY / name).read_text()) + compiler_faults(name)


def main() -> int:
    # implementation.hpp is the whole library, which the package/headers_alone test compiles.
    names = sorted({path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.hpp")} - {"implementation.hpp"})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [fault for found in pool.map(faults_of, names) for fault in found]
    print(*faults, f"{len(names)} headers, {len(faults)} faults", sep="\n")
    return 1 if faults or not names else 0


if __name__ == "__main__":
    sys.exit(main())
