"""XLA's own ops. Those on slices are with the other slices, XlaCallModule is in `xla_modules`, and those that take
functions or constants are in fixtures/make_xla_ops.py."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.xla import xla_data_pb2

from ..draw import Draw
from ..family import Arguments, Family, raw

family = Family()


def compiled(op: str, **arguments: Any) -> Any:
    """Only XLA has kernels for these."""
    inputs = {name: value for name, value in arguments.items() if tf.is_tensor(value)}
    return tf.function(lambda given: raw(op, **arguments | given), jit_compile=True)(inputs)


def whole_numbers(d: Draw, shape: list[int], dtype: Any = np.float32) -> Any:
    return np.array([d.randint(-4, 4) for _ in range(int(np.prod(shape)))], dtype).reshape(shape)


@family.random("XlaDotV2", types="", rounds=True, reference=compiled)
def dot(d: Draw) -> Arguments:
    batch, depth = ([d.randint(1, 3) for _ in range(d.randint(0, 2))] for _ in range(2))
    given, result = d.one_of((np.float32, tf.float32), (np.int8, tf.int32))
    numbers, operands = xla_data_pb2.DotDimensionNumbers(), {}
    for side in ("lhs", "rhs"):
        shape = batch + depth + [d.randint(1, 3) for _ in range(d.randint(0, 2))]
        order = d.sample(range(len(shape)), len(shape))
        operands[side] = whole_numbers(d, shape, given).transpose(order)
        getattr(numbers, f"{side}_batch_dimensions").extend(order.index(i) for i in range(len(batch)))
        getattr(numbers, f"{side}_contracting_dimensions").extend(
            order.index(len(batch) + i) for i in range(len(depth))
        )
    settings = {"dimension_numbers": numbers.SerializeToString(), "precision_config": b""}
    return operands | settings | {"preferred_element_type": result}


@family.random("ApproxTopK", count=6, types="", reference=compiled)
def approximate(d: Draw) -> Arguments:
    values = np.array(d.sample(range(-30, 30), 60), np.float32).reshape(3, 4, 5)
    return {"input": values, "k": d.randint(1, 3), "reduction_dimension": d.randint(-1, 2), "is_max_k": d.chance()}


_matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
family.example("XlaEinsum", {"a": _matrix, "b": _matrix, "equation": "ab,cb->ca"}, reference=compiled)
family.example("XlaSharding", {"input": _matrix}, reference=compiled)
