"""Convolution and pooling."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family, NoVerdictError, raw

family = Family()

IMAGES = ("input", "value", "out_backprop")
TO_NCHW = (0, 3, 1, 2)
TO_NHWC = (0, 2, 3, 1)
ONES = [1, 1, 1, 1]


def reorder(arguments: Arguments, order: tuple[int, ...], library: Any) -> Arguments:
    """Permutes all that has an entry for each axis of an image, with NumPy or with TensorFlow."""
    changed = dict(arguments)
    for name, value in arguments.items():
        if name in IMAGES:
            changed[name] = library.transpose(value, order)
        elif name in ("strides", "dilations", "ksize"):
            changed[name] = [value[axis] for axis in order]
        elif name == "explicit_paddings" and value:
            changed[name] = [value[2 * axis + side] for axis in order for side in (0, 1)]
        elif name == "input_sizes":
            changed[name] = value[list(order)] if library is np else tf.gather(tf.reshape(value, [4]), order)
    return changed


def in_any_layout(d: Draw, arguments: Arguments) -> Arguments:
    return {**reorder(arguments, TO_NCHW, np), "data_format": "NCHW"} if d.chance(0.3) else arguments


def channels_last(op: str, data_format: str = "NHWC", **arguments: Any) -> Any:
    """TensorFlow's CPU kernels take only NHWC."""
    if data_format == "NCHW":
        return tf.transpose(channels_last(op, **reorder(arguments, TO_NHWC, tf)), TO_NCHW)
    if any(arguments.get(name, ONES)[::3] != [1, 1] for name in ("strides", "dilations")):
        raise NoVerdictError("the kernels refuse or ignore steps along the batch and the channels")
    if op == "DepthwiseConv2dNative" and (max(arguments["dilations"]) > 1 or len(set(arguments["strides"][1:3])) > 1):
        return depthwise_as_groups(**arguments)
    if op == "Conv2DBackpropInput" and min(arguments["dilations"]) > 0:
        arguments["filter"] = with_holes(arguments["filter"], arguments.pop("dilations"))
    return raw(op, **arguments)


def depthwise_as_groups(input: Any, filter: Any, **attributes: Any) -> Any:
    """The depthwise kernel takes neither dilations nor unequal strides."""
    height, width, depth, multiplier = tf.unstack(tf.shape(filter), 4)
    with tf.control_dependencies([tf.debugging.assert_equal(tf.shape(input)[-1:], depth)]):
        grouped = tf.reshape(filter, [height, width, 1, depth * multiplier])
    return raw("Conv2D", input=input, filter=grouped, **attributes)


def with_holes(weights: Any, dilations: list[int]) -> Any:
    """A dilated filter written out, since the kernel of the transposed convolution takes no dilations."""
    height, width, inputs, outputs = tf.unstack(tf.shape(weights), 4)
    _, down, across, _ = dilations
    spread = tf.pad(weights[:, None, :, None], [(0, 0), (0, down - 1), (0, 0), (0, across - 1), (0, 0), (0, 0)])
    spread = tf.reshape(spread, [height * down, width * across, inputs, outputs])
    return spread[: (height - 1) * down + 1, : (width - 1) * across + 1]


