"""CTC, and the ops that fill a tensor row by row."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, f32, i32, i64
from ..family import Arguments, Family, in_double

family = Family()


def logits(d: Draw, least_length: int = 0) -> Arguments:
    d.dtype = "float32"  # in float64, TensorFlow still adds probabilities in float32
    steps, batch = d.randint(3, 20 if d.large else 5), d.randint(1, 2)
    lengths = i32([d.randint(least_length, steps) for _ in range(batch)])
    return {"inputs": d.tensor([steps, batch, d.randint(3, 4)], special=0), "sequence_length": lengths}


@family.random("CTCGreedyDecoder", count=6, rounds=True, reference=in_double)
def greedy(d: Draw) -> Arguments:
    return {**logits(d), "merge_repeated": d.chance(), "blank_index": d.one_of(-1, 0, 1)}


@family.random("CTCBeamSearchDecoder", rounds=True, reference=in_double)
def beam(d: Draw) -> Arguments:
    return {
        **logits(d, 1),
        "beam_width": d.one_of(2, 3, 20),
        "top_paths": d.randint(1, 2),
        "merge_repeated": d.chance(),
    }


@family.random("CTCLoss", count=12, rounds=True, reference=in_double)
def loss(d: Draw) -> Arguments:
    given = logits(d)
    _, batch, classes = given["inputs"].shape
    indices = [(sequence, i) for sequence in range(batch) for i in range(d.randint(1, 3))]
    flags = ("preprocess_collapse_repeated", "ctc_merge_repeated", "ignore_longer_outputs_than_inputs")
    labels = {"labels_indices": i64(indices), "labels_values": i32(d.integers([len(indices)], 0, classes - 2))}
    return {**given, **labels, **{flag: d.chance() for flag in flags}}


@family.random("InplaceUpdate InplaceAdd InplaceSub", count=5)
def rows(d: Draw) -> Arguments:
    shape, count = d.shape(1, 3, least_dim=1), d.dim()
    if d.op != "InplaceUpdate" and d.dtype in ("string", "bool"):  # which TensorFlow lists, and then refuses
        d.dtype = "float32"
    draw = d.tensor if d.op == "InplaceUpdate" else d.summable
    return {"x": draw(shape), "i": i32(d.integers([count], -4, 4)), "v": draw([count, *shape[1:]])}


@family.random("DeepCopy", count=3)
def copy(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape())}


def concatenated(_: str, values: Any, shape: Any) -> Any:
    """TensorFlow runs it only after a rewrite."""
    return tf.concat(values, 0)


for dtype in ("float32", "int64", "bool", "string"):
    family.example("Empty", {"shape": i32([2, 3]), "dtype": dtype, "init": True})
family.example("Empty", {"shape": i32([-1]), "dtype": "float32", "init": True})
family.example("ParallelConcat", {"values": [f32([[1, 2]]), f32([[3, 4]])], "shape": [2, 2]}, reference=concatenated)
UNIFORM = {
    "inputs": np.zeros((2, 1, 3), "float32"),
    "labels_indices": i64([[0, 0], [0, 1]]),
    "sequence_length": i32([2]),
}
for values in ([0, 1], [1, 1], [0, 2], [2, 0], [-1, 0]):
    family.example("CTCLoss", {**UNIFORM, "labels_values": i32(values)}, rounds=True)
TOO_FEW_LENGTHS = {"inputs": np.zeros((2, 2, 3), "float32"), "sequence_length": i32([2])}
family.example("CTCGreedyDecoder", TOO_FEW_LENGTHS)
family.example("CTCBeamSearchDecoder", {**TOO_FEW_LENGTHS, "beam_width": 2, "top_paths": 1})
