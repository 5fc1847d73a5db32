"""What is timed: a model with its feeds and the outputs that it must give."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_RELATIVE_ERROR = 1e-3  # of the whole output's norm


class RunError(Exception):
    """A runner failed, or gave a wrong output."""


@dataclass
class Case:
    name: str
    model: Path
    feeds: dict[str, Array]
    fetches: dict[str, Array]
    signature: str | None = None  # with one, the feeds and fetches are its keys
    # For TensorFlow's C API, which knows nothing of signatures:
    tags: list[str] = field(default_factory=list)
    feed_tensors: dict[str, str] = field(default_factory=dict)
    fetch_tensors: dict[str, str] = field(default_factory=dict)

    def check(self, outputs: list[Array]) -> None:
        for (name, want), got in zip(self.fetches.items(), outputs, strict=True):
            if got.shape != want.shape:
                raise RunError(f"{name} has the shape {got.shape}, not {want.shape}")
            if want.dtype.kind != "f":
                if not np.array_equal(got, want):
                    raise RunError(f"{name} is wrong")
                continue
            error, norm = np.linalg.norm(got - want), np.linalg.norm(want)
            if not error <= MAX_RELATIVE_ERROR * norm:
                raise RunError(f"{name} is off by {error:.2g}, and its norm is {norm:.2g}")


def benchmark_case(name: str, folder: Path) -> Case:
    """A model that make_models.py wrote."""
    feed, expected = (np.load(folder / f"{name}.{side}.npy") for side in ("in", "out"))
    return Case(name, folder / f"{name}.pb", {"x": feed}, {"y": expected})


def refusal(model: Path) -> str | None:
    """Why a converter did not write this model, if it did not."""
    reason = model.with_name(f"{model.name}.error")
    return reason.read_text() if reason.exists() else None


def is_made(name: str, folder: Path) -> bool:
    models = (folder / f"{name}.{suffix}" for suffix in ("pb", "onnx", "tflite"))
    return all(model.exists() or refusal(model) for model in models)


def benchmark_cases(names: list[str], work: Path, batch: int | None) -> list[Case]:
    """Makes the models that the work folder lacks."""
    folder = work / (f"models-batch-{batch}" if batch else "models")
    if missing := [name for name in names if not is_made(name, folder)]:
        print(f"Making {', '.join(missing)} in {folder}", file=sys.stderr)
        script = Path(__file__).with_name("make_models.py")
        flags = [f"--batch={batch}"] if batch else []
        quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
        subprocess.run([sys.executable, script, folder, *missing, *flags], env=quiet, stdout=sys.stderr, check=True)
    return [benchmark_case(name, folder) for name in names]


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
