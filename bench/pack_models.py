#!/usr/bin/env python3
"""Writes the benchmark models as NAME.npz, for a machine that has no TensorFlow. Needs tensorflow-cpu and tf-keras."""

from __future__ import annotations

import argparse
from pathlib import Path

import tensorflow as tf
from make_models import frozen_graph, prepared, traced
from networks import MODELS
from packed_model import PackedModel, seeded_weight

LARGE = 4096  # elements
IN_TORCH = ["mlp_tiny", "chain_1000", "mlp_batch", "mobilenet_v2", "resnet50", "encoder", "lstm"]  # torch_networks.py


def pack(name: str, path: Path) -> None:
    model, sample = prepared(MODELS[name])
    variables = getattr(model, "weights", [])
    limits = {}
    for position, variable in enumerate(variables):
        if variable.shape.num_elements() >= LARGE:
            limits[variable.name] = float(variable.numpy().std()) * 3**0.5  # which keeps the deviation
            variable.assign(seeded_weight(position, variable.shape.as_list(), limits[variable.name]))
    if variables:  # so that batch normalisation has the statistics of the new weights
        model(tf.random.normal((4, *sample.shape[1:])), training=True)
    weights = {variable.name: variable.numpy() for variable in variables}
    graph = frozen_graph(traced(model, sample))
    PackedModel(graph, weights, sample.numpy(), model(sample).numpy()).save(path, limits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=IN_TORCH)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for model_name in options.names:
        pack(model_name, options.folder / f"{model_name}.npz")
