"""Fourier transforms."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, array, i32
from ..family import Arguments, Family, raw

family = Family()

WIDER = {"float32": "float64", "complex64": "complex128"}


def in_double_precision(op: str, input: Any, **arguments: Any) -> Any:
    """The error of a transform in single precision is relative to its largest bin, and so swamps the small ones."""
    result_type = arguments.get("Tcomplex", arguments.get("Treal", input.dtype.name))
    wide = {name: WIDER.get(value, value) if name.startswith("T") else value for name, value in arguments.items()}
    result = tf.cast(raw(op, input=tf.cast(input, WIDER.get(input.dtype.name, input.dtype)), **wide), result_type)
    return tf.where(tf.size(input) > 0, result, tf.zeros_like(result))  # the kernel leaves it uninitialised


def lengths(d: Draw) -> list[int]:
    axes = int(d.op[-2]) if d.op.endswith("D") else 1
    return [d.randint(1, (70 if d.large else 9) if axes == 1 else (6 if d.large else 3)) for _ in range(axes)]


def signal(d: Draw, dims: list[int], dtype: str) -> Array:
    return array(d.summable([*d.one_of([], [], [2], [1, 1]), *dims], dtype) / 4, dtype)


@family.random(
    "FFT IFFT FFT2D IFFT2D FFT3D IFFT3D", count=3, types="Tcomplex", rounds=True, reference=in_double_precision
)
def transform(d: Draw) -> Arguments:
    return {"input": signal(d, lengths(d), d.dtype)}


@family.random("RFFT RFFT2D RFFT3D", count=4, types="Treal", rounds=True, reference=in_double_precision)
def from_real(d: Draw) -> Arguments:
    dims, spectrum = lengths(d), "complex64" if d.dtype == "float32" else "complex128"
    longer = [dim + d.chance(0.3) for dim in dims]
    return {"input": signal(d, longer, d.dtype), "fft_length": i32(dims), "Tcomplex": spectrum}


@family.random("IRFFT IRFFT2D IRFFT3D", count=4, types="Treal", rounds=True, reference=in_double_precision)
def to_real(d: Draw) -> Arguments:
    dims, spectrum = lengths(d), "complex64" if d.dtype == "float32" else "complex128"
    longer = [dim + d.chance(0.3) for dim in [*dims[:-1], dims[-1] // 2 + 1]]
    return {"input": signal(d, longer, spectrum), "fft_length": i32(dims), "Treal": d.dtype}


for length in (17, 38):  # with a large prime factor
    family.example("IFFT", {"input": array(np.exp(1j * np.arange(length) ** 2), "complex128")}, rounds=True)
family.example("RFFT", {"input": array([1, 2], "float32"), "fft_length": i32([4])})
