"""Checks that includes point only down the layers and form no cycle, and that the program needs only public headers."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include/runnel"
COMPILED = ROOT / "detail"

STACK = ["core", "text", "trace", "graph", "ops", "devices", "data", "kernels", "executors", "session"]
# The layers of include/runnel that each may include. io stands beside the stack, and runnel.hpp on top of both. Nothing
# includes those that have targets of their own. include/runnel/detail/LAYER belongs to LAYER.
HEADER_LAYERS = {layer: set(STACK[: i + 1]) for i, layer in enumerate(STACK)} | {
    "io": {"core", "graph", "io"},
    "cuda": {*STACK[: STACK.index("executors")], "cuda"},
    "testing": {*STACK, "testing"},
    "remote": {*STACK, "remote"},
    "builder": {*STACK, "builder"},
    "train": {*STACK, "io", "builder", "train"},
    "mpi": {*STACK, "builder", "train", "mpi"},
    "runnel": {*STACK, "io"},
}

# The folders of include/runnel/detail that are not named after their layer.
PRIVATE_FOLDERS = {"threads": "devices"}

# The folders of detail/, lowest first, each with the layers of headers that it adds to those of the folders below it.
COMPILED_LAYERS = {
    "core": {"core"},
    "files": set(),
    "text": {"text"},
    "graph": {"graph"},
    "ops": {"ops"},
    "formats": {"io"},
    "trace": {"trace"},
    "threads": {"devices"},
    "devices": {"data", "kernels", "executors"},
    "vector": set(),
    "runtime": set(),
    "kernels": set(),
    "images": set(),
    "ir": set(),
    "passes": set(),
    "schedule": set(),
    "executors": set(),
    "standard": {"builder"},
    "session": {"session"},
    "builder": set(),
    "data": set(),
    "train": {"train"},
}
# Each has a target of its own, so none includes another.
OPTIONAL_LAYERS = {"libtensorflow", "mpi", "remote", "testing"}


def includes_of(file: Path) -> list[Path]:
    """Those of the project's own files."""
    found = re.findall(r'^\s*#\s*include\s*(?:<runnel/(.+?)>|"(.+?)")', file.read_text(), re.MULTILINE)
    return [(HEADERS / public if public else file.parent / local).resolve() for public, local in found]


def header_layer(header: Path) -> str:
    """That of kernels.hpp, kernels/cpu/pad.hpp and detail/kernels/formula.hpp is kernels."""
    folder = header.relative_to(HEADERS).as_posix().removeprefix("detail/").split("/")[0].removesuffix(".hpp")
    return PRIVATE_FOLDERS.get(folder, folder)


def may_include(file: Path, included: Path) -> bool:
    is_header = included.is_relative_to(HEADERS)
    if file.is_relative_to(HEADERS):
        return is_header and header_layer(included) in HEADER_LAYERS.get(header_layer(file), set())
    if not file.is_relative_to(COMPILED):
        return included.parent == file.parent or (is_header and not included.is_relative_to(HEADERS / "detail"))
    layer, order = file.relative_to(COMPILED).parts[0], list(COMPILED_LAYERS)
    below = order if layer in OPTIONAL_LAYERS else order[: order.index(layer) + 1] if layer in order else []
    own = {layer} & OPTIONAL_LAYERS
    if is_header:
        return header_layer(included) in own.union(*(COMPILED_LAYERS[name] for name in below))
    return included.is_relative_to(COMPILED) and included.relative_to(COMPILED).parts[0] in {*below, *own}


def faults() -> list[str]:
    program = ROOT / "tools/runnel"
    files = [file for folder in (HEADERS, COMPILED, program) for file in sorted(folder.rglob("*"))]
    whole_library = (HEADERS / "implementation.hpp", COMPILED / "sources.hpp")
    graph = {f: includes_of(f) for f in files if f.suffix in (".hpp", ".cpp", ".inl") and f not in whole_library}
    found = [
        f"{file.relative_to(ROOT)} may not include {included.relative_to(ROOT)}"
        for file, includes in graph.items()
        for included in includes
        if not may_include(file, included)
    ]
    found += [
        f"{file.relative_to(ROOT)} names something of runnel::detail"
        for file in graph
        if file.is_relative_to(program) and "detail::" in file.read_text()
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append("these include each other: " + ", ".join(str(file.relative_to(ROOT)) for file in error.args[1]))
    return found


if __name__ == "__main__":
    all_faults = faults()
    print(*all_faults, f"{len(all_faults)} faults in the layers", sep="\n")
    sys.exit(bool(all_faults))
