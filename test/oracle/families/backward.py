"""Ops that take a gradient back through an activation, a layer or a rearrangement."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, f32, i32
from ..family import Arguments, Family, NoVerdictError, raw
from .arrange import mirror
from .resize import resize
from .slice import strided
from .window import ONES, TO_NCHW, TO_NHWC, Geometry, channels, channels_last, counting, in_any_layout, reorder

family = Family()


def all_in_float32(op: str, **arguments: Any) -> Any:
    """TensorFlow rounds to half precision after every step, which Runnel does only at the end."""
    halves = {name: value for name, value in arguments.items() if tf.is_tensor(value) and value.dtype.size == 2}
    if not any(value.dtype.is_floating for value in halves.values()):
        return raw(op, **arguments)
    result = raw(op, **arguments | {name: tf.cast(value, tf.float32) for name, value in halves.items()})
    return tf.cast(result, next(iter(halves.values())).dtype)


def without_narrow_integers(d: Draw) -> None:
    """Integers have no gradient, so Runnel takes only those that shapes are made of."""
    if "int" in d.dtype and d.dtype != "int64":
        d.dtype = "int32"


@family.random("SqrtGrad RsqrtGrad ReciprocalGrad InvGrad", count=0, rounds=True, reference=all_in_float32)
def from_result(d: Draw) -> Arguments:
    shape = d.shape()
    y = d.summable(shape)
    return {"y": np.where(y == 0, np.ones_like(y), y), "dy": d.summable(shape)}


@family.random("ReluGrad Relu6Grad", count=0)
@family.random("LeakyReluGrad EluGrad SeluGrad", count=0, rounds=True, reference=all_in_float32)
@family.random("SoftplusGrad SoftsignGrad", count=0, rounds=True, reference=all_in_float32)
def from_features(d: Draw) -> Arguments:
    shape = d.shape()
    special = 0.25 if d.op.startswith("Relu") else 0
    second = "outputs" if d.op in ("EluGrad", "SeluGrad") else "features"
    slope = {"alpha": d.one_of(0.2, 0.0, -1.5, 3.0)} if d.op == "LeakyReluGrad" else {}
    return {"gradients": d.tensor(shape, special=special), second: d.tensor(shape, special=special), **slope}


@family.random("BiasAddGrad", count=0, rounds=True)
def bias(d: Draw) -> Arguments:
    without_narrow_integers(d)
    return {"out_backprop": d.summable(d.shape(2)), "data_format": d.one_of("NHWC", "NCHW")}


def filter_gradient(op: str, data_format: str = "NHWC", **arguments: Any) -> Any:
    """The kernels take only NHWC, and no dilations. The depthwise one takes only equal strides."""
    if data_format == "NCHW":
        arguments = reorder(arguments, TO_NHWC, tf)
    _, down, across, _ = dilations = arguments.pop("dilations")
    if min(dilations) < 1 or [*dilations[::3], *arguments["strides"][::3]] != ONES:
        raise NoVerdictError("the kernels refuse or ignore steps along the batch and the channels")
    if dilations == ONES and arguments["strides"][1] == arguments["strides"][2]:
        result = raw(op, **arguments)  # which the depthwise kernel leaves unset if there is no image
        return tf.where(tf.size(arguments["input"]) > 0, result, tf.zeros_like(result))
    height, width, depth, outputs = tf.unstack(arguments.pop("filter_sizes"), 4)
    is_depthwise = op.startswith("Depthwise")
    sizes = [(height - 1) * down + 1, (width - 1) * across + 1, depth, outputs * depth if is_depthwise else outputs]
    whole = raw("Conv2DBackpropFilter", filter_sizes=sizes, **arguments)[::down, ::across]
    return (
        tf.einsum("yxccm->yxcm", tf.reshape(whole, [height, width, depth, depth, outputs])) if is_depthwise else whole
    )


@family.random(
    "Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter", count=15, rounds=True, reference=filter_gradient
)
def of_filter(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    is_depthwise = d.op.startswith("Depthwise")
    inputs, outputs = channels(d), d.one_of(1, 1, 2, 3) if is_depthwise else channels(d)
    arguments = {
        "input": d.summable([g.batch, *g.image, inputs]),
        "filter_sizes": i32([*g.window, inputs, outputs]),
        "out_backprop": d.summable([g.batch, *g.output, inputs * outputs if is_depthwise else outputs]),
    }
    return in_any_layout(d, arguments | g.attributes)


def as_full_convolution(op: str, filter: Any, **arguments: Any) -> Any:
    """The depthwise kernel takes neither dilations nor unequal strides."""
    height, width, depth, multiplier = tf.unstack(tf.shape(filter), 4)
    diagonal = filter[:, :, :, None] * tf.eye(depth, dtype=filter.dtype)[:, :, None]
    return channels_last(
        "Conv2DBackpropInput", filter=tf.reshape(diagonal, [height, width, depth, depth * multiplier]), **arguments
    )


@family.random("DepthwiseConv2dNativeBackpropInput", count=12, rounds=True, reference=as_full_convolution)
def of_depthwise_input(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    depth, multiplier = channels(d), d.one_of(1, 1, 2, 3)
    arguments = {
        "input_sizes": i32([g.batch, *g.image, depth]),
        "filter": d.summable([*g.window, depth, multiplier]),
        "out_backprop": d.summable([g.batch, *g.output, depth * multiplier]),
    }
    return in_any_layout(d, arguments | g.attributes)


@family.random("AvgPoolGrad", rounds=True, reference=all_in_float32)
def of_average(d: Draw) -> Arguments:
    g, depth = Geometry(d, dilates=False, explicit=False), channels(d)
    gradient = d.summable([g.batch, *g.output, depth])
    return {
        "orig_input_shape": i32([g.batch, *g.image, depth]),
        "grad": gradient,
        "ksize": [1, *g.window, 1],
    } | g.attributes


POOLED = ("orig_input", "orig_output", "grad")


def pooled_channels_last(op: str, data_format: str = "NHWC", **arguments: Any) -> Any:
    """TensorFlow's CPU kernel takes only NHWC."""
    if data_format == "NHWC":
        return raw(op, **arguments)
    images = {name: tf.transpose(arguments[name], TO_NHWC) for name in POOLED}
    return tf.transpose(raw(op, **reorder(arguments, TO_NHWC, tf) | images), TO_NCHW)


