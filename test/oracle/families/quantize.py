"""Quantised numbers, and rounding as they do."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, array, f32, i32
from ..family import Arguments, Family, NoVerdictError, raw

family = Family()


def ranges(d: Draw, shape: list[int], dtype: str = "float32") -> tuple[Array, Array]:
    low = d.integers(shape, -50, 10) / 10
    return array(low, dtype), array(low + d.integers(shape, 1, 90) / 10, dtype)


@family.random(
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", types="", rounds=True
)
def fake(d: Draw) -> Arguments:
    shape = d.shape(1)
    low, high = ranges(d, shape[-1:] if d.op.endswith("Channel") else [])
    ends = {"min": float(low), "max": float(high)} if d.op.endswith("Args") else {"min": low, "max": high}
    return {"inputs": d.tensor(shape, special=0), **ends, "num_bits": d.randint(2, 16), "narrow_range": d.chance()}


@family.random("Dequantize", count=20, types="", rounds=True)
def dequantize(d: Draw) -> Arguments:
    shape, mode = d.shape(1), d.one_of("MIN_COMBINED", "MIN_FIRST", "SCALED")
    plain = d.one_of("int8", "uint8", "int16", "uint16", "int32")
    axis = -1 if mode == "MIN_FIRST" else d.randrange(-1, len(shape))
    low, high = ranges(d, [] if axis == -1 else [shape[axis]])
    return {
        "input": d.integers(shape, np.iinfo(plain).min, np.iinfo(plain).max)
        .astype(plain)
        .view(tf.as_dtype(f"q{plain}").as_numpy_dtype),
        "min_range": low,
        "max_range": high,
        "mode": mode,
        "narrow_range": d.chance(),
        "axis": axis,
        "dtype": "bfloat16" if mode == "MIN_COMBINED" and d.chance(0.2) else "float32",
    }


def with_ranges_along_axis(op: str, **arguments: Any) -> Any:
    """Only the kernel of V3 takes given ranges along an axis, though all three ops are defined to."""
    if op.endswith("V3") or arguments["axis"] == -1 or not arguments["range_given"]:
        return raw(op, **arguments)
    if arguments.pop("round_mode") != "HALF_TO_EVEN":
        raise NoVerdictError("V3 has no round_mode")
    return raw("QuantizeAndDequantizeV3", **arguments)


@family.random(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
    rounds=True,
    reference=with_ranges_along_axis,
)
def round_trip(d: Draw) -> Arguments:
    shape, bits = d.shape(1), d.randint(2, 12)
    axis = d.randrange(-1, len(shape))
    low, high = ranges(d, [] if axis == -1 else [shape[axis]], d.dtype)
    version = (
        {"num_bits": i32(bits)}
        if "V3" in d.op
        else {"num_bits": bits, "round_mode": d.one_of("HALF_TO_EVEN", "HALF_UP")}
    )
    flags = {name: d.chance() for name in ("signed_input", "range_given", "narrow_range")}
    return {"input": d.tensor(shape, special=0), "input_min": low, "input_max": high, "axis": axis, **version, **flags}


TIES = f32(np.arange(-6, 7) / 2)
family.example("FakeQuantWithMinMaxArgs", {"inputs": TIES, "min": -4.0, "max": 3.0, "num_bits": 3})
family.example("FakeQuantWithMinMaxVars", {"inputs": TIES, "min": f32(-4), "max": f32(3), "num_bits": 3})
family.example("FakeQuantWithMinMaxVars", {"inputs": TIES, "min": f32(0), "max": f32(0)})
family.example(
    "FakeQuantWithMinMaxVarsPerChannel",
    {"inputs": np.stack([TIES, TIES], -1), "min": f32([-4, 0]), "max": f32([3, 0]), "num_bits": 3},
)
for rounding in ("HALF_TO_EVEN", "HALF_UP"):
    whole = {"input_min": f32(-4), "input_max": f32(3), "num_bits": 3, "range_given": True}
    family.example("QuantizeAndDequantizeV2", {"input": TIES, **whole, "round_mode": rounding}, rounds=True)
