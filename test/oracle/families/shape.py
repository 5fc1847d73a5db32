"""Ops that tell a shape, change it, check a tensor or hand it on."""

import math
from typing import Any

import tensorflow as tf

from ..draw import DTYPES, Draw, array, f32, i32
from ..family import Arguments, Family, raw

family = Family()


@family.random("Identity StopGradient PreventGradient Snapshot Rank", count=3)
def unchanged(d: Draw) -> Arguments:
    return {"input": d.tensor(d.shape())}


@family.random("IdentityN", count=3, types="")
def several(d: Draw) -> Arguments:
    return {"input": [d.tensor(d.shape(), d.choice(DTYPES)) for _ in range(d.randint(1, 3))]}


@family.random("Shape Size ShapeN", count=4)
def measure(d: Draw) -> Arguments:
    tensors = [d.tensor(d.shape()) for _ in range(d.randint(1, 3))]
    return {"input": tensors if d.op == "ShapeN" else tensors[0], "out_type": d.type_of("out_type")}


def of_sizes(op: str, s0: Any, s1: Any) -> Any:
    """TensorFlow's kernel lets negative sizes through."""
    with tf.control_dependencies([tf.debugging.assert_non_negative(sizes) for sizes in (s0, s1)]):
        return raw(op, s0=s0, s1=s1)


@family.random("BroadcastArgs", count=4, reference=of_sizes)
def broadcast(d: Draw) -> Arguments:
    shape = d.shape()
    return {"s0": array(d.broadcastable(shape), d.dtype), "s1": array(d.broadcastable(shape), d.dtype)}


@family.random("EnsureShape PlaceholderWithDefault", count=4, types="")
def declared(d: Draw) -> Arguments:
    shape = d.shape()
    return {"input": d.tensor(shape), "shape": tuple(d.one_of(dim, None) for dim in shape)}


@family.random("Reshape")
def reshape(d: Draw) -> Arguments:
    shape = d.shape()
    cut = d.randint(0, len(shape))
    wanted = [*d.sample(shape[cut:], len(shape) - cut), math.prod(shape[:cut])]
    if d.chance():
        wanted[d.randrange(len(wanted))] = -1
    return {"tensor": d.tensor(shape), "shape": d.indices(wanted, "Tshape")}


@family.random("ExpandDims", count=4)
def expand(d: Draw) -> Arguments:
    shape = d.shape()
    return {"input": d.tensor(shape), "axis": d.indices(d.axis(len(shape) + 1), "Tdim")}


@family.random("Squeeze", count=4)
def squeeze(d: Draw) -> Arguments:
    shape = d.shape()
    return {"input": d.tensor(shape), "axis": [axis for axis in d.axes(len(shape)) if shape[axis] == 1]}


@family.random("CheckNumerics")
def finite(d: Draw) -> Arguments:
    return {"tensor": d.tensor(d.shape(), special=d.one_of(0, 0.9)), "message": "checked"}


@family.random("Assert", count=4, types="")
def assertion(d: Draw) -> Arguments:
    return {"condition": d.tensor([], "bool"), "data": several(d)["input"], "summarize": d.randint(-1, 3)}


family.example("NoOp", {})
family.example("Reshape", {"tensor": f32([7]), "shape": i32([])})
family.example("EnsureShape", {"input": f32([1, 2]), "shape": (3,)})
family.example("Assert", {"condition": array([True], "bool"), "data": [i32(1)]})
