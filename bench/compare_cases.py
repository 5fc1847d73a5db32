"""What is timed: a model with its feeds and the outputs that it must give."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_RELATIVE_ERROR = 1e-3  # of the whole output's norm
MAX_NARROW_ERROR = 0.75  # random weights magnify rounding, so this only tells a result from noise, whose error is 1.4


class RunError(Exception):
    """A runner failed, or gave a wrong output."""


@dataclass
class Case:
    name: str
    model: Path
    feeds: dict[str, Array]
    fetches: dict[str, Array]
    signature: str | None = None  # with one, the feeds and fetches are its keys
    most_error: float = MAX_RELATIVE_ERROR
    # For TensorFlow's C API, which knows nothing of signatures:
    tags: list[str] = field(default_factory=list)
    feed_tensors: dict[str, str] = field(default_factory=dict)
    fetch_tensors: dict[str, str] = field(default_factory=dict)

    def check(self, outputs: list[Array]) -> float:
        """Returns the largest relative error."""
        worst = 0.0
        for (name, want), got in zip(self.fetches.items(), outputs, strict=True):
            if got.shape != want.shape:
                raise RunError(f"{name} has the shape {got.shape}, not {want.shape}")
            if want.dtype.kind != "f":
                if not np.array_equal(got, want):
                    raise RunError(f"{name} is wrong")
                continue
            error, norm = np.linalg.norm(got - want), np.linalg.norm(want)
            if not error <= self.most_error * norm:
                raise RunError(f"{name} is off by {error:.2g}, and its norm is {norm:.2g}")
            worst = max(worst, float(error / norm) if error else 0)
        return worst


def benchmark_case(name: str, folder: Path) -> Case:
    """A model that make_models.py wrote."""
    feed, expected = (np.load(folder / f"{name}.{side}.npy") for side in ("in", "out"))
    return Case(name, folder / f"{name}.pb", {"x": feed}, {"y": expected})


def refusal(model: Path) -> str | None:
    """Why a converter did not write this model, if it did not."""
    reason = model.with_name(f"{model.name}.error")
    return reason.read_text() if reason.exists() else None


def is_made(name: str, folder: Path, formats: list[str]) -> bool:
    models = (folder / f"{name}.{suffix}" for suffix in formats)
    return all(model.exists() or refusal(model) for model in models)


def make_models(names: list[str], folder: Path, batch: int | None, formats: list[str]) -> None:
    """Makes those that the folder lacks."""
    if missing := [name for name in names if not is_made(name, folder, formats)]:
        print(f"Making {', '.join(missing)} in {folder}", file=sys.stderr)
        script = Path(__file__).with_name("make_models.py")
        flags = ["--formats", *formats, *([f"--batch={batch}"] if batch else [])]
        quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
        subprocess.run([sys.executable, script, folder, *missing, *flags], env=quiet, stdout=sys.stderr, check=True)


def benchmark_cases(names: list[str], work: Path, batch: int | None, precision: str | None) -> list[Case]:
    folder = work / (f"models-batch-{batch}" if batch else "models")
    make_models(names, folder, batch, ["pb", "onnx", "tflite"])
    if kind := {"int8": "dynamic", "int8-file": "int8"}.get(precision or ""):
        make_models(names, folder, batch, [f"{kind}.onnx", f"{kind}.tflite"])
    cases = [benchmark_case(name, folder) for name in names]
    return [replace(case, most_error=MAX_NARROW_ERROR) for case in cases] if precision else cases


def as_tflite(case: Case) -> Case:
    """The same case on the fully quantised file, whose ends the converter has named."""
    (feed,), (expected,) = case.feeds.values(), case.fetches.values()
    model = case.model.with_suffix(".int8.tflite")
    return replace(case, model=model, feeds={"x": feed}, fetches={"Identity": expected})


def resolve_signature(case: Case) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel  # takes seconds, so only when it is needed

    graphs = SavedModel.FromString((case.model / "saved_model.pb").read_bytes()).meta_graphs
    graph = next((graph for graph in graphs if "serve" in graph.meta_info_def.tags), graphs[0])
    case.tags = list(graph.meta_info_def.tags)
    if case.signature:
        signature = graph.signature_def[case.signature]
        case.feed_tensors = {key: tensor.name for key, tensor in signature.inputs.items()}
        case.fetch_tensors = {key: tensor.name for key, tensor in signature.outputs.items()}


def suite_cases(folder: Path, parts: list[str]) -> list[Case]:
    """The cases of the conformance suites in a folder: all, or those with one of the parts in their name."""
    cases = []
    for suite in sorted(folder.glob("*.npz")):
        with np.load(suite) as archive:
            for entry in json.loads(archive["index"].tobytes()):
                name = entry["name"]
                if parts and not any(part in name for part in parts):
                    continue
                stateful = entry["repeat"] != 1 or any(entry[key] for key in ("checkpoint", "init", "targets"))
                if stateful or entry["error"] or not isinstance(entry["model"], str):
                    print(f"Leaving out {name}, which is not one plain run of a model's file", file=sys.stderr)
                    continue
                feeds, fetches = (
                    {key: archive[at] for key, at in entry[side].items()} for side in ("feeds", "fetches")
                )
                cases.append(Case(name, folder / entry["model"], feeds, fetches, entry["signature"]))
    for case in cases:
        if case.model.is_dir():
            resolve_signature(case)
    return cases
