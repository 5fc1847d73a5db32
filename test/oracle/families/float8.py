"""Floats of one byte, which are only cast and moved."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, array, f32, i32
from ..family import Family, raw

family = Family()

FLOAT8S = ("float8_e4m3fn", "float8_e5m2")


def every(dtype: str) -> Array:
    return np.arange(256, dtype=np.uint8).view(tf.as_dtype(dtype).as_numpy_dtype)


def ties(dtype: str) -> Array:
    """Numbers on and beside some of the points at which the rounding changes, and the ends of the range."""
    values = every(dtype).astype(np.float64)
    finite = np.sort(values[np.isfinite(values) & (values > 0)])
    steps = np.array([0, *finite[:9], *finite[-3:], 2 * finite[-1] - finite[-2]])
    middles = (steps[:-1] + steps[1:]) / 2
    return np.array([*middles, *middles * (1 + 2**-40), *-middles * (1 - 2**-20), -0.0, np.inf, -np.inf, np.nan, 1e30])


def in_float32(op: str, **arguments: Any) -> Any:
    """TensorFlow's CPU kernels move float8 in only some of the ops that move data."""

    def widen(x: Any) -> Any:
        return tf.cast(x, tf.float32) if x.dtype.name in FLOAT8S else x

    return tf.cast(raw(op, **tf.nest.map_structure(widen, arguments)), FLOAT8S[0])


for dtype, other in (FLOAT8S, FLOAT8S[::-1]):
    family.example("Cast", {"x": every(dtype), "DstT": "float32"})
    for target in ("float64", "float16", "bfloat16", other):
        family.example("Cast", {"x": every(dtype)[1::7], "DstT": target})
    for source in ("float64", "float32", "float16", "bfloat16"):
        family.example("Cast", {"x": array(ties(dtype), source), "DstT": dtype})
        family.example("Cast", {"x": array([1.99, -1.24], source), "DstT": dtype, "Truncate": True})
    family.example("Cast", {"x": f32(np.linspace(-3, 3, 25)), "DstT": dtype})

x = every(FLOAT8S[0])[50:56].reshape(2, 3)
for op, arguments in {
    "Reshape": {"tensor": x, "shape": i32([3, 2])},
    "Transpose": {"x": x, "perm": i32([1, 0])},
    "ConcatV2": {"values": [x, x], "axis": i32(1)},
    "Slice": {"input": x, "begin": i32([0, 1]), "size": i32([2, 2])},
    "GatherV2": {"params": x, "indices": i32([2, 0]), "axis": i32(1)},
    "Pad": {"input": x, "paddings": i32([[0, 1], [1, 0]])},
    "Tile": {"input": x, "multiples": i32([1, 2])},
    "Fill": {"dims": i32([3]), "value": x[0, 0, ...]},
    "ZerosLike": {"x": x},
    "SelectV2": {"condition": array([True, False, True], "bool"), "t": x, "e": x[::-1]},
}.items():
    family.example(op, arguments, reference=in_float32)
