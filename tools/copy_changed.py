#!/usr/bin/env python3
"""Makes a folder a copy of the checkout, but leaves alone each file whose bytes are the same.

A checkout that is sent to another machine again arrives with new dates, from which Ninja would build all of it anew.
"""

from __future__ import annotations

import argparse
import filecmp
import shutil
from pathlib import Path


def files_of(root: Path) -> set[Path]:
    entries = [entry for entry in root.iterdir() if not entry.name.startswith(("build", "."))]
    paths = [path for entry in entries for path in (entry, *entry.rglob("*"))]
    return {path.relative_to(root) for path in paths if path.is_file()}


def copy_changed(source: Path, copy: Path) -> None:
    copy.mkdir(parents=True, exist_ok=True)
    wanted, present = files_of(source), files_of(copy)
    for path in present - wanted:
        (copy / path).unlink()
    for path in wanted:
        if path not in present or not filecmp.cmp(source / path, copy / path, shallow=False):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / path, copy / path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("copy", type=Path)
    options = parser.parse_args()
    copy_changed(options.source, options.copy)
