#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Times each token of distilgpt2, as keras-hub exports it, against ONNX Runtime, and checks that their texts agree.

    pip install tensorflow-cpu 'keras<3.16' keras-hub sentencepiece safetensors huggingface-hub onnx onnxruntime
    bench/compare_language.py build/bin/runnel FOLDER

Runnel runs the whole `generate_step`. That starts with a pass over the cache's whole capacity, so a token's time is the
difference between a run that writes many and one that writes one. ONNX Runtime gets the same weights in its own fused
ops, with a cache that grows, and is timed at the same positions.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

PRESET = "distilbert/distilgpt2"
LAYERS, HEADS, WIDTH = 6, 12, 768
TOKENS = 48


def export_keras(path: Path) -> None:
    import keras
    import keras_hub
    import tensorflow as tf

    model = keras_hub.models.GPT2CausalLM.from_preset(f"hf://{PRESET}", preprocessor=None)
    model.compile(sampler="greedy")
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "generate",
        lambda ids, mask: model.generate_step({"token_ids": ids, "padding_mask": mask})["token_ids"],
        [tf.TensorSpec([None, None], tf.int32, "ids"), tf.TensorSpec([None, None], tf.bool, "mask")],
    )
    archive.write_out(str(path), verbose=False)


def export_onnx(path: Path, int8_path: Path) -> None:
    import onnx
    from huggingface_hub import hf_hub_download
    from onnx import TensorProto, helper, numpy_helper
    from onnxruntime.quantization import quantize_dynamic
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download(PRESET, "model.safetensors"))
    weights = {name.removeprefix("transformer."): value for name, value in stored.items()}
    weights["head"] = np.ascontiguousarray(weights["wte.weight"].T)
    nodes: list[Any] = []

    def add(op: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [f"value{len(nodes)}", *also], **attributes))
        return f"value{len(nodes) - 1}"

    def norm(x: str, name: str) -> str:
        return add("LayerNormalization", x, f"{name}.weight", f"{name}.bias")

    def dense(x: str, name: str) -> str:
        return add("Add", add("MatMul", x, f"{name}.weight"), f"{name}.bias")

    x = add("Add", add("Gather", "wte.weight", "ids"), add("Gather", "wpe.weight", "positions"))
    for i in range(LAYERS):
        operands = norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn.weight", f"h.{i}.attn.c_attn.bias", "", f"past{i}"
        attended = add(
            "Attention", *operands, also=(f"present{i}",), domain="com.microsoft", num_heads=HEADS, unidirectional=1
        )
        x = add("Add", x, dense(attended, f"h.{i}.attn.c_proj"))
        hidden = add("FastGelu", dense(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc"), domain="com.microsoft")
        x = add("Add", x, dense(hidden, f"h.{i}.mlp.c_proj"))
    logits = add("MatMul", norm(x, "ln_f"), "head")

    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "new"]) for name in ("ids", "positions")]
    inputs += [
        helper.make_tensor_value_info(f"past{i}", TensorProto.FLOAT, [2, 1, HEADS, "old", WIDTH // HEADS])
        for i in range(LAYERS)
    ]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        for name in (logits, *(f"present{i}" for i in range(LAYERS)))
    ]
    used = {name for node in nodes for name in node.input}
    constants = [numpy_helper.from_array(value, name) for name, value in weights.items() if name in used]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "gpt2", inputs, outputs, constants), opset_imports=opsets, ir_version=9
        ),
        path,
    )
    quantize_dynamic(path, int8_path, extra_options={"DefaultTensorType": TensorProto.FLOAT})


def time_onnx(path: Path, prompt: Any, threads: int) -> tuple[float, list[int]]:
    """Returns the seconds of a token, and the tokens."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    past = [np.zeros((2, 1, HEADS, 0, WIDTH // HEADS), np.float32)] * LAYERS
    ids, tokens, seconds = prompt.astype(np.int64), [], []
    for _ in range(TOKENS):
        start = time.perf_counter()
        feeds = {"ids": ids[None], "positions": past[0].shape[3] + np.arange(len(ids))[None]}
        logits, *past = session.run(None, feeds | {f"past{i}": part for i, part in enumerate(past)})
        ids = logits[0, -1:].argmax(-1)
        seconds.append(time.perf_counter() - start)
        tokens.append(int(ids[0]))
    return statistics.mean(seconds[1:]), tokens


def time_runnel(command: list[Any], folder: Path, text: Any) -> tuple[float, list[int], float]:
    """Returns the seconds of a token, the tokens, and the peak memory in MB."""

    def generate(count: int) -> Any:
        mask = np.arange(len(text)) < len(text) - count
        np.save(folder / "ids.npy", (text * mask)[None].astype(np.int32))
        np.save(folder / "mask.npy", mask[None])
        flags = ["--feed", f"ids={folder}/ids.npy", "--feed", f"mask={folder}/mask.npy", "--out", f"{folder}/out"]
        return json.loads(
            subprocess.run([*command, *flags, "--json", "--seconds", "2"], stdout=subprocess.PIPE, check=True).stdout
        )

    one, many = generate(1), generate(TOKENS)
    tokens = np.load(folder / "out" / "0.npy")[0, -TOKENS:].tolist()
    return (many["min_us"] - one["min_us"]) / 1e6 / (TOKENS - 1), tokens, many["peak_mb"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runnel", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the exported models")
    parser.add_argument("--capacities", type=int, nargs="+", default=[64, 512])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--precisions", nargs="+", default=["float32", "int8"])
    options = parser.parse_args()
    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "keras").exists():
        export_keras(folder / "keras")
    if not (folder / "int8.onnx").exists():
        export_onnx(folder / "float32.onnx", folder / "int8.onnx")

    print("| Precision | Capacity | Threads | Runnel, ms | ONNX Runtime, ms | Ratio | Peak memory, MB | Same tokens |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    for precision in options.precisions:
        for capacity in options.capacities:
            text = np.random.default_rng(0).integers(300, 5000, capacity)
            for threads in options.threads:
                command = [options.runnel, "bench", folder / "keras", "--signature", "generate"]
                ours, tokens, memory = time_runnel(
                    [*command, "--threads", str(threads), "--precision", precision], folder, text
                )
                theirs, their_tokens = time_onnx(folder / f"{precision}.onnx", text[:-TOKENS], threads)
                if precision == "float32" and tokens != their_tokens:
                    raise SystemExit(f"The tokens differ: {tokens} against {their_tokens}")
                figures = f"{ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f} | {memory:.0f}"
                print(f"| {precision} | {capacity} | {threads} | {figures} | {tokens == their_tokens} |", flush=True)


if __name__ == "__main__":
    main()