@family.random("MaxPoolGrad MaxPoolGradV2", count=12, types="", rounds=True, reference=pooled_channels_last)
def of_largest(d: Draw) -> Arguments:
    g, depth = Geometry(d, dilates=False, explicit=False), channels(d)
    dtype = d.one_of("float32", "float32", "float64", "float16")
    gradient = d.summable([g.batch, *g.output, depth], dtype)
    images = dict(zip(POOLED, (d.summable([g.batch, *g.image, depth], dtype), gradient * 0, gradient), strict=True))
    window = {"ksize": [1, *g.window, 1], **g.attributes}
    if d.op == "MaxPoolGradV2":
        return images | window | {name: i32(window[name]) for name in ("ksize", "strides")}
    if d.chance(0.3):
        images = {name: np.transpose(value, TO_NCHW) for name, value in images.items()}
        return images | reorder(window, TO_NCHW, np) | {"data_format": "NCHW"}
    return images | window


@family.random("LRNGrad", rounds=True, reference=all_in_float32)
def of_local(d: Draw) -> Arguments:
    shape = d.shape(4, 4)
    attributes = {"bias": d.one_of(1.0, 2.0), "alpha": d.one_of(0.25, 1e-4), "beta": d.one_of(0.5, 0.75, 1.0)}
    images = {name: d.summable(shape) for name in ("input_grads", "input_image", "output_image")}
    return {**images, "depth_radius": d.randint(0, 5), **attributes}


