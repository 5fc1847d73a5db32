"""Reductions, scans and searches along axes."""

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, array, f32, i32
from ..family import Arguments, Family

family = Family()


def operand(d: Draw, shape: list[int]) -> Array:
    if d.op in ("All", "Any"):
        return d.tensor(shape, "bool")
    if d.op in ("Prod", "Cumprod") and not tf.as_dtype(d.dtype).is_integer:
        # A long product of anything else overflows, sooner or later according to the order.
        return array(np.where(d.integers(shape, 0, 20) > 0, d.integers(shape, 0, 1) * 2 - 1, 0.5), d.dtype)
    if d.op in ("Sum", "Mean", "Cumsum") and not tf.as_dtype(d.dtype).is_integer:
        return d.summable(shape)
    return d.tensor(shape, special=0.1)


@family.random("Sum Mean Prod Max Min", count=0, rounds=True)
@family.random("All Any", count=6, types="")
def reduction(d: Draw) -> Arguments:
    shape = d.shape(0, 6)
    axes = d.axes(len(shape))
    axis = d.indices(axes[0] if len(axes) == 1 and d.chance() else axes, "Tidx")
    return {"input": operand(d, shape), "axis": axis, "keep_dims": d.chance()}


@family.random("Cumsum Cumprod", count=0, rounds=True)
def scan(d: Draw) -> Arguments:
    shape = d.shape(1)
    axis = d.indices(d.axis(len(shape)), "Tidx")
    return {"x": operand(d, shape), "axis": axis, "exclusive": d.chance(), "reverse": d.chance()}


@family.random("ArgMax ArgMin", count=0)
def extreme(d: Draw) -> Arguments:
    shape = d.shape(1)
    x = d.tensor(shape, special=0.1)
    return {"input": x, "dimension": i32(d.axis(len(shape))), "output_type": d.type_of("output_type")}


@family.random("TopKV2", count=0)
def top(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    k = d.indices(d.randint(0, shape[-1]), "Tk")
    return {"input": d.tensor(shape, special=0), "k": k, "index_type": d.type_of("index_type")}


EDGES = f32([[np.nan, 1, 2], [1, np.nan, 0], [-np.inf, -np.inf, -np.inf], [np.inf, np.inf, -np.inf]])
for op in ("Sum", "Mean", "Prod", "Max", "Min"):
    family.example(op, {"input": EDGES, "axis": i32(1)}, rounds=True)
    family.example(op, {"input": f32([[], []]), "axis": i32(1)})
    family.example(op, {"input": f32([[1, 2]]), "axis": i32([1, -1])})
for op in ("Sum", "Mean"):  # long enough for a vector loop
    family.example(op, {"input": array(np.arange(40) * 37 % 101 - 70, "int8"), "axis": i32(0)})
family.example("Mean", {"input": array([], "complex64"), "axis": i32(0)})
family.example("ArgMax", {"input": f32([1, 2]), "dimension": i32([0])})
for op in ("ArgMax", "ArgMin"):
    family.example(op, {"input": EDGES, "dimension": i32(1)})
family.example("TopKV2", {"input": f32([1, np.inf, 1, -np.inf, 1]), "k": i32(5)})
