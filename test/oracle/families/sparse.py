"""Ops on sparse tensors, and on tensors as sets."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, Shape, f32, i64
from ..family import Arguments, Family, raw

family = Family()


def coordinates(d: Draw, shape: Shape, ordered: bool = True) -> Array:
    size = math.prod(shape)
    positions = d.sample(range(size), d.randint(0, min(size, 20)))
    return i64([np.unravel_index(at, shape) for at in (sorted(positions) if ordered else positions)]).reshape(
        len(positions), len(shape)
    )


@family.random("SparseToDense")
def to_dense(d: Draw) -> Arguments:
    shape, ordered, dtype = d.shape(1, 3), d.chance(0.7), d.type_of("Tindices")
    indices = coordinates(d, shape, ordered)
    return {
        "sparse_indices": (indices[:, 0] if len(shape) == 1 and d.chance() else indices).astype(dtype),
        "output_shape": i64(shape).astype(dtype),
        "sparse_values": d.tensor(d.one_of([], [len(indices)], [len(indices)])),
        "default_value": d.tensor([]),
        "validate_indices": ordered or d.chance(0.3),
    }


@family.random("SparseFillEmptyRows", count=6)
def fill_empty_rows(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    indices = coordinates(d, shape, d.chance())
    return {
        "indices": indices,
        "values": d.tensor([len(indices)]),
        "dense_shape": i64(shape),
        "default_value": d.tensor([]),
    }


def reshape_within_bounds(op: str, **arguments: Any) -> Any:
    """TensorFlow moves an entry that lies outside the tensor to some place within it. Runnel refuses it."""
    indices, shape = raw(op, **arguments)
    given, old_shape = arguments["input_indices"], arguments["input_shape"]
    unchanged = tf.strings.format("{}", shape, summarize=-1) == tf.strings.format("{}", old_shape, summarize=-1)
    with tf.control_dependencies([indices]):
        inside = tf.reduce_all((given >= 0) & (given < tf.identity(old_shape)))
    with tf.control_dependencies([tf.raw_ops.Assert(condition=inside | unchanged, data=["outside the shape"])]):
        return tf.identity(indices), shape


@family.random("SparseReshape", count=5, types="", reference=reshape_within_bounds)
def reshape(d: Draw) -> Arguments:
    shape = d.shape(1, 4, least_dim=1)
    wanted = d.sample(shape, len(shape))
    wanted[:2] = d.one_of(wanted[:2], [math.prod(wanted[:2])], [1, -1])
    return {"input_indices": coordinates(d, shape), "input_shape": i64(shape), "new_shape": i64(wanted)}


@family.random("SparseReorder", count=4)
def reorder(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    indices = coordinates(d, shape, ordered=False)
    return {"input_indices": indices, "input_values": d.tensor([len(indices)]), "input_shape": i64(shape)}


@family.random("SparseSlice", count=4)
def sparse_slice(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    indices = coordinates(d, shape)
    start, size = d.integers([len(shape)], 0, 1), d.integers([len(shape)], 1, 4)
    return {"indices": indices, "values": d.tensor([len(indices)]), "shape": i64(shape), "start": start, "size": size}


@family.random("SparseTensorDenseMatMul", count=0)
def product(d: Draw) -> Arguments:
    rows, depth, columns = d.dim(1), d.dim(1), d.dim(1)
    adjoint_a, adjoint_b = d.chance(), d.chance()
    shape = [depth, rows] if adjoint_a else [rows, depth]
    indices = coordinates(d, shape, d.chance())
    return {
        "a_indices": d.indices(indices, "Tindices"),
        "a_values": d.summable([len(indices)]),
        "a_shape": i64(shape),
        "b": d.summable([columns, depth] if adjoint_b else [depth, columns]),
        "adjoint_a": adjoint_a,
        "adjoint_b": adjoint_b,
    }


@family.random("SparseSegmentSum", count=0, rounds=True)
@family.random("SparseSegmentMean SparseSegmentSqrtN", count=4, rounds=True)
@family.random(
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
    count=2,
    rounds=True,
)
def segments(d: Draw) -> Arguments:
    shape, count = d.shape(1, 3, least_dim=1), d.dim() + d.randint(0, 2)
    arguments = {
        "data": d.summable(shape),
        "indices": d.indices(d.integers([count], 0, shape[0] - 1), "Tidx"),
        "segment_ids": d.indices(np.sort(d.integers([count], 0, 3)), "Tsegmentids"),
    }
    return arguments | ({"num_segments": d.indices(d.randint(4, 5), "Tnumsegments")} if "Num" in d.op else {})


@family.random("SparseCross SparseCrossV2", count=5, types="")
def cross(d: Draw) -> Arguments:
    rows = d.randint(1, 3)
    shapes = [[rows, d.randint(1, 3)] for _ in range(d.randint(1, 2))]
    indices = [coordinates(d, shape) for shape in shapes]
    arguments: Arguments = {
        "indices": indices,
        "values": [d.tensor([len(each)], d.one_of("string", "int64")) for each in indices],
        "shapes": [i64(shape) for shape in shapes],
        "dense_inputs": [
            d.tensor([rows, d.randint(1, 2)], d.one_of("string", "int64")) for _ in range(d.randint(0, 1))
        ],
    }
    if d.op == "SparseCrossV2":
        return arguments | {"sep": np.array(b"+", object)}
    hashed = d.chance(0.7)
    only_strings = all(each.dtype == object for each in arguments["values"] + arguments["dense_inputs"])
    return arguments | {
        "hashed_output": hashed,
        "num_buckets": d.one_of(0, 100),
        "hash_key": 0xDECAFCAFFE,
        "out_type": "int64" if hashed else "string",
        "internal_type": "string" if only_strings else "int64",
    }


def repeating(d: Draw, shape: Shape) -> Array:
    return np.asarray(d.tensor([3], special=0)[d.integers(shape, 0, d.randint(1, 2))])


@family.random("Unique", count=0)
@family.random("UniqueWithCounts", count=3)
def unique(d: Draw) -> Arguments:
    return {"x": repeating(d, [d.dim() * 2]), "out_idx": d.type_of("out_idx")}


@family.random("UniqueV2 UniqueWithCountsV2", count=6)
def unique_slices(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    axis = [] if len(shape) == 1 and d.chance() else [d.axis(len(shape))]
    return {"x": repeating(d, shape), "axis": d.indices(axis, "Taxis"), "out_idx": d.type_of("out_idx")}


@family.random("ListDiff", count=6)
def list_diff(d: Draw) -> Arguments:
    values = repeating(d, [d.dim() + 3])
    return {"x": values[1:], "y": values[: d.randint(0, 2)], "out_idx": d.type_of("out_idx")}


family.example("UniqueWithCounts", {"x": f32([np.nan, 0.0, 1, -0.0, np.nan, 1])})
family.example("ListDiff", {"x": f32([np.nan, 0.0, 1, 1]), "y": f32([np.nan, -0.0])})
