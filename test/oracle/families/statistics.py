"""Arithmetic and counts on sparse tensors, order statistics, histograms, and the rarer maxima over windows."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, array, f32, i32, i64
from ..family import Arguments, Family, raw
from .sparse import coordinates

family = Family()


@family.random("SparseDenseCwiseAdd SparseDenseCwiseMul", count=5)
@family.random("SparseDenseCwiseDiv", count=3, rounds=True)
def with_dense(d: Draw) -> Arguments:
    if d.op.endswith("Div") and "int" in d.dtype:
        d.dtype = "float32"
    shape = d.shape(1, 3, least_dim=1)
    indices = coordinates(d, shape, d.chance())
    dense = d.summable(d.broadcastable(shape) or [1]) + array(5, d.dtype)
    return {"sp_indices": indices, "sp_values": d.summable([len(indices)]), "sp_shape": i64(shape), "dense": dense}


@family.random("SparseTensorDenseAdd", count=5)
def plus_dense(d: Draw) -> Arguments:
    shape, kind = d.shape(1, 3, least_dim=1), d.type_of("Tindices")
    indices = coordinates(d, shape, d.chance()).astype(kind)
    sparse = {"a_indices": indices, "a_values": d.summable([len(indices)]), "a_shape": array(shape, kind)}
    return {**sparse, "b": d.summable(shape)}


def within_shape(op: str, **arguments: Any) -> Any:
    """TensorFlow's reductions do not check that the entries lie inside the tensor."""
    sparse = tf.SparseTensor(*(arguments[f"input_{part}"] for part in ("indices", "values", "shape")))
    with tf.control_dependencies([tf.sparse.to_dense(sparse, validate_indices=False)]):
        return raw(op, **arguments)


@family.random("SparseReduceSum SparseReduceMax", count=5, reference=within_shape)
@family.random("SparseReduceSumSparse SparseReduceMaxSparse", count=5, reference=within_shape)
def reduction(d: Draw) -> Arguments:
    shape = d.shape(1, 3, least_dim=1)
    indices = coordinates(d, shape, d.chance())
    sparse = {"input_indices": indices, "input_values": d.summable([len(indices)]), "input_shape": i64(shape)}
    return {**sparse, "reduction_axes": i32(d.axes(len(shape))), "keep_dims": d.chance()}


@family.random("DenseCountSparseOutput RaggedCountSparseOutput SparseCountSparseOutput", count=6)
def counts(d: Draw) -> Arguments:
    shape, kind = d.shape(1, 2, least_dim=1), d.type_of("output_type")
    structure: Arguments = {}
    if d.op.startswith("Sparse"):
        structure = {"indices": coordinates(d, shape), "dense_shape": i64(shape)}
        shape = [len(structure["indices"])]
    elif d.op.startswith("Ragged"):
        structure = {"splits": i64([0, *sorted(d.randint(0, 8) for _ in range(2)), 8])}
        shape = [8]
    marks = d.chance(0.3)
    weights = d.summable(shape if d.chance() and not marks else [0], kind)
    lengths = {"minlength": d.one_of(-1, 9), "maxlength": d.one_of(-1, -1, 3, 12)}
    values = array(d.integers(shape, 0, 4), d.dtype)
    return {**structure, "values": values, "weights": weights, "binary_output": marks, **lengths}


@family.random("NthElement", count=6)
def nth(d: Draw) -> Arguments:
    shape = [*d.shape(0, 2), d.dim(1) + 2]
    return {"input": d.summable(shape), "n": i32(d.randrange(shape[-1])), "reverse": d.chance()}


@family.random("HistogramFixedWidth", count=6)
def histogram(d: Draw) -> Arguments:
    ends = array([d.randint(-3, 0), d.randint(1, 3)], d.dtype)
    return {"values": d.summable([12]), "value_range": ends, "nbins": i32(d.randint(1, 7)), "dtype": d.type_of("dtype")}


def window(d: Draw) -> list[int]:
    return [1, d.randint(1, 2), d.randint(1, 2), 1]


def image(d: Draw) -> list[int]:
    return [d.randint(1, 2), d.dim(1) + 2, d.randint(3, 4), d.randint(1, 2)]


@family.random("MaxPoolWithArgmax", count=6)
def pool(d: Draw) -> Arguments:
    geometry = {"ksize": [1, d.randint(1, 3), 2, 1], "strides": window(d), "padding": d.one_of("SAME", "VALID")}
    indexing = {"Targmax": d.type_of("Targmax"), "include_batch_in_index": d.chance()}
    return {"input": d.summable(image(d)), **geometry, **indexing}


@family.random("Dilation2D", count=6)
def dilation(d: Draw) -> Arguments:
    shape = image(d)
    geometry = {"strides": window(d), "rates": window(d), "padding": d.one_of("SAME", "VALID")}
    return {"input": d.summable(shape), "filter": d.summable([d.randint(1, 2), 2, shape[3]]), **geometry}


for values in ([np.inf, -np.inf, 1], [np.nan]):
    family.example("HistogramFixedWidth", {"values": f32(values), "value_range": f32([0, 2]), "nbins": i32(4)})
family.example("HistogramFixedWidth", {"values": f32([1]), "value_range": f32([2, 2]), "nbins": i32(4)})
