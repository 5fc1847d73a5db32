"""Runs clang-tidy on all of the project's C++.

Most of clang-tidy's time goes on the headers that every file includes again. So the library is checked as one
translation unit, with every public header, and so are the sources that one program has in one folder.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ["bench", "cuda", "detail", "examples", "test", "tools"]


@dataclass
class Unit:
    name: str
    files: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def sources_of(file: Path) -> list[Path]:
    """Itself, unless CMake made it to compile several as one."""
    if file.parent.name != "Unity":
        return [file]
    return [Path(name).resolve() for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)]


def read_units(build: Path) -> list[Unit]:
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        files = sources_of(Path(entry["file"]).resolve())
        file = files[0]
        if file.suffix == ".cu":  # clang 19 cannot read CUDA 13
            continue
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = next(part for part in Path(words[output + 1]).parts if part.endswith(".dir")).removesuffix(".dir")
        name = target if target == "runnel" else f"{file.parent.relative_to(ROOT)}/{target}"
        if file.suffix == ".c" or file.name == "unimplemented.cpp":  # quick to read, and their names may clash
            name = f"{file.relative_to(ROOT).with_suffix('')}"
            units.pop(name, None)  # two programs may share a source
        unit = units.setdefault(name, Unit(name))
        # main.cpp goes first, since it may configure a header that the others include too.
        unit.files = files + unit.files if file.name == "main.cpp" else unit.files + files
        unit.flags += words[1:output]  # a source may have definitions of its own

    # The units of runnel::cuda and runnel::mpi have those targets' headers.
    headers = sorted(
        header for header in (ROOT / "include").rglob("*.hpp") if header.parent.name not in ("cuda", "mpi")
    )
    # This file stands in for detail/images/, so the two cannot be in one unit.
    no_images = ROOT / "detail/kernels/no_images.cpp"
    units["runnel_no_images"] = Unit("runnel_no_images", [no_images], units["runnel"].flags)
    source_list = (ROOT / "detail/sources.hpp").read_text()
    listed = re.findall(r'^#include "(.+)"', source_list, re.MULTILINE)
    # They go in the order of that list, and with its macros, as in a build from the headers alone.
    units["runnel"].files = [ROOT / "detail" / name for name in listed if ROOT / "detail" / name != no_images]
    units["runnel"].flags += [f"-D{name}=" for name in re.findall(r"^#define (\w+)$", source_list, re.MULTILINE)]
    units["runnel"].files += [header for header in headers if header.name != "implementation.hpp"]
    return list(units.values())


def tidy(unit: Unit, build: Path) -> bool:
    source = build / "units" / f"{unit.name}{'.c' if unit.files[0].suffix == '.c' else '.cpp'}"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in unit.files))

    start = time.monotonic()
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *unit.flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"{unit.name}: {len(unit.files)} files, {time.monotonic() - start:.0f} s", flush=True)
    if done.returncode != 0:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with compile_commands.json")
    parser.add_argument("-k", "--match", default="", help="only the units whose name matches this regex")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    units = read_units(arguments.build)
    sources = {file for folder in FOLDERS for file in (ROOT / folder).rglob("*.cpp")}
    for file in sorted(sources.difference(*(unit.files for unit in units))):
        print(f"{file.relative_to(ROOT)}: skipped, since CMake does not build it", flush=True)

    units = [unit for unit in units if re.search(arguments.match, unit.name)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = list(pool.map(lambda unit: tidy(unit, arguments.build), units))
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
