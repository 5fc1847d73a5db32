"""TensorFlow 1's summaries."""

import math

import numpy as np
import tensorflow as tf

from ..draw import Draw, array, f32
from ..family import Arguments, Family

family = Family()


def scalar(tag: str, value: float) -> bytes:
    return bytes(tf.compat.v1.Summary(value=[{"tag": tag, "simple_value": value}]).SerializeToString())


@family.random("ScalarSummary", count=0)
def scalars(d: Draw) -> Arguments:
    shape = d.shape(most_rank=2)
    tags = [b"t" * i for i in range(math.prod(shape))]
    return {"tags": array(tags, "string").reshape(shape), "values": d.tensor(shape, special=0)}


@family.random("HistogramSummary", count=0)
def histogram(d: Draw) -> Arguments:
    return {"tag": array(b"weights", "string"), "values": d.summable(d.shape(most_rank=2))}


for values in ([], [0, 0], [1e-20, -3e30, 3e30], [np.nan], [np.inf]):
    family.example("HistogramSummary", {"tag": array(b"", "string"), "values": f32(values)})

for groups in (
    [[scalar("a", 1), scalar("b", 0)], scalar("c", 2)],
    [scalar("", 1), scalar("", 2), b""],
    [scalar("a", 1), scalar("a", 2)],
    [b"\x0a\x05a"],
):
    family.example("MergeSummary", {"inputs": [array(group, "string") for group in groups]})
