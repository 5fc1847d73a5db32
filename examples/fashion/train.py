"""Trains the demo's network on Fashion-MNIST, and writes model/ and the sample pictures beside this file.

    apt-get install dataset-fashion-mnist
    pip install tensorflow-cpu==2.22.0 pillow
    python examples/fashion/train.py

Fashion-MNIST is (c) 2017 Zalando SE, under the MIT licence; see README.md.
"""

import argparse
import gzip
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from PIL import Image, ImageOps

SIDE = 28
CLASSES = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot"]
SAMPLES = ["t-shirt", "trouser", "dress", "sneaker", "bag", "ankle-boot"]
BATCH = 128
EPOCHS = 6

Bytes = NDArray[np.uint8]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    """The images and labels of "train" or "t10k"."""

    def read(name: str, header: int) -> Bytes:
        return np.frombuffer(gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes()), np.uint8, -1, header)

    return read("images-idx3", 16).reshape(-1, SIDE, SIDE, 1), read("labels-idx1", 8)


def make_network() -> keras.Model:
    """Takes light clothes on black, from 0 to 1, and gives the probability of each class."""
    layers = keras.layers
    images = x = keras.Input((SIDE, SIDE, 1), name="images")
    for filters in (16, 32, 48):
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        x = layers.MaxPooling2D()(x)
    x = layers.Dropout(0.2)(layers.Flatten()(x))
    x = layers.Dense(96, activation="relu")(x)
    return keras.Model(images, layers.Dense(len(CLASSES), activation="softmax")(x))


def train(images: Bytes, labels: Bytes) -> keras.Model:
    # The data set's shoes all point left, and other people's do not.
    mirrored = np.random.default_rng(0).random(len(images)) < 0.5
    images = np.where(mirrored[:, None, None, None], images[:, :, ::-1], images)

    network = make_network()
    rate = keras.optimizers.schedules.CosineDecay(4e-3, EPOCHS * len(images) // BATCH)
    network.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(images / np.float32(255), labels, batch_size=BATCH, epochs=EPOCHS, verbose=2)
    return network


def export(network: keras.Model, folder: Path) -> None:
    """Writes a SavedModel whose signature goes from "images" to "probabilities"."""
    # A bare module holds the weights and nothing else, such as the optimiser's state, so the folder stays small.
    module = tf.Module()
    module.weights = [weight.value for weight in network.weights]
    serve = tf.function(
        lambda images: {"probabilities": network(images, training=False)},
        input_signature=[tf.TensorSpec((None, SIDE, SIDE, 1), tf.float32, name="images")],
    )
    tf.saved_model.save(module, str(folder), signatures=serve)
    (folder / "fingerprint.pb").unlink()  # no loader needs it


def write_samples(images: Bytes, labels: Bytes, folder: Path) -> None:
    """The first test image of some classes, enlarged, and dark on white as in a catalogue."""
    folder.mkdir(exist_ok=True)
    for name in SAMPLES:
        picture = Image.fromarray(images[labels == CLASSES.index(name)][0, :, :, 0])
        picture = ImageOps.expand(picture.resize((4 * SIDE, 4 * SIDE), Image.Resampling.NEAREST), border=8)
        ImageOps.invert(picture).save(folder / f"{name}.png", optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    parser.add_argument("--keep", type=Path, metavar="FILE.keras", help="also save the Keras model")
    arguments = parser.parse_args()

    # One thread and a seed make the weights repeatable.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(0)

    network = train(*read_split(arguments.data, "train"))
    images, labels = read_split(arguments.data, "t10k")
    _, accuracy = network.evaluate(images / np.float32(255), labels, batch_size=BATCH, verbose=0)
    print(f"test accuracy: {accuracy:.2%}")

    if arguments.keep:
        network.save(arguments.keep)
    export(network, arguments.out / "model")
    write_samples(images, labels, arguments.out / "pictures")


if __name__ == "__main__":
    main()
