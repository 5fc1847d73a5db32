#!/usr/bin/env python3
"""Exports Microsoft's ResNet-50 from Hugging Face as a SavedModel, with the names of its classes.

Needs: pip install tensorflow-cpu huggingface_hub safetensors
"""

import argparse
import json
from pathlib import Path

import tensorflow as tf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPOSITORY = "microsoft/resnet-50"
SIDE = 224


class ResNet(tf.Module):  # type: ignore[misc]
    def __init__(self, depths: list[int]) -> None:
        stored = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
        # PyTorch keeps a filter's output channels first, and TensorFlow last.
        self.weights = {key: tf.Variable(w.transpose(2, 3, 1, 0) if w.ndim == 4 else w) for key, w in stored.items()}
        self.depths = depths

    def layer(self, x: tf.Tensor, name: str, stride: int = 1) -> tf.Tensor:
        kernel = self.weights[f"{name}.convolution.weight"]
        margin = [kernel.shape[0] // 2] * 2
        x = tf.nn.conv2d(x, kernel, stride, [[0, 0], margin, margin, [0, 0]])
        parts = ("running_mean", "running_var", "bias", "weight")
        return tf.nn.batch_normalization(x, *(self.weights[f"{name}.normalization.{part}"] for part in parts), 1e-5)

    def classify(self, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        x = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        x = tf.nn.relu(self.layer(x, "resnet.embedder.embedder", 2))
        x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "VALID")
        for stage, depth in enumerate(self.depths):
            for block in range(depth):
                name = f"resnet.encoder.stages.{stage}.layers.{block}"
                stride = 2 if stage > 0 and block == 0 else 1
                y = tf.nn.relu(self.layer(x, f"{name}.layer.0"))
                y = tf.nn.relu(self.layer(y, f"{name}.layer.1", stride))
                shortcut = self.layer(x, f"{name}.shortcut", stride) if block == 0 else x
                x = tf.nn.relu(self.layer(y, f"{name}.layer.2") + shortcut)
        logits = tf.matmul(tf.reduce_mean(x, [1, 2]), self.weights["classifier.1.weight"], transpose_b=True)
        return {"probabilities": tf.nn.softmax(logits + self.weights["classifier.1.bias"])}


def prepare(file: tf.Tensor) -> dict[str, tf.Tensor]:
    """Takes the middle of a PNG or JPEG picture, as large as the network saw it in training."""
    picture = tf.io.decode_image(file, channels=3, expand_animations=False)
    side = tf.reduce_min(tf.shape(picture)[:2]) * 7 // 8
    top, left = tf.unstack((tf.shape(picture)[:2] - side) // 2)
    return {"pixels": tf.image.resize(picture[None, top : top + side, left : left + side], [SIDE, SIDE], "area")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    config = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_text())
    network = ResNet(config["depths"])
    signatures = {
        "serving_default": tf.function(network.classify, input_signature=[tf.TensorSpec([None, SIDE, SIDE, 3])]),
        "prepare": tf.function(prepare, input_signature=[tf.TensorSpec([], tf.string)]),
    }
    tf.saved_model.save(network, str(folder), signatures)
    (folder / "labels.txt").write_text("".join(config["id2label"][str(i)] + "\n" for i in range(1000)))