def three_outputs(op: str, **arguments: Any) -> Any:
    """The other two are placeholders, whose shapes TensorFlow's rule and its kernel disagree on."""
    return raw(op, **arguments)[:3]


@family.random("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", rounds=True, reference=three_outputs)
def of_batch(d: Draw) -> Arguments:
    layout = d.choice(["NHWC", "NCHW", "NDHWC", "NCDHW"][: 4 if d.op.endswith("V3") else 2])
    shape = d.shape(len(layout), len(layout), least_dim=1)
    depth = [shape[layout.index("C")]]
    return {
        "y_backprop": d.summable(shape),
        "x": d.summable(shape),
        "scale": d.summable(depth, "float32"),
        "reserve_space_1": d.summable(depth, "float32"),
        "reserve_space_2": np.abs(d.summable(depth, "float32")) + 1,
        **({"reserve_space_3": f32(0)} if d.op.endswith("V3") else {}),
        "epsilon": d.one_of(0.01, 0.5),
        "data_format": layout,
        "is_training": d.chance(),
    }


@family.random("StridedSliceGrad", count=24)
def of_slice(d: Draw) -> Arguments:
    arguments = strided(d)
    whole = arguments.pop("input")
    try:
        with tf.Graph().as_default():
            sliced = raw("StridedSlice", input=tf.zeros(whole.shape), **arguments).shape
    except ValueError:
        sliced = whole.shape
    return {"shape": np.array(whole.shape, arguments["begin"].dtype), **arguments, "dy": d.tensor(list(sliced))}


@family.random("MirrorPadGrad", rounds=True)
def of_mirror(d: Draw) -> Arguments:
    without_narrow_integers(d)
    arguments = mirror(d)
    padded = arguments["paddings"].sum(1) + np.array(arguments["input"].shape, int)
    return arguments | {"input": d.summable(padded.tolist())}


@family.random("ResizeBilinearGrad ResizeNearestNeighborGrad", rounds=True)
def of_resize(d: Draw) -> Arguments:
    without_narrow_integers(d)
    arguments = resize(d)
    images, size = arguments.pop("images"), arguments.pop("size")
    resized = [images.shape[0], *size.tolist(), images.shape[3]]
    if d.op == "ResizeBilinearGrad":
        return {"grads": d.summable(resized, "float32"), "original_image": images, **arguments}
    return {"grads": d.summable(resized), "size": i32(images.shape[1:3]), **arguments}


def filter_by_groups(op: str, input: Any, filter_sizes: Any, out_backprop: Any, **attributes: Any) -> Any:
    """The kernel takes no groups; this computes two."""
    halves = zip(tf.split(input, 2, -1), tf.split(out_backprop, 2, -1), strict=True)
    sizes = filter_sizes // [1, 1, 1, 2]
    return tf.concat([raw(op, input=x, filter_sizes=sizes, out_backprop=y, **attributes) for x, y in halves], -1)


family.example(
    "Conv2DBackpropFilter",
    {"input": counting(2, 3, 4, 4), "filter_sizes": i32([2, 2, 2, 6]), "out_backprop": counting(2, 2, 2, 6)}
    | {"strides": [1, 2, 2, 1], "padding": "SAME"},
    reference=filter_by_groups,
)
TIES = f32([[1, 1], [np.nan, 1], [1, np.nan], [-np.inf, -np.inf], [0, np.inf]]).reshape(5, 1, 2, 1)
family.example(
    "MaxPoolGrad",
    {"orig_input": TIES, "orig_output": TIES[:, :, :1], "grad": counting(5, 1, 1, 1) + 4}
    | {"ksize": [1, 1, 2, 1], "strides": ONES, "padding": "VALID"},
)
family.example(
    "MaxPoolGrad",
    {"orig_input": counting(1, 3, 3, 2), "orig_output": counting(1, 2, 2, 2), "grad": counting(1, 2, 2, 2)}
    | {
        "ksize": [1, 2, 2, 1],
        "strides": [1, 2, 2, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [0, 0, 1, 0, 0, 1, 0, 0],
    },
)
