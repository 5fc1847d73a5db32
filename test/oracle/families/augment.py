"""Warps of images, and changes of their colours."""

import math

from ..draw import Array, Draw, array, f32, i32
from ..family import Arguments, Family, in_float32

family = Family()


@family.random("ImageProjectiveTransformV2", types="dtype", rounds=True)
@family.random("ImageProjectiveTransformV3", types="dtype", count=28, rounds=True)
def warp(d: Draw) -> Arguments:
    batch = d.randint(1, 2)
    images = array(d.integers([batch, d.randint(1, 4), d.randint(1, 4), d.randint(1, 2)], 0, 99), d.dtype)
    spreads = [1.5, 1.5, 4, 1.5, 1.5, 4, 0.2, 0.2]
    transforms = f32([[d.gauss(0, spread) for spread in spreads] for _ in range(d.one_of(1, batch))])
    return {
        "images": images,
        "transforms": (transforms * 2).round() / 2 if d.chance(0.3) else transforms,
        "output_shape": i32([d.randint(1, 4), d.randint(1, 4)]),
        "interpolation": d.one_of("NEAREST", "BILINEAR"),
        "fill_mode": d.one_of("CONSTANT", "NEAREST", "REFLECT", "WRAP"),
        **({"fill_value": f32(d.uniform(0, 9))} if d.op.endswith("V3") else {}),
    }


def colors(d: Draw, shape: list[int]) -> Array:
    """In [0, 1], with some channels equal."""
    values = [d.one_of(0, 0.5, 1) if d.chance(0.4) else d.random() for _ in range(math.prod(shape))]
    return array(values, d.dtype).reshape(shape)


@family.random("RGBToHSV HSVToRGB", rounds=True, reference=in_float32)
def convert(d: Draw) -> Arguments:
    return {"images": colors(d, [*d.shape(0, 3), 3])}


@family.random("AdjustContrastv2", count=5, rounds=True)
def contrast(d: Draw) -> Arguments:
    return {"images": colors(d, d.shape(3, 5)), "contrast_factor": f32(d.uniform(-1, 2))}


@family.random("AdjustHue", count=5, rounds=True)
def hue(d: Draw) -> Arguments:
    return {"images": colors(d, [*d.shape(2, 3), 3]), "delta": f32(d.uniform(-1, 1))}


@family.random("AdjustSaturation", count=5, rounds=True)
def saturation(d: Draw) -> Arguments:
    return {"images": colors(d, [*d.shape(2, 3), 3]), "scale": f32(d.uniform(-0.5, 3))}
