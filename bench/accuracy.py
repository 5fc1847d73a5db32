#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Shows what each precision costs on trained weights, beside LiteRT on the same quantised files.

    apt-get install dataset-fashion-mnist fortunes mate-backgrounds
    pip install -r tools/check_models.requirements.txt ai-edge-litert pillow
    tools/check_models.py FOLDER microsoft-resnet-50 distilbert-sst-2 --export-only
    bench/accuracy.py FOLDER

Only Fashion-MNIST has labels. The other two get crops of photographs and short sayings, and are held to their own
float32 results. The error is the norm of the difference from those, over their norm. float32 is sure of a class that
it gives a probability above one half.
"""

from __future__ import annotations

import argparse
import gzip
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from compare_options import ROOT
from numpy.typing import NDArray

Array = NDArray[Any]
Feeds = dict[str, Array]


@dataclass
class Task:
    model: Path
    feeds: Feeds
    output: str
    labels: Array | None = None
    # Other examples than those that are tested. Without them, no file is fully quantised.
    calibration: Feeds | None = None


def fashion(_: Path) -> Task:
    def read(name: str, header: int) -> Array:
        path = Path(f"/usr/share/datasets/fashion-mnist/{name}-ubyte.gz")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, -1, header)

    def images(split: str, count: int) -> Feeds:
        return {"images": read(f"{split}-images-idx3", 16).reshape(-1, 28, 28, 1)[:count] / np.float32(255)}

    labels = read("t10k-labels-idx1", 8)
    return Task(ROOT / "examples/fashion/model", images("t10k", 10_000), "probabilities", labels, images("train", 500))


def resnet(folder: Path) -> Task:
    from PIL import Image

    random = np.random.default_rng(0)
    photos = [Image.open(path) for path in sorted(Path("/usr/share/backgrounds/mate/nature").glob("*.jpg"))]

    def crop(photo: Any) -> Array:
        side = int(min(photo.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(size - side + 1)) for size in photo.size)
        pixels = np.asarray(photo.resize((224, 224), box=(left, top, left + side, top + side))) / 255
        normalized = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]  # ImageNet's mean and deviation
        return np.asarray(normalized.transpose(2, 0, 1), np.float32)

    def crops(count: int) -> Feeds:
        return {"inputs": np.stack([crop(photos[i % len(photos)]) for i in range(count)])}

    return Task(folder / "microsoft-resnet-50/model", crops(120), "logits", calibration=crops(24))


def distilbert(folder: Path) -> Task:
    import transformers

    sayings = Path("/usr/share/games/fortunes/people").read_text().split("\n%\n")[:300]
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    tokens = tokenizer(sayings, padding=True, truncation=True, max_length=32)
    feeds = {key: np.array(value, np.int32) for key, value in tokens.items()}
    return Task(folder / "distilbert-sst-2/model", feeds, "logits")


TASKS: dict[str, Callable[[Path], Task]] = {"fashion": fashion, "resnet": resnet, "distilbert": distilbert}


def examples(feeds: Feeds) -> Iterator[Feeds]:
    for rows in zip(*feeds.values(), strict=True):
        yield {key: row[None] for key, row in zip(feeds, rows, strict=True)}


def quantized_file(task: Task, path: Path, calibration: Feeds | None) -> Path:
    if not path.exists():
        converter = tf.lite.TFLiteConverter.from_saved_model(str(task.model), ["serving_default"])
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if calibration:
            converter.representative_dataset = lambda: examples(calibration)
        path.write_bytes(converter.convert())
    return path


def run_runnel(task: Task, command: list[str]) -> Array:
    with tempfile.TemporaryDirectory() as scratch:
        for key, value in task.feeds.items():
            np.save(f"{scratch}/{key}.npy", value)
        feeds = [f"--feed={key}={scratch}/{key}.npy" for key in task.feeds]
        subprocess.run([*command, *feeds, f"--fetch={task.output}", f"--out={scratch}"], check=True)
        return np.asarray(np.load(f"{scratch}/0.npy"))


def run_litert(task: Task, file: Path) -> Array:
    runner = Interpreter(str(file), num_threads=2).get_signature_runner("serving_default")
    return np.concatenate([runner(**feeds)[task.output] for feeds in examples(task.feeds)])


def results_of(name: str, task: Task, folder: Path, runnel: str) -> Iterator[tuple[str, Array]]:
    """Each setting with its scores, float32 first."""
    command = [runnel, "run", "--threads=2"]
    for precision in ("float32", "bfloat16", "int8"):
        yield f"`--precision {precision}`", run_runnel(task, [*command, str(task.model), f"--precision={precision}"])
    kinds = {"dynamic-range": None} | ({"int8": task.calibration} if task.calibration else {})
    for kind, calibration in kinds.items():
        file = quantized_file(task, folder / f"{name}-{kind}.tflite", calibration)
        yield f"The {kind} file", run_runnel(task, [*command, str(file)])
        yield "The same in LiteRT", run_litert(task, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where check_models.py exported; the quantised files go there too")
    parser.add_argument("--models", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--runnel", default=str(ROOT / "build/bin/runnel"), help="the program to check")
    options = parser.parse_args()

    print("| Model | Setting | Error | Same class as float32 | Where that is sure | Right class |")
    print("|---|---|--:|--:|--:|--:|")
    for name in options.models:
        task = TASKS[name](options.folder)
        exact = None
        for setting, scores in results_of(name, task, options.folder, options.runnel):
            exact = scores if exact is None else exact
            error = np.linalg.norm(scores - exact) / np.linalg.norm(exact)
            same = scores.argmax(1) == exact.argmax(1)
            is_sure = np.max(tf.nn.softmax(exact) if task.output == "logits" else exact, 1) > 0.5
            agreement = f"{same.mean():.1%} | {same[is_sure].sum()} of {is_sure.sum()}"
            right = "" if task.labels is None else f"{np.mean(scores.argmax(1) == task.labels):.2%}"
            print(f"| {name} | {setting} | {error:.2%} | {agreement} | {right} |", flush=True)


if __name__ == "__main__":
    main()
