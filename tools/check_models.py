#!/usr/bin/env python3
"""Exports well-known models as SavedModels, and checks that `runnel run` gives TensorFlow's results for them.

    pip install -r tools/check_models.requirements.txt
    tools/check_models.py FOLDER [NAME...]

The keras.applications families get random weights. The other models are pretrained, and come from Hugging Face.
FOLDER keeps each model with its inputs and TensorFlow's outputs, so checking again needs only NumPy. Delete a model's
folder to export it again.

The error is the largest difference from TensorFlow, over TensorFlow's largest value. The signal is the same measure
between the results of the batch's two examples: if it were small, a runtime could ignore the input and pass.
"""

from __future__ import annotations

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
MAX_ERROR = 1e-4
MIN_SIGNAL = 100 * MAX_ERROR
BATCH = 2

Array = NDArray[Any]
Arrays = dict[str, Array]


class CheckError(Exception):
    """Why a model has no error to report."""


def make_pictures(count: int, side: int) -> Array:
    """Coloured tiles under noise, from 0 to 255. Noise alone would look the same in every picture, once pooled."""
    random = np.random.default_rng(0)
    tile = np.arange(side) * 7 // side
    tiles = random.random((count, 7, 7, 3))[:, tile][:, :, tile]
    tint, noise = random.random((count, 1, 1, 3)), random.random(tiles.shape)
    return np.asarray(255 * (0.5 * tiles + 0.2 * tint + 0.3 * noise), np.float32)


def make_weights_count(model: Any, pictures: Array) -> None:
    """Changes the initial values that would hide a fault."""
    import keras

    random = np.random.default_rng(0)
    for layer in model.layers:
        for weight in layer.trainable_weights:
            # Biases start at 0 and scales at 1, or at 1e-6 in ConvNeXt, which all but switches its blocks off.
            if len(weight.shape) == 1:
                weight.assign(weight.numpy() + random.normal(0, 0.1, weight.shape))
    # Without true statistics, activations vanish or explode on their way through the layers.
    norms = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0  # so that one batch sets them
    if norms:
        model(pictures, training=True)


def export_application(name: str, side: int, path: Path) -> Arrays:
    import keras

    keras.utils.clear_session()
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None, classifier_activation=None, input_shape=(side, side, 3))
    pictures = make_pictures(2 * BATCH, side)
    make_weights_count(model, pictures)
    model.export(str(path), verbose=False)
    return {model.input.name: pictures[:BATCH]}


