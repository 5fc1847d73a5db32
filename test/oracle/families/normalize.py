"""Ops that scale values by statistics of their neighbours."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, f32
from ..family import Arguments, Family, in_float32, raw

family = Family()


@family.random("Softmax LogSoftmax", rounds=True, reference=in_float32)
def rows(d: Draw) -> Arguments:
    return {"logits": d.tensor(d.shape(1), special=0)}


@family.random("LRN", rounds=True, reference=in_float32)
def local(d: Draw) -> Arguments:
    attributes = {"bias": d.one_of(1.0, 2.0), "alpha": d.one_of(1.0, 1e-4), "beta": d.one_of(0.5, 0.75, 1.0)}
    return {"input": d.summable(d.shape(4, 4)), "depth_radius": d.randint(0, 5), **attributes}


def defined_outputs(op: str, **arguments: Any) -> Any:
    """TensorFlow fills the reserve spaces only when it trains on something; otherwise they are whatever was there."""
    outputs = raw(op, **arguments)
    if not arguments["is_training"]:
        return outputs[:3]
    return [*outputs[:3], *(tf.where(tf.size(arguments["x"]) > 0, saved, np.nan) for saved in outputs[3:5])]


@family.random("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", count=9, rounds=True, reference=defined_outputs)
def batch(d: Draw) -> Arguments:
    layout = d.choice(["NHWC", "NCHW", "NDHWC", "NCDHW"][: 4 if d.op.endswith("V3") else 2])
    shape = d.shape(len(layout), len(layout))
    depth = [shape[layout.index("C")]]
    is_training, factor = d.chance(), d.one_of(1.0, 0.25)
    kept = [0] if is_training and factor == 1 and d.chance() else depth
    return {
        "x": d.summable(shape),
        "scale": d.summable(depth, "float32"),
        "offset": d.summable(depth, "float32"),
        "mean": d.summable(kept, "float32"),
        "variance": np.abs(d.summable(kept, "float32")),
        "epsilon": d.one_of(0.01, 0.5),
        "exponential_avg_factor": factor,
        "data_format": layout,
        "is_training": is_training,
    }


EDGES = f32([[np.nan, 1], [np.inf, 1], [-np.inf, 1], [-np.inf, -np.inf], [1e30, -1e30], [1000, 1001]])
for op in ("Softmax", "LogSoftmax"):
    family.example(op, {"logits": EDGES}, rounds=True)
