"""Ops that draw, cut out or choose rectangles of images."""

import numpy as np

from ..draw import Array, Draw, array, f32, i32
from ..family import Arguments, Family

family = Family()


def boxes(d: Draw, shape: list[int], low: int, high: int) -> Array:
    """Their coordinates are tenths."""
    corners = d.integers([*shape, 2, 2], low, high)
    return f32((np.sort(corners, -2) if d.chance(0.9) else corners).reshape([*shape, 4]) / 10)


@family.random("DrawBoundingBoxes DrawBoundingBoxesV2", count=5)
def draw(d: Draw) -> Arguments:
    count, channels = d.randint(1, 2), d.one_of(1, 3, 4)
    images = d.summable([count, d.randint(3, 5), d.randint(3, 5), channels])
    arguments = {"images": images, "boxes": boxes(d, [count, d.one_of(0, 2, 3, 11)], -4, 14)}
    if d.op.endswith("V2"):
        arguments["colors"] = d.summable([d.randint(0, 2), 4], "float32")
    return arguments


@family.random("ExtractGlimpseV2", count=10, types="")
def glimpse(d: Draw) -> Arguments:
    count, normalized = d.randint(1, 2), d.chance()
    return {
        "input": d.summable([count, d.randint(2, 5), d.randint(2, 5), d.randint(1, 2)]),
        "size": i32([d.randint(1, 3), d.randint(1, 3)]),
        "offsets": f32(d.integers([count, 2], -8, 8) / (8 if normalized else 3)),
        "centered": d.chance(),
        "normalized": normalized,
        "uniform_noise": False,
        "noise": "zero",
    }


# The noise has the statistics of the image, so that of a plain image is known.
for uniform, noise in ((True, "uniform"), (False, "gaussian"), (False, ""), (True, "zero")):
    window = {"input": f32(np.full([1, 2, 2, 2], 3)), "size": i32([3, 3]), "offsets": f32([[1, 1]])}
    family.example("ExtractGlimpseV2", {**window, "uniform_noise": uniform, "noise": noise})


@family.random("SampleDistortedBoundingBoxV2", count=8, runs=3)
@family.random("StatelessSampleDistortedBoundingBox", count=10)
def crop(d: Draw) -> Arguments:
    most = 120 if "8" in d.dtype else 2000
    seeds = (
        {"seed": d.indices(d.integers([2], -9, 99), "Tseed")}
        if "Stateless" in d.op
        else {"seed": 1, "seed2": d.randint(0, 99)}
    )
    return {
        "image_size": array([d.randint(1, most), d.randint(most // 3, most), 3], d.dtype),
        "bounding_boxes": boxes(d, [1, d.randint(0, 2)], 0, 10),
        "min_object_covered": f32(d.one_of(0, 0.1, 0.7)),
        "aspect_ratio_range": d.one_of([0.75, 1.33], [0.3, 3.0]),
        "area_range": d.one_of([0.05, 1.0], [0.3, 0.4]),
        "max_attempts": d.one_of(2, 100),
        "use_image_if_no_bounding_boxes": d.chance(0.8),
        **seeds,
    }
