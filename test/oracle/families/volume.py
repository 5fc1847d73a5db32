"""Convolution and pooling over volumes."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, f32, i32
from ..family import Arguments, Family, NoVerdictError, raw

family = Family()

VOLUMES = ("input", "out_backprop")
TO_FIRST = (0, 4, 1, 2, 3)
TO_LAST = (0, 2, 3, 4, 1)
ONES = [1] * 5


def reorder(arguments: Arguments, order: tuple[int, ...], library: Any) -> Arguments:
    """Permutes all that has an entry for each axis of a volume, with NumPy or with TensorFlow."""
    changed = dict(arguments)
    for name, value in arguments.items():
        if name in VOLUMES:
            changed[name] = library.transpose(value, order)
        elif name in ("strides", "dilations", "ksize"):
            changed[name] = [value[axis] for axis in order]
        elif name == "input_sizes":
            changed[name] = value[list(order)] if library is np else tf.gather(tf.reshape(value, [5]), order)
    return changed


def in_any_layout(d: Draw, arguments: Arguments) -> Arguments:
    first = "CHANNELS_FIRST" if d.op == "Conv" else "NCDHW"
    return {**reorder(arguments, TO_FIRST, np), "data_format": first} if d.chance(0.3) else arguments


def plainly(op: str, data_format: str = "NDHWC", **arguments: Any) -> Any:
    """TensorFlow's CPU kernels take only NDHWC, and no dilations."""
    if data_format != "NDHWC":
        return tf.transpose(plainly(op, **reorder(arguments, TO_LAST, tf)), TO_FIRST)
    if any(arguments.get(name, ONES)[::4] != [1, 1] for name in ("strides", "dilations", "ksize")):
        raise NoVerdictError("the kernels refuse or ignore steps along the batch and the channels")
    if arguments["padding"] == "SAME" and max(arguments["strides"]) > 2:
        raise NoVerdictError("the kernels pad by a negative amount if a stride exceeds the window by 2")
    if min(arguments.get("dilations", [0])) > 0:
        for axis, dilation in enumerate(arguments.pop("dilations")[1:4]):
            arguments["filter"] = with_holes(arguments["filter"], axis, dilation)
    return raw(op, **arguments)


def with_holes(weights: Any, axis: int, dilation: int) -> Any:
    padded = tf.concat([weights, tf.zeros_like(weights)], axis)
    size = tf.shape(weights)[axis]
    taps = tf.range((size - 1) * dilation + 1)
    return tf.gather(padded, tf.where(tf.equal(taps % dilation, 0), taps // dilation, size), axis=axis)


class Geometry:
    """A window, and volumes that it fits."""

    def __init__(self, d: Draw, dilates: bool) -> None:
        self.batch = d.randint(1, 2) if d.large else 1
        self.window = [d.randint(1, 3 if d.large else 2) for _ in range(3)]
        self.channels = [min(d.dim(1), 9 if d.large else 2) for _ in range(2)]
        strides, dilations = ([d.one_of(1, 1, most) for _ in range(3)] for most in (2, 2 if dilates else 1))
        padding = d.one_of("SAME", "VALID")
        self.attributes: Arguments = {"strides": [1, *strides, 1], "padding": padding}
        if dilates:
            self.attributes["dilations"] = [1, *dilations, 1]
        self.volume, self.output = [], []
        for size, stride, dilation in zip(self.window, strides, dilations, strict=True):
            extra = d.randint(0, 4 if d.large else 2)
            self.volume.append(extra + 1 + ((size - 1) * dilation if padding == "VALID" else 0))
            self.output.append(extra // stride + 1)


@family.random("Conv3D", count=10, rounds=True, reference=plainly)
@family.random("Conv", count=4, rounds=True, reference=plainly)
def convolution(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    d.dtype = d.dtype.replace("int", "float")  # TensorFlow convolves integers only over images
    volume, weights = d.summable([g.batch, *g.volume, g.channels[0]]), d.summable(g.window + g.channels)
    return in_any_layout(d, {"input": volume, "filter": weights, **g.attributes})


@family.random("Conv3DBackpropInputV2", rounds=True, reference=plainly)
def transposed(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    arguments = {
        "input_sizes": i32([g.batch, *g.volume, g.channels[0]]),
        "filter": d.summable(g.window + g.channels),
        "out_backprop": d.summable([g.batch, *g.output, g.channels[1]]),
    }
    return in_any_layout(d, {**arguments, **g.attributes})


@family.random("AvgPool3D MaxPool3D", count=6, rounds=True, reference=plainly)
def pool(d: Draw) -> Arguments:
    g = Geometry(d, dilates=False)
    volume = d.summable([g.batch, *g.volume, g.channels[0]])
    return in_any_layout(d, {"input": volume, "ksize": [1, *g.window, 1], **g.attributes})


def counting(*shape: int) -> Any:
    return f32(np.arange(np.prod(shape)) % 7 - 3).reshape(shape)


def group_by_group(op: str, input: Any, filter: Any, **attributes: Any) -> Any:
    """The kernel takes no groups; this computes two."""
    halves = zip(tf.split(input, 2, -1), tf.split(filter, 2, -1), strict=True)
    return tf.concat([raw(op, input=x, filter=weights, **attributes) for x, weights in halves], -1)


family.example(
    "Conv3D",
    {"input": counting(2, 2, 1, 2, 4), "filter": counting(2, 1, 2, 2, 6), "strides": ONES, "padding": "SAME"},
    reference=group_by_group,
    rounds=True,
)
IMAGES = {"filter": counting(2, 2, 2, 3), "strides": [1, 1, 2, 1]}
family.example("Conv", {**IMAGES, "input": counting(2, 2, 2, 3, 2), "padding": "SAME", "batch_dims": 2}, rounds=True)
family.example(
    "Conv",
    {**IMAGES, "input": counting(1, 2, 3, 2), "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 2, 1, 0, 0]},
    rounds=True,
)
family.example(
    "Conv3D", {"input": counting(1, 1, 1, 1, 2), "filter": counting(1, 1, 1, 2, 0), "strides": ONES, "padding": "SAME"}
)