def save_pretrained(model: Any, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        model.save_pretrained(scratch, saved_model=True)
        Path(scratch, "saved_model/1").rename(path)


def export_text_classifier(repository: str, path: Path) -> Arrays:
    import transformers

    save_pretrained(transformers.TFAutoModelForSequenceClassification.from_pretrained(repository), path)
    # Their lengths differ, so that the attention mask matters.
    texts = ["A warm, funny film that I would gladly see again tomorrow.", "Dull and far too long."]
    tokens = transformers.AutoTokenizer.from_pretrained(repository)(texts, padding=True)
    return {key: np.array(value, np.int32) for key, value in tokens.items()}


def export_image_classifier(repository: str, path: Path) -> Arrays:
    import transformers

    save_pretrained(transformers.TFAutoModelForImageClassification.from_pretrained(repository), path)
    return {"inputs": np.ascontiguousarray(make_pictures(BATCH, 224).transpose(0, 3, 1, 2) / 64 - 2)}


# The smallest of each family, and the side of its pictures.
APPLICATIONS = {
    "ConvNeXtTiny": 224,
    "DenseNet121": 224,
    "EfficientNetB0": 224,
    "EfficientNetV2B0": 224,
    "InceptionV3": 299,
    "MobileNet": 224,
    "MobileNetV2": 224,
    "MobileNetV3Small": 224,
    "NASNetMobile": 224,
    "ResNet50": 224,
    "ResNet50V2": 224,
    "VGG16": 64,  # at 224, its first dense layer alone is 400 MB
    "Xception": 299,
}

# Each writes a SavedModel at the path, and returns inputs for its default signature.
EXPORTERS: dict[str, Callable[[Path], Arrays]] = {
    **{name: partial(export_application, name, side) for name, side in APPLICATIONS.items()},
    "distilbert-sst-2": partial(export_text_classifier, "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    "microsoft-resnet-50": partial(export_image_classifier, "microsoft/resnet-50"),
}


def record(name: str, folder: Path) -> None:
    """Writes model/, inputs/KEY.npy and outputs/KEY.npy. The folder appears only once it is complete."""
    import tensorflow as tf

    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, contextlib.redirect_stdout(sys.stderr):
        draft = Path(scratch, name)
        draft.mkdir()
        inputs = EXPORTERS[name](draft / "model")
        loaded = tf.saved_model.load(str(draft / "model"))
        outputs = loaded.signatures["serving_default"](**{key: tf.constant(value) for key, value in inputs.items()})
        for kind, arrays in (("inputs", inputs), ("outputs", outputs)):
            (draft / kind).mkdir()
            for key, value in arrays.items():
                np.save(draft / kind / f"{key}.npy", value)
        draft.rename(folder)


def relative_difference(got: Array, want: Array) -> float:
    return float(np.abs(got - want).max() / np.abs(want).max())


def check(folder: Path, command: list[str]) -> tuple[float, float]:
    """The largest error and the smallest signal among the model's outputs."""
    outputs = sorted((folder / "outputs").glob("*.npy"))
    expected = [np.load(path) for path in outputs]
    signal = float(np.min([relative_difference(want[1], want[0]) for want in expected]))
    if not signal >= MIN_SIGNAL:
        raise CheckError(f"TensorFlow's output hardly depends on the input: the signal is {signal:.1e}")

    feeds = [f"--feed={path.stem}={path}" for path in (folder / "inputs").glob("*.npy")]
    fetches = [f"--fetch={path.stem}" for path in outputs]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [*command, str(folder / "model"), *feeds, *fetches, f"--out={scratch}"]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise CheckError(f"exit status {done.returncode}: {' '.join(done.stderr.split())}")
        results = [np.load(Path(scratch, f"{i}.npy")) for i in range(len(outputs))]

    errors = []
    for path, got, want in zip(outputs, results, expected, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise CheckError(f"{path.stem} is {got.dtype} {got.shape}, not {want.dtype} {want.shape}")
        errors.append(relative_difference(got, want))
    return float(np.max(errors)), signal


def report(folder: Path, command: list[str]) -> bool:
    """Prints the model's row of the table, and tells whether it passed."""
    try:
        error, signal = check(folder, command)
    except CheckError as failure:
        print(f"| `{folder.name}` | | | FAILED: {failure} |", flush=True)
        return False
    passed = error <= MAX_ERROR
    print(f"| `{folder.name}` | {error:.1e} | {signal:.2f} | {'ok' if passed else 'FAILED'} |", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the models are kept; they take 1.2 GB")
    parser.add_argument("names", nargs="*", help=f"the models (default: all), of {', '.join(EXPORTERS)}")
    parser.add_argument("--runnel", default=str(ROOT / "build/bin/runnel"), help="the program to check")
    parser.add_argument("--no-optimize", action="store_true", help="have it run the graphs as they are written")
    parser.add_argument("--export-only", action="store_true", help="fill the folder, and check nothing")
    options = parser.parse_intermixed_args()

    names = options.names or list(EXPORTERS)
    if unknown := [name for name in names if name not in EXPORTERS]:
        parser.error(f"there is no model {', '.join(unknown)}; there are {', '.join(EXPORTERS)}")
    if not options.export_only and not shutil.which(options.runnel):
        parser.error(f"there is no program {options.runnel}; build it, or name it with --runnel")

    options.folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not (options.folder / name).exists():
            print(f"Exporting {name}", file=sys.stderr)
            record(name, options.folder / name)
    if options.export_only:
        return

    command = [options.runnel, "run", *(["--no-optimize"] if options.no_optimize else [])]
    print("| Model | Error | Signal | Result |")
    print("|---|--:|--:|---|")
    passed = sum(report(options.folder / name, command) for name in names)
    print(f"\n{passed} of {len(names)} match TensorFlow to {MAX_ERROR:.0e}.")
    sys.exit(passed != len(names))


if __name__ == "__main__":
    main()
