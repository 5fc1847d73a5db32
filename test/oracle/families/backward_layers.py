"""Ops that take a gradient back through volumes, resampled images, rounding and sparse sums."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, f32, i32, i64
from ..family import Arguments, Family, NoVerdictError, raw
from .backward import all_in_float32
from .image import bicubic, crop_and_resize, scale_and_translate
from .quantize import TIES, fake
from .volume import ONES, TO_FIRST, TO_LAST, Geometry, counting

family = Family()

VOLUMES = ("input", "out_backprop", "grad", "orig_input", "orig_output")


def reorder(arguments: Arguments, order: tuple[int, ...], library: Any) -> Arguments:
    """Permutes all that has an entry for each axis of a volume, with NumPy or with TensorFlow."""
    changed = dict(arguments)
    for name, value in arguments.items():
        if name in VOLUMES:
            changed[name] = library.transpose(value, order)
        elif name in ("strides", "dilations", "ksize"):
            changed[name] = [value[axis] for axis in order]
        elif name == "orig_input_shape":
            changed[name] = value[list(order)] if library is np else tf.gather(tf.reshape(value, [5]), order)
    return changed


def in_any_layout(d: Draw, arguments: Arguments) -> Arguments:
    return {**reorder(arguments, TO_FIRST, np), "data_format": "NCDHW"} if d.chance(0.3) else arguments


def plainly(op: str, data_format: str = "NDHWC", **arguments: Any) -> Any:
    """TensorFlow's CPU kernels take only NDHWC, and no dilations."""
    if data_format != "NDHWC":
        result = plainly(op, **reorder(arguments, TO_LAST, tf))
        return result if "Filter" in op else tf.transpose(result, TO_FIRST)
    steps = [arguments.get(name, ONES) for name in ("strides", "dilations", "ksize")]
    if any(each[::4] != [1, 1] or min(each) < 1 for each in steps):
        raise NoVerdictError("the kernels refuse or ignore steps along the batch and the channels")
    if arguments["padding"] == "SAME" and max(arguments["strides"]) > 2:
        raise NoVerdictError("the kernels pad by a negative amount if a stride exceeds the window by 2")
    if "Filter" not in op:
        return all_in_float32(op, **arguments)
    dilations = [*arguments.pop("dilations")[1:4], 1, 1]
    sizes = (tf.reshape(arguments.pop("filter_sizes"), [5]) - 1) * dilations + 1
    return all_in_float32(op, filter_sizes=sizes, **arguments)[tuple(slice(None, None, step) for step in dilations)]


@family.random("Conv3DBackpropFilterV2", count=10, rounds=True, reference=plainly)
def of_filter(d: Draw) -> Arguments:
    g = Geometry(d, dilates=True)
    arguments = {
        "input": d.summable([g.batch, *g.volume, g.channels[0]]),
        "filter_sizes": i32(g.window + g.channels),
        "out_backprop": d.summable([g.batch, *g.output, g.channels[1]]),
    }
    return in_any_layout(d, arguments | g.attributes)


@family.random("AvgPool3DGrad MaxPool3DGrad", count=6, rounds=True, reference=plainly)
def of_pool(d: Draw) -> Arguments:
    g = Geometry(d, dilates=False)
    volume, pooled = ([g.batch, *size, g.channels[0]] for size in (g.volume, g.output))
    if d.op == "AvgPool3DGrad":
        given = {"orig_input_shape": i32(volume)}
    else:  # with so few values that many tie
        given = {"orig_input": np.sign(d.summable(volume)), "orig_output": np.sign(d.summable(pooled))}
    return in_any_layout(d, {**given, "grad": d.summable(pooled), "ksize": [1, *g.window, 1], **g.attributes})


@family.random("ResizeBicubicGrad ScaleAndTranslateGrad", count=6, types="", rounds=True)
def of_resize(d: Draw) -> Arguments:
    arguments = bicubic(d) if d.op == "ResizeBicubicGrad" else scale_and_translate(d)
    images, size = arguments.pop("images"), arguments.pop("size")
    gradient = f32(d.integers([len(images), *size, images.shape[3]], 4, 8) / 32)
    return {"grads": gradient, "original_image": images, **arguments}


