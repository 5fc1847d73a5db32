"""Ops that make a tensor from a description of it."""

import tensorflow as tf

from ..draw import Draw, array, f32, i32, i64
from ..family import Arguments, Family

family = Family()


@family.random("Fill")
def fill(d: Draw) -> Arguments:
    return {"dims": d.indices(d.shape(), "index_type"), "value": d.tensor([])}


@family.random("ZerosLike OnesLike")
def like(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape())}


@family.random("Range", count=12, types="Tidx", rounds=True)
def steps(d: Draw) -> Arguments:
    if tf.as_dtype(d.dtype).is_integer:
        start, delta = d.uniform(-9, 9), d.one_of(1.0, 2.0, 7.0, -1.0, -3.0)
    else:
        start, delta = d.one_of(0, 1, d.gauss(0, 3)), d.one_of(0.1, -0.3, 1, d.gauss(0, 1))
    limit = start + delta * (d.dim() * 3 + d.one_of(0, 0.5))
    return {"start": array(start, d.dtype), "limit": array(limit, d.dtype), "delta": array(delta, d.dtype)}


@family.random("OneHot")
def one_hot(d: Draw) -> Arguments:
    shape, depth = d.shape(0, 3), min(d.dim(), 9)
    indices = d.indices(d.integers(shape, -1, depth), "TI")
    values = {"on_value": d.tensor([]), "off_value": d.tensor([])}
    return {"indices": indices, "depth": i32(depth), **values, "axis": d.randint(-1, len(shape))}


@family.random("Where", count=0)
def where(d: Draw) -> Arguments:
    return {"condition": d.tensor(d.shape(), special=0.6)}


@family.random("RandomUniform", types="dtype", runs=3)
def uniform(d: Draw) -> Arguments:
    # Two zeros would ask for random seeds, and spoiling may turn one seed into a zero.
    seeds = {"seed": d.one_of(1, 87654321, -5, 1 << 40), "seed2": d.one_of(3, -(1 << 35))}
    return {"shape": d.indices(d.shape(), "T"), "dtype": d.dtype, **seeds}


family.example("Range", {"start": f32(0.1), "limit": f32(5), "delta": f32(0.1)}, rounds=True)
family.example("Range", {"start": f32(0), "limit": f32(1), "delta": f32(0)})
family.example("Range", {"start": i32(2), "limit": i32(1), "delta": i32(1)})
family.example("Range", {"start": i32(-(2**31)), "limit": i32(2**31 - 1), "delta": i32(2**30)})
family.example("Range", {"start": i64(0), "limit": i64(2**62 + 1), "delta": i64(2**61)})
family.example("RandomUniform", {"shape": i32([5]), "dtype": "float32", "seed2": 7}, runs=2)
family.example("RandomUniform", {"shape": i32(5), "dtype": "float32", "seed": 7})