class Geometry:
    """A window, and images that it fits."""

    def __init__(self, d: Draw, dilates: bool, explicit: bool = True) -> None:
        self.batch = min(d.dim(), 2 if d.large else 1)
        self.window = [d.randint(1, 5 if d.large else 3) for _ in range(2)]
        dilations = [d.one_of(1, 1, 2, 3) if dilates else 1 for _ in range(2)]
        strides = [d.one_of(1, 1, 2, 3) for _ in range(2)]
        if d.chance():
            dilations, strides = [1, 1], [strides[0]] * 2
        padding = d.choice(["SAME", "VALID", "EXPLICIT"][: 3 if explicit else 2])
        self.attributes: Arguments = {"strides": [1, *strides, 1], "padding": padding}
        if dilates:
            self.attributes["dilations"] = [1, *dilations, 1]
        self.image, self.output, amounts = [], [], []
        for size, dilation, stride in zip(self.window, dilations, strides, strict=True):
            span = (size - 1) * dilation + 1
            pads = [d.randrange(size + dilates) if padding == "EXPLICIT" else 0 for _ in range(2)]
            length = (1 if padding == "SAME" else max(span - sum(pads), 1)) + d.randint(0, 9 if d.large else 2)
            self.image.append(length)
            self.output.append((length - 1 if padding == "SAME" else length + sum(pads) - span) // stride + 1)
            amounts += pads
        if padding == "EXPLICIT":
            self.attributes["explicit_paddings"] = [0, 0, *amounts, 0, 0]


def channels(d: Draw) -> int:
    return min(d.dim(1), 20 if d.large else 2)


@family.random("Conv2D", count=20, rounds=True, reference=channels_last)
def convolution(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    groups, inputs, outputs = d.one_of(1, 1, 2), channels(d), channels(d)
    image = d.summable([g.batch, *g.image, groups * inputs])
    weights = d.summable([*g.window, inputs, groups * outputs])
    return in_any_layout(d, {"input": image, "filter": weights, **g.attributes})


@family.random("DepthwiseConv2dNative", count=12, rounds=True, reference=channels_last)
def depthwise(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    depth = channels(d)
    image, weights = d.summable([g.batch, *g.image, depth]), d.summable([*g.window, depth, d.one_of(1, 1, 2, 3)])
    return in_any_layout(d, {"input": image, "filter": weights, **g.attributes})


@family.random("Conv2DBackpropInput", count=15, rounds=True, reference=channels_last)
def transposed(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    inputs, outputs = channels(d), channels(d)
    arguments = {
        "input_sizes": i32([g.batch, *g.image, inputs]),
        "filter": d.summable([*g.window, inputs, outputs]),
        "out_backprop": d.summable([g.batch, *g.output, outputs]),
    }
    return in_any_layout(d, {**arguments, **g.attributes})


def group_by_group(op: str, input_sizes: Any, filter: Any, out_backprop: Any, **attributes: Any) -> Any:
    """The kernel of the transposed convolution takes no groups; this computes two."""
    sizes = tf.concat([input_sizes[:3], input_sizes[3:] // 2], 0)
    halves = zip(tf.split(filter, 2, -1), tf.split(out_backprop, 2, -1), strict=True)
    return tf.concat([raw(op, input_sizes=sizes, filter=f, out_backprop=y, **attributes) for f, y in halves], -1)


@family.random("AvgPool", rounds=True, reference=channels_last)
def average(d: Draw) -> Arguments:
    g = Geometry(d, dilates=False, explicit=False)
    image = d.summable([g.batch, *g.image, channels(d)])
    return in_any_layout(d, {"value": image, "ksize": [1, *g.window, 1], **g.attributes})


@family.random("MaxPool", count=0, reference=channels_last)
def largest(d: Draw) -> Arguments:
    g = Geometry(d, dilates=False)
    image = d.tensor([g.batch, *g.image, channels(d)])
    return in_any_layout(d, {"input": image, "ksize": [1, *g.window, 1], **g.attributes})


def counting(*shape: int) -> Any:
    return f32(np.arange(np.prod(shape)) % 7 - 3).reshape(shape)


TOO_SMALL = {"input": counting(1, 1, 3, 1), "strides": ONES, "padding": "VALID"}
family.example("Conv2D", {**TOO_SMALL, "filter": counting(3, 3, 1, 1)})
family.example("MaxPool", {**TOO_SMALL, "ksize": [1, 3, 3, 1]})
family.example(
    "Conv2DBackpropInput",
    {"input_sizes": i32([3, 4]), "filter": counting(2, 2, 2, 1), "out_backprop": counting(1, 2, 2, 1)}
    | {"strides": [1, 2, 2, 1], "padding": "SAME"},
    rounds=True,
)
family.example(
    "MaxPool", {"input": counting(1, 2, 1, 6), "ksize": [1, 1, 1, 3], "strides": [1, 1, 1, 3], "padding": "VALID"}
)
for dtype in ("float32", "float64", "float16", "bfloat16"):
    pairs = array([[-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [1, np.nan]], dtype).reshape(4, 1, 2, 1)
    family.example("MaxPool", {"input": pairs, "ksize": [1, 1, 2, 1], "strides": ONES, "padding": "VALID"})
family.example(
    "MaxPool",
    {
        "input": f32([-np.inf, -np.inf]).reshape(1, 1, 1, 2),
        "ksize": [1, 1, 1, 2],
        "strides": [1, 1, 1, 2],
        "padding": "VALID",
    },
)
family.example(
    "Conv2DBackpropInput",
    {"input_sizes": i32([1, 3, 4, 4]), "filter": counting(2, 2, 2, 6), "out_backprop": counting(1, 2, 2, 6)}
    | {"strides": [1, 2, 2, 1], "padding": "SAME"},
    reference=group_by_group,
    rounds=True,
)
UNBOUNDED = f32([1, np.inf, 1, -np.inf, -np.inf, 1, np.nan, 1, 2]).reshape(1, 1, 9, 1)
for op in ("Conv2D", "DepthwiseConv2dNative"):
    family.example(
        op, {"input": UNBOUNDED, "filter": f32([0, 1]).reshape(1, 2, 1, 1), "strides": ONES, "padding": "SAME"}
    )
family.example("AvgPool", {"value": UNBOUNDED, "ksize": [1, 1, 2, 1], "strides": ONES, "padding": "SAME"})
