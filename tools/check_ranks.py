"""Checks that Runnel's libtensorflow knows the rank of a tensor wherever TensorFlow's does, and contradicts no size.

    tools/check_ranks.py build/libtensorflow/lib/libtensorflow.so.2 ../shared/conformance models today

It imports or loads the models of those conformance suites through the C API of both libraries, and asks about every
tensor. It needs TensorFlow's wheel.
"""

import argparse
import ctypes
import importlib.util
import json
import multiprocessing
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

Shapes = dict[str, tuple[str, list[int] | None]]  # for each tensor, its op and its sizes


class Output(ctypes.Structure):
    _fields_ = (("operation", ctypes.c_void_p), ("index", ctypes.c_int))


class Handle(ctypes.c_void_p):
    """Unlike a plain pointer, ctypes does not turn it into an integer."""


class Library:
    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        makers = "NewStatus NewGraph NewBufferFromString NewImportGraphDefOptions NewSessionOptions"
        for name in [*makers.split(), "LoadSessionFromSavedModel", "GraphNextOperation"]:
            getattr(self.c, f"TF_{name}").restype = Handle
        self.c.TF_OperationName.restype = self.c.TF_OperationOpType.restype = ctypes.c_char_p

    def shapes(self, model: bytes | Path) -> Shapes | None:
        """None if the library refuses the model."""
        c = self.c
        status, graph = c.TF_NewStatus(), c.TF_NewGraph()
        if isinstance(model, bytes):
            buffer = c.TF_NewBufferFromString(model, ctypes.c_size_t(len(model)))
            c.TF_GraphImportGraphDef(graph, buffer, c.TF_NewImportGraphDefOptions(), status)
            c.TF_DeleteBuffer(buffer)
        else:
            tags, options = (ctypes.c_char_p * 1)(b"serve"), c.TF_NewSessionOptions()
            if session := c.TF_LoadSessionFromSavedModel(options, None, bytes(model), tags, 1, graph, None, status):
                c.TF_DeleteSession(session, status)
        shapes = dict(self.tensors(graph, status)) if c.TF_GetCode(status) == 0 else None
        c.TF_DeleteGraph(graph)
        return shapes

    def tensors(self, graph: Handle, status: Handle) -> Iterator[tuple[str, tuple[str, list[int] | None]]]:
        c, position = self.c, ctypes.c_size_t(0)
        while operation := c.TF_GraphNextOperation(graph, ctypes.byref(position)):
            name, op = c.TF_OperationName(operation).decode(), c.TF_OperationOpType(operation).decode()
            for index in range(c.TF_OperationNumOutputs(operation)):
                output = Output(operation.value, index)
                rank = c.TF_GraphGetTensorNumDims(graph, output, status)
                dims = (ctypes.c_int64 * max(rank, 0))()
                c.TF_GraphGetTensorShape(graph, output, dims, rank, status)
                yield f"{name}:{index}", (op, list(dims) if rank >= 0 else None)


def models_in(suites: list[Path]) -> dict[str, bytes | Path]:
    """The binary GraphDefs and the SavedModels of the cases that run, each once."""
    models: dict[bytes | Path, str] = {}
    for file in sorted(file for suite in suites for file in ([suite] if suite.is_file() else suite.rglob("*.npz"))):
        with np.load(file) as archive:
            for case in json.loads(archive["index"].tobytes()) if "index" in archive else []:
                model = case["model"]
                source = archive[model["array"]].tobytes() if isinstance(model, dict) else file.parent / model
                if isinstance(source, Path) and source.is_file():
                    source = source.read_bytes()
                if not case["error"]:
                    models.setdefault(source, f"{file.stem}/{case['name']}")
    return {name: model for model, name in models.items()}


def all_shapes(path: Path, suites: list[Path]) -> dict[str, Shapes | None]:
    library = Library(path)
    return {name: library.shapes(model) for name, model in models_in(suites).items()}


def faults_of(ours: Shapes | None, theirs: Shapes) -> Iterator[str]:
    if ours is None:
        yield "it is refused"
        return
    for tensor, (op, expected) in theirs.items():
        got = ours[tensor][1]
        if expected is None:
            continue
        if (
            got is None
            or len(got) != len(expected)
            or any(a != b and min(a, b) >= 0 for a, b in zip(got, expected, strict=True))
        ):
            yield f"{tensor} ({op}) is {got}, not {expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path)
    parser.add_argument("conformance", type=Path)
    parser.add_argument("suites", nargs="+")
    options = parser.parse_args()
    package = importlib.util.find_spec("tensorflow")
    assert package is not None and package.origin is not None
    suites = [options.conformance / suite for suite in options.suites]
    libraries = [options.library.resolve(), Path(package.origin).parent / "libtensorflow_cc.so.2"]
    # The two have the same names, so each gets a process of its own.
    with multiprocessing.get_context("spawn").Pool(2, maxtasksperchild=1) as pool:
        ours, theirs = pool.starmap(all_shapes, [(library, suites) for library in libraries], chunksize=1)

    compared = {name: shapes for name, shapes in theirs.items() if shapes is not None}
    faults = {name: list(faults_of(ours[name], shapes)) for name, shapes in compared.items()}
    for name, found in faults.items():
        if found:
            print(f"{name}: {len(found)} faults, first {found[0]}")
    ranks = sum(dims is not None for shapes in compared.values() for _, dims in shapes.values())
    fault_count = sum(map(len, faults.values()))
    print(f"{len(compared)} models, in which TensorFlow knows {ranks} ranks; {fault_count} faults")
    return 1 if fault_count or not ranks else 0


if __name__ == "__main__":
    sys.exit(main())
