#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found,import-untyped"
"""Puts Runnel's libtensorflow in place of the one in Essentia's wheel, and checks that its results stay the same.

    tools/check_essentia.py build/libtensorflow/lib/libtensorflow.so.2

It installs essentia-tensorflow in a temporary folder, and needs TensorFlow to make a small tagger of music.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# In a process of its own, which has no other TensorFlow than Essentia's.
CLIENT = """
import sys
import essentia.standard as es
import numpy as np

seconds = np.arange(16000 * 20) / 16000
audio = (0.3 * np.sin(2 * np.pi * (200 + 150 * seconds) * seconds)).astype(np.float32)
np.savez(
    sys.argv[1],
    tags=es.TensorflowPredictMusiCNN(graphFilename="tagger.pb", input="bands", output="tags", batchSize=5)(audio),
    embedding=es.TensorflowPredictMusiCNN(graphFilename="tagger.pb", input="bands", output="embedding")(audio),
    saved=es.TensorflowPredictMusiCNN(savedModel="tagger", input="bands", output="tags")(audio),
)
"""


def make_tagger(folder: Path) -> None:
    """As a SavedModel and as a frozen graph, without the default attributes that Essentia's old TensorFlow lacks."""
    import tensorflow.compat.v1 as tf

    random = np.random.default_rng(1)

    # They are constants, since Essentia cannot read a SavedModel's variables even with its own library.
    def weights(*shape: int) -> np.ndarray:
        return random.normal(0, np.prod(shape[:-1]) ** -0.5, shape).astype(np.float32)

    with tf.Graph().as_default(), tf.Session() as session:
        bands = tf.placeholder(tf.float32, [None, 187, 96], "bands")
        hidden = tf.nn.relu(tf.nn.conv2d(bands[..., None], weights(7, 5, 1, 16), 2, "SAME"))
        hidden = tf.nn.relu(tf.nn.conv2d(tf.nn.max_pool2d(hidden, 2, 2, "VALID"), weights(3, 3, 16, 32), 1, "SAME"))
        embedding = tf.reduce_max(hidden, [1, 2], name="embedding")
        tf.sigmoid(embedding @ weights(32, 10), "tags")
        builder = tf.saved_model.Builder(str(folder / "tagger"))
        builder.add_meta_graph_and_variables(session, ["serve"], strip_default_attrs=True)
        builder.save()
        frozen = tf.train.export_meta_graph(strip_default_attrs=True).graph_def
        (folder / "tagger.pb").write_bytes(frozen.SerializeToString())


def predict(folder: Path) -> dict[str, np.ndarray]:
    environment = os.environ | {"PYTHONPATH": str(folder / "packages")}
    subprocess.run([sys.executable, "-c", CLIENT, "results.npz"], cwd=folder, env=environment, check=True)
    return dict(np.load(folder / "results.npz"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path)
    library = parser.parse_args().library
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", name + "/packages"]
        subprocess.run([*install, "essentia-tensorflow"], check=True)
        make_tagger(folder)
        theirs = predict(folder)
        (shipped,) = folder.glob("packages/essentia_tensorflow.libs/libtensorflow*")
        print(f"Replacing {shipped.stat().st_size / 1e6:.0f} MB with {library.stat().st_size / 1e6:.0f} MB")
        shutil.copyfile(library, shipped)
        ours = predict(folder)
    for key, expected in theirs.items():
        np.testing.assert_allclose(ours[key], expected, rtol=1e-4, atol=1e-6, strict=True)
        print(f"{key}: {expected.shape}, at most {np.abs(ours[key] - expected).max():.1e} apart")


if __name__ == "__main__":
    main()
