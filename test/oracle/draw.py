"""Random shapes, types and tensors, from which the families make the arguments of an op."""

import functools
import math
import random
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework import kernels, op_def_registry

Array = NDArray[Any]
Shape = Sequence[int]
T = TypeVar("T")

DTYPES = (
    *("float32", "int32", "float64", "float16", "int64", "string", "bool", "complex64"),
    *("uint8", "bfloat16", "int8", "int16", "uint16", "uint32", "uint64", "complex128"),
)
# Nothing here leads to a subnormal number, which TensorFlow flushes to zero on some threads only.
SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, 6, 1e-4, -70, 70, 1e30, -1e30)


@functools.cache
def kernel_dtypes(op: str, attribute: str) -> list[str]:
    """The values of a type attribute for which TensorFlow has a CPU kernel, of those that Runnel knows."""
    found = set()
    for kernel in kernels.get_registered_kernels_for_op(op).kernel:
        if kernel.device_type == "CPU" and not kernel.label:
            limits = [each.allowed_values.list.type for each in kernel.constraint if each.name == attribute]
            found |= {tf.as_dtype(number).name for number in limits[0]} if limits else set(DTYPES)
    for declared in op_def_registry.get(op).attr:
        if declared.name == attribute and declared.allowed_values.list.type:
            found &= {tf.as_dtype(number).name for number in declared.allowed_values.list.type}
    return [name for name in DTYPES if name in found]


def array(values: Any, dtype: str) -> Array:
    with np.errstate(over="ignore"):
        return np.array(values, tf.as_dtype(dtype).as_numpy_dtype)


def f32(values: Any) -> Array:
    return array(values, "float32")


def i32(values: Any) -> Array:
    return array(values, "int32")


def i64(values: Any) -> Array:
    return array(values, "int64")


class Draw(random.Random):
    """The choices of one case. `dtype` is its main type: the cases of an op take those of its kernels in turn."""

    def __init__(self, seed: str, op: str, dtype: str, large: bool) -> None:
        super().__init__(seed)
        self.op = op
        self.dtype = dtype
        self.large = large

    def chance(self, probability: float = 0.5) -> bool:
        return self.random() < probability

    def one_of(self, *options: T) -> T:
        return self.choice(options)

    def type_of(self, attribute: str) -> str:
        return self.choice(kernel_dtypes(self.op, attribute))

    def dim(self, least: int = 0) -> int:
        """A size that is now and then 0, or in a large case long enough for vector loops and their remainders."""
        if least == 0 and self.chance(0.04):
            return 0
        most = 70 if self.large and self.chance(0.3) else 3
        return self.randint(max(least, 1), max(least, most))

    def shape(self, least_rank: int = 0, most_rank: int = 5, least_dim: int = 0) -> list[int]:
        rank = self.randint(least_rank, most_rank)
        dims = [self.dim(least_dim) for _ in range(rank)]
        while math.prod(max(dim, 1) for dim in dims) > (600 if self.large else 12):
            longest = dims.index(max(dims))
            dims[longest] //= 2
        return dims

    def broadcastable(self, shape: Shape) -> list[int]:
        """A shape that broadcasts to the given one."""
        if self.chance(0.3):
            return list(shape)
        return [1 if self.chance(0.3) else dim for dim in shape[self.randint(0, len(shape)) // self.randint(1, 3) :]]

    def axis(self, rank: int) -> int:
        return self.randrange(-rank, rank)

    def axes(self, rank: int) -> list[int]:
        return [axis - self.one_of(0, rank) for axis in self.sample(range(rank), self.randint(0, rank))]

    def indices(self, values: Any, attribute: str) -> Array:
        """The values in one of the types that the attribute allows."""
        return i64(values).astype(self.type_of(attribute))

    def integers(self, shape: Shape, low: int, high: int) -> Array:
        return i64([self.randint(low, high) for _ in range(math.prod(shape))]).reshape(shape)

    def tensor(self, shape: Shape, dtype: str | None = None, special: float = 0.25) -> Array:
        """Any values. `special` is the share of NaN, infinities, signed zeros, ties and the ends of the range."""
        dtype = dtype or self.dtype
        return array([self._element(tf.as_dtype(dtype), special) for _ in range(math.prod(shape))], dtype).reshape(
            shape
        )

    def summable(self, shape: Shape, dtype: str | None = None) -> Array:
        """Small numbers of few bits, so that sums of their products come out the same in any order."""
        kind = tf.as_dtype(dtype or self.dtype)
        if kind.is_integer:
            return self.integers(shape, 0 if kind.is_unsigned else -4, 4).astype(kind.name)
        if kind.size == 2:
            return array(self.integers(shape, -1, 1), kind.name)
        values = self.integers(shape, -8, 8) / 4
        return array(values + 1j * self.integers(shape, -2, 2) if kind.is_complex else values, kind.name)

    def _element(self, dtype: Any, special: float) -> Any:
        if dtype == tf.string:
            return self.one_of(b"", b"a", b"b", b"\0\xff", b"too long for a small buffer")
        if dtype.is_bool:
            return self.chance()
        if dtype.is_complex:  # libraries disagree about complex infinities, and about the sides of branch cuts
            return 0 if self.chance(special / 4) else complex(self.gauss(0, 1.5), self.gauss(0, 1.5))
        if dtype.is_floating:
            return self.choice(SPECIAL_FLOATS) if self.chance(special) else self.gauss(0, 3)
        if self.chance(special):
            return self.one_of(dtype.min, dtype.max, max(dtype.min, -1), self.randint(dtype.min, dtype.max))
        return self.randint(max(dtype.min, -9), 9)
