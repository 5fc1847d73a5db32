"""Builds the programs in bench/peer, each with the library in a peer's Python package."""

from __future__ import annotations

import hashlib
import importlib.metadata
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "peer"


@dataclass(frozen=True)
class Peer:
    name: str  # of its source and of its package's folder
    title: str
    distribution: str
    libraries: list[str]  # patterns in the package's folder
    variants: dict[str, dict[str, str]]  # environments to time it in, of which the fastest counts
    reads_onnx: bool = False
    has_avx2_switch: bool = True

    def version(self) -> str:
        return importlib.metadata.version(self.distribution)


PEERS = [
    Peer(
        "tensorflow",
        "TensorFlow",
        "tensorflow-cpu",
        ["libtensorflow_cc.so.2", "libtensorflow_framework.so.2"],
        {"oneDNN on": {"TF_ENABLE_ONEDNN_OPTS": "1"}, "oneDNN off": {"TF_ENABLE_ONEDNN_OPTS": "0"}},
    ),
    Peer(
        "onnxruntime",
        "ONNX Runtime",
        "onnxruntime",
        ["capi/libonnxruntime.so.*"],
        {"": {"ORT_DISABLE_TELEMETRY": "1"}},
        reads_onnx=True,
        has_avx2_switch=False,
    ),
    Peer("openvino", "OpenVINO", "openvino", ["libs/libopenvino_c.so.*"], {"": {}}),
]


def build(peer: Peer, work: Path) -> Path:
    """The peer's program, which is built again when its sources or the peer's version change."""
    package = Path(str(importlib.metadata.distribution(peer.distribution).locate_file(peer.name)))
    sources = [SOURCES / "main.cpp", SOURCES / f"{peer.name}.cpp"]
    recipe = b"".join(path.read_bytes() for path in [*sources, SOURCES / "peer.hpp"]) + bytes(package)
    folder = work / "peers" / f"{peer.name}-{peer.version()}-{hashlib.sha256(recipe).hexdigest()[:8]}"
    program = folder / peer.name
    if program.exists():
        return program

    print(f"Building the timer for {peer.title}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    libraries = [next(package.glob(pattern)) for pattern in peer.libraries]
    if peer.name == "onnxruntime":
        headers = next((work / "onnxruntime/include").rglob("onnxruntime_cxx_api.h")).parent
        soname = folder / "libonnxruntime.so.1"  # which the wheel lacks
        soname.unlink(missing_ok=True)
        soname.symlink_to(libraries[0])
    else:
        headers = package / "include"
    linking = [f"-Wl,-rpath,{libraries[0].parent}:{folder}", "-Wl,--allow-shlib-undefined"]
    compiling = ["-std=c++20", "-O2", "-Wall", "-Wextra", "-isystem", str(headers)]
    subprocess.run(["c++", *compiling, *sources, *libraries, *linking, "-o", program], check=True)
    return program
