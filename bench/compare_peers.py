"""Builds the programs in bench/peer, each with the library in a peer's Python package."""

from __future__ import annotations

import hashlib
import importlib.metadata
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "peer"


@dataclass(frozen=True)
class Variant:
    """One way to run a peer."""

    name: str = ""
    suffix: str = ""  # of the converted model that it reads, if it does not read TensorFlow's own
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Peer:
    name: str  # of its source
    title: str
    distribution: str
    package: str
    libraries: list[str]  # patterns in the package's folder
    variants: list[Variant]  # of which the fastest counts
    has_avx2_switch: bool = True

    def version(self) -> str:
        return importlib.metadata.version(self.distribution)


PEERS = [
    Peer(
        "tensorflow",
        "TensorFlow",
        "tensorflow-cpu",
        "tensorflow",
        ["libtensorflow_cc.so.2", "libtensorflow_framework.so.2"],
        [
            Variant("with oneDNN", environment={"TF_ENABLE_ONEDNN_OPTS": "1"}),
            Variant("without oneDNN", environment={"TF_ENABLE_ONEDNN_OPTS": "0"}),
        ],
    ),
    Peer(
        "onnxruntime",
        "ONNX Runtime",
        "onnxruntime",
        "onnxruntime",
        ["capi/libonnxruntime.so.*"],
        [Variant(suffix=".onnx", environment={"ORT_DISABLE_TELEMETRY": "1"})],
        has_avx2_switch=False,
    ),
    Peer(
        "openvino",
        "OpenVINO",
        "openvino",
        "openvino",
        ["libs/libopenvino_c.so.*"],
        [Variant("from the GraphDef"), Variant("from ONNX", ".onnx")],
    ),
    Peer(
        "litert",
        "LiteRT",
        "ai-edge-litert",
        "ai_edge_litert",
        ["libLiteRt.so"],
        [Variant(suffix=".tflite")],
        has_avx2_switch=False,
    ),
]


def in_precision(peer: Peer, precision: str | None) -> Peer:
    """The peer with the variants that are like that --precision of bench/compare."""
    if precision == "bfloat16":
        return replace(peer, variants=[replace(one, environment={"PEER_PRECISION": "bf16"}) for one in peer.variants])
    if not precision:
        return peer
    kind = "dynamic" if precision == "int8" else "int8"
    variants = peer.variants
    if peer.name == "openvino":
        variants = [Variant("from ONNX", ".onnx"), Variant("from the .tflite file", ".tflite")]
    return replace(peer, variants=[replace(one, suffix=f".{kind}{one.suffix}") for one in variants])


def build(peer: Peer, work: Path) -> Path:
    """The peer's program, which is built again when its sources or the peer's version change."""
    package = Path(str(importlib.metadata.distribution(peer.distribution).locate_file(peer.package)))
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
