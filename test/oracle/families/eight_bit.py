"""TensorFlow 1's quantised ops. Their codes and their ranges must be equal to TensorFlow's."""

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, Shape, f32, i32
from ..family import Arguments, Family

family = Family()


def codes(d: Draw, shape: Shape, dtype: str = "quint8") -> Array:
    plain = np.iinfo(dtype[1:])
    return d.integers(shape, plain.min, plain.max).astype(plain.dtype).view(tf.as_dtype(dtype).as_numpy_dtype)


def ends(d: Draw, low_name: str, high_name: str, shape: Shape = ()) -> Arguments:
    low = d.integers(shape, -50, 10) / 10 * d.chance(0.8)
    return {low_name: f32(low), high_name: f32(low + d.integers(shape, 1, 90) / 10)}


def image_shape(d: Draw) -> list[int]:
    return [d.randint(1, 2), d.randint(2, 4), d.randint(2, 4), d.randint(1, 2)]


def window(d: Draw) -> Arguments:
    stride = d.randint(1, 2)
    return {"strides": [1, stride, stride, 1], "padding": d.one_of("SAME", "VALID")}


@family.random("QuantizeV2", count=12, types="")
def quantize(d: Draw) -> Arguments:
    shape, mode = d.shape(1, least_dim=1), d.one_of("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis = -1 if mode == "MIN_FIRST" else d.randrange(-1, len(shape))
    # At the top of qint32, only MIN_FIRST keeps its floats within what can be converted.
    dtype = d.one_of("quint8", "qint8", "quint16", "qint16", "qint32" if mode == "MIN_FIRST" else "quint8")
    return {
        "input": f32(d.integers(shape, -200, 200) / 40),
        **ends(d, "min_range", "max_range", [] if axis == -1 else [shape[axis]]),
        "T": dtype,
        "mode": mode,
        "round_mode": "HALF_TO_EVEN" if mode == "SCALED" and d.chance() else "HALF_AWAY_FROM_ZERO",
        "narrow_range": dtype.startswith("qint") and d.chance(),  # an unsigned one could get a subnormal minimum
        "axis": axis,
        "ensure_minimum_range": d.one_of(0.01, 0.5),
    }


@family.random("Requantize RequantizationRange QuantizeDownAndShrinkRange", count=3, types="")
def requantize(d: Draw) -> Arguments:
    arguments = {"input": codes(d, d.shape(least_dim=1), "qint32"), **ends(d, "input_min", "input_max")}
    if d.op == "Requantize":
        arguments |= ends(d, "requested_output_min", "requested_output_max")
    return arguments if d.op == "RequantizationRange" else {**arguments, "out_type": "quint8"}


@family.random("QuantizedConv2D", count=4, types="")
def convolution(d: Draw) -> Arguments:
    shape = image_shape(d)
    return {
        "input": codes(d, shape),
        "filter": codes(d, [d.randint(1, 2), d.randint(1, 2), shape[3], d.randint(1, 2)]),
        **ends(d, "min_input", "max_input"),
        **ends(d, "min_filter", "max_filter"),
        **window(d),
    }


@family.random("QuantizedMatMul", count=3, types="")
def product(d: Draw) -> Arguments:
    rows, depth, columns = (d.dim(1) for _ in range(3))
    flip_a, flip_b = d.chance(), d.chance()
    return {
        "a": codes(d, [depth, rows] if flip_a else [rows, depth]),
        "b": codes(d, [columns, depth] if flip_b else [depth, columns]),
        **ends(d, "min_a", "max_a"),
        **ends(d, "min_b", "max_b"),
        "transpose_a": flip_a,
        "transpose_b": flip_b,
    }


@family.random("QuantizedAdd QuantizedMul", count=4, types="")
def arithmetic(d: Draw) -> Arguments:
    shape = d.shape(1, 3, least_dim=1)
    x, y = d.sample([shape, d.one_of(shape, shape[-1:], [])], 2)
    return {"x": codes(d, x), "y": codes(d, y), **ends(d, "min_x", "max_x"), **ends(d, "min_y", "max_y")}


@family.random("QuantizedBiasAdd", count=3, types="")
def bias(d: Draw) -> Arguments:
    shape, dtype = d.shape(2, least_dim=1), d.one_of("quint8", "qint8")
    return {
        "input": codes(d, shape, dtype),
        "bias": codes(d, shape[-1:], dtype),
        **ends(d, "min_input", "max_input"),
        **ends(d, "min_bias", "max_bias"),
        "out_type": "qint32",
    }


@family.random("QuantizedRelu QuantizedRelu6", count=3, types="")
def activation(d: Draw) -> Arguments:
    dtype = d.one_of("quint8", "qint32")
    return {"features": codes(d, d.shape(), dtype), **ends(d, "min_features", "max_features"), "out_type": dtype}


@family.random("QuantizedMaxPool QuantizedAvgPool", count=3, types="")
def pool(d: Draw) -> Arguments:
    return {
        "input": codes(d, image_shape(d)),
        **ends(d, "min_input", "max_input"),
        "ksize": [1, d.randint(1, 2), 2, 1],
        **window(d),
    }


@family.random("QuantizedReshape", count=2, types="")
def reshape(d: Draw) -> Arguments:
    tensor = codes(d, [2, 3], d.one_of("quint8", "qint32"))
    return {"tensor": tensor, "shape": i32([d.one_of(1, 2, 3), -1]), **ends(d, "input_min", "input_max")}


@family.random("QuantizedConcat", count=4, types="")
def concatenation(d: Draw) -> Arguments:
    shape, dtype = d.shape(1, 3, least_dim=1), d.one_of("quint8", "qint32")
    axis = d.randrange(len(shape))
    ranges = [ends(d, "min", "max") for _ in range(d.randint(2, 3))]
    return {
        "concat_dim": i32(axis),
        "values": [codes(d, [*shape[:axis], d.randint(1, 2), *shape[axis + 1 :]], dtype) for _ in ranges],
        "input_mins": [each["min"] for each in ranges],
        "input_maxes": [each["max"] for each in ranges],
    }


@family.random("QuantizedResizeBilinear", count=5, types="")
def resize(d: Draw) -> Arguments:
    return {
        "images": codes(d, image_shape(d), d.one_of("quint8", "qint32")),
        "size": i32([d.randint(1, 5), d.randint(1, 5)]),
        **ends(d, "min", "max"),
        **d.one_of({}, {"align_corners": True}, {"half_pixel_centers": True}),
    }


HALVES = {"input": f32([-2.5, -0.5, 0.49999997, 0.5, 1.5, 2.5]), "min_range": f32(-128), "max_range": f32(127)}
for round_mode in ("HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"):
    family.example("QuantizeV2", {**HALVES, "T": "qint8", "mode": "SCALED", "round_mode": round_mode})
family.example("QuantizeV2", {**HALVES, "T": "qint8", "min_range": f32(128)})
family.example("QuantizeV2", {**HALVES, "T": "quint8", "min_range": f32(0), "max_range": f32(0)})
family.example(
    "QuantizedResizeBilinear", {"images": f32([[[[1], [2]]]]), "size": i32([1, 4]), "min": f32(0), "max": f32(2)}
)
