"""Ops that resample images, and that pick among boxes."""

import math

import numpy as np

from ..draw import Array, Draw, Shape, array, f32, i32
from ..family import Arguments, Family

family = Family()


def images(d: Draw, least: int = 1) -> Array:
    """Values of one sign, so that weighted sums do not cancel."""
    side = 12 if d.large else 4
    shape = [d.randint(1, 2 if d.large else 1), d.randint(least, side), d.randint(least, side), d.randint(1, 2)]
    return array(d.integers(shape, 20, 40), d.dtype)


def size(d: Draw) -> Array:
    return d.integers([2], 1, 20 if d.large else 5).astype("int32")


@family.random("ResizeBicubic", count=6, rounds=True)
def bicubic(d: Draw) -> Arguments:
    return {"images": images(d), "size": size(d), **d.one_of({}, {"align_corners": True}, {"half_pixel_centers": True})}


@family.random("ResizeArea", count=5, rounds=True)
def area(d: Draw) -> Arguments:
    return {"images": images(d, least=2), "size": size(d), "align_corners": d.chance(0.3)}


FILTERS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")


@family.random("ScaleAndTranslate", count=3, rounds=True)
def scale_and_translate(d: Draw) -> Arguments:
    return {
        "images": images(d),
        "size": size(d),
        "scale": f32([d.uniform(0.3, 2.5) for _ in range(2)]),
        "translation": f32([d.one_of(0, d.uniform(-1, 1)) for _ in range(2)]),
        "kernel_type": d.choice(FILTERS),
        "antialias": d.chance(),
    }


for name in FILTERS:
    picture = f32(20 + np.arange(14) ** 2 % 11).reshape(1, 7, 2, 1)
    family.example(
        "ScaleAndTranslate",
        {
            "images": picture,
            "size": i32([3, 3]),
            "scale": f32([3 / 7, 1.5]),
            "translation": f32([0, 0]),
            "kernel_type": name,
        },
        rounds=True,
    )


def boxes(d: Draw, shape: Shape, dtype: str = "float32") -> Array:
    def box() -> list[float]:
        corners = [d.randint(-1, 3) / 8, d.randint(0, 3) / 8, d.randint(3, 8) / 8, d.randint(5, 9) / 8]
        return corners[2:] + corners[:2] if d.chance(0.2) else corners

    return array([box() for _ in range(math.prod(shape))], dtype).reshape(*shape, 4)


@family.random("CropAndResize", rounds=True)
def crop_and_resize(d: Draw) -> Arguments:
    image, count = images(d), d.dim() % 5
    return {
        "image": image,
        "boxes": boxes(d, [count]),
        "box_ind": d.integers([count], 0, len(image) - 1).astype("int32"),
        "crop_size": d.integers([2], 1, 9 if d.large else 3).astype("int32"),
        "method": d.one_of("bilinear", "nearest"),
        "extrapolation_value": d.one_of(0.0, -1.5),
    }


@family.random("ExtractImagePatches", count=6)
def patches(d: Draw) -> Arguments:
    def spatial() -> list[int]:
        return [1, d.randint(1, 2), d.randint(1, 2), 1]

    shape = [d.randint(1, 2), d.randint(3, 9 if d.large else 3), d.randint(3, 4), d.randint(1, 3 if d.large else 1)]
    return {
        "images": d.tensor(shape),
        "ksizes": spatial(),
        "strides": spatial(),
        "rates": spatial(),
        "padding": d.one_of("SAME", "VALID"),
    }


@family.random("NonMaxSuppression", count=2, types="")
@family.random("NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", count=4)
@family.random("NonMaxSuppressionV5", rounds=True)
def suppress(d: Draw) -> Arguments:
    version, count = int(d.op[-1]) if d.op[-1].isdigit() else 1, d.dim() * 2
    threshold = d.one_of(0, 0.25, 0.5, 0.625, 1.0)
    arguments: Arguments = {
        "boxes": boxes(d, [count], d.dtype),
        "scores": array(d.integers([count], -2, 8) / 8, d.dtype),
        "max_output_size": i32(d.randint(0, 8)),
        "iou_threshold": array(threshold, d.dtype) if version > 1 else float(threshold),
    }
    if version > 2:
        arguments["score_threshold"] = array(d.one_of(-np.inf, 0, 0.25), d.dtype)
    if version > 3:
        arguments["pad_to_max_output_size"] = d.chance()
    if version > 4:  # in float16, TensorFlow's roundings on the way change the order
        arguments["soft_nms_sigma"] = array(d.one_of(0, 0.5, 0.5) if d.dtype == "float32" else 0, d.dtype)
    return arguments


@family.random("NonMaxSuppressionWithOverlaps", count=2, types="")
def suppress_by_overlaps(d: Draw) -> Arguments:
    count = d.dim() % 9 + 2
    return {
        "overlaps": f32(d.integers([count, count], 0, 4) / 4),
        "scores": f32(d.integers([count], 0, 8) / 8),
        "max_output_size": i32(d.randint(1, 5)),
        "overlap_threshold": f32(0.5),
        "score_threshold": f32(0.125),
    }


@family.random("CombinedNonMaxSuppression", count=5, types="")
def suppress_by_class(d: Draw) -> Arguments:
    batch, count, classes = d.randint(1, 2), d.dim(1) + 1, d.randint(1, 3)
    total = batch * count * classes
    return {
        "boxes": boxes(d, [batch, count, d.one_of(1, classes)]),
        "scores": f32(d.sample(range(total), total)).reshape(batch, count, classes) / total,  # ties have no set order
        "max_output_size_per_class": i32(d.randint(1, 3)),
        "max_total_size": i32(d.randint(1, 6)),
        "iou_threshold": f32(d.one_of(0.25, 0.5)),
        "score_threshold": f32(d.one_of(-np.inf, 0.25)),
        "pad_per_class": d.chance(),
        "clip_boxes": d.chance(),
    }