def through_float32(op: str, T: str, **arguments: Any) -> Any:
    """TensorFlow rounds to half precision after every step, which Runnel does only at the end."""
    return tf.cast(raw(op, T="float32" if T == "float16" else T, **arguments), T)


@family.random("CropAndResizeGradImage", rounds=True, reference=through_float32)
@family.random("CropAndResizeGradBoxes", count=0, rounds=True)
def of_crops(d: Draw) -> Arguments:
    forward = crop_and_resize(d)
    image, boxes = forward["image"], {name: forward[name] for name in ("boxes", "box_ind")}
    # With these sizes the weights are exact, so the order of the products does not show in float64.
    size = [d.one_of(1, 2, 3, 5) for _ in range(2)]
    gradient = d.summable([len(forward["boxes"]), *size, image.shape[3]], "float32")
    if d.op.endswith("Boxes"):
        return {"grads": gradient, "image": image, **boxes}
    return {"grads": gradient, **boxes, "image_size": i32(image.shape), "T": d.dtype, "method": forward["method"]}


def of_fake(d: Draw) -> Arguments:
    d.op = d.op.removesuffix("Gradient")
    arguments = fake(d)
    return {"gradients": d.summable(arguments["inputs"].shape), **arguments}


for kind in ("Args", "Vars", "VarsPerChannel"):
    family.random(f"FakeQuantWithMinMax{kind}Gradient", count=5, types="", rounds=True)(of_fake)


@family.random("SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad", count=0, rounds=True)
@family.random("SparseSegmentSumGradV2 SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2", count=0, rounds=True)
def of_segments(d: Draw) -> Arguments:
    shape, count, rows = d.shape(1, 3, least_dim=1), d.dim(1) + d.randint(0, 3), d.dim(1) + 1
    return {
        "grad": d.summable(shape),
        "indices": d.indices(d.integers([count], 0, rows - 1), "Tidx"),
        "segment_ids": d.indices(np.sort(d.integers([count], 0, shape[0] - 1)), "Tsegmentids"),
        "dense_output_dim0" if d.op.endswith("V2") else "output_dim0": i32(rows),
    }


@family.random("SparseFillEmptyRowsGrad", count=0, rounds=True)
def of_filled_rows(d: Draw) -> Arguments:
    count = d.dim() + d.randint(0, 3)
    return {"reverse_index_map": i64(d.sample(range(count), d.randint(0, count))), "grad_values": d.summable([count])}


family.example(
    "Conv3DBackpropFilterV2",
    {"input": counting(3, 2, 2, 3, 2), "filter_sizes": i32([2, 1, 2, 2, 3]), "out_backprop": counting(3, 2, 2, 3, 3)}
    | {"strides": ONES, "padding": "SAME"},
)
# The weights are float32, so float64 shows how they are rounded, unless they are as simple as these.
family.example(
    "ResizeBicubicGrad", {"grads": counting(1, 4, 6, 1), "original_image": np.zeros((1, 2, 3, 1))}, rounds=True
)
NEAR_TIES = {
    "orig_input": f32([1, 1 - 1e-6, 1 - 1e-4]).reshape(1, 1, 1, 3, 1),
    "orig_output": counting(1, 1, 1, 1, 1) + 4,
}
family.example(
    "MaxPool3DGrad",
    {**NEAR_TIES, "grad": counting(1, 1, 1, 1, 1), "ksize": [1, 1, 1, 3, 1], "strides": ONES, "padding": "VALID"},
)
for low, high in ((-2, 1.5), (0, 0)):
    ends = {"min": f32(low), "max": f32(high), "num_bits": 3}
    family.example("FakeQuantWithMinMaxVarsGradient", {"gradients": TIES + 4, "inputs": TIES, **ends})
