"""Moving slices by index, and arithmetic on indices."""

import math

from ..draw import Draw, i32, i64
from ..family import Arguments, Family

family = Family()


@family.random("ReverseSequence")
def sequences(d: Draw) -> Arguments:
    shape = d.shape(2)
    batch, sequence = d.sample(range(len(shape)), 2)
    lengths = d.indices(d.integers([shape[batch]], 0, shape[sequence]), "Tlen")
    return {"input": d.tensor(shape), "seq_lengths": lengths, "seq_dim": sequence, "batch_dim": batch}


@family.random("Roll")
def roll(d: Draw) -> Arguments:
    shape = d.shape(1)
    count = d.one_of([], [1], [2], [4])
    shift, axis = d.integers(count, -9, 9), d.integers(count, -len(shape), len(shape) - 1)
    return {"input": d.tensor(shape), "shift": d.indices(shift, "Tshift"), "axis": d.indices(axis, "Taxis")}


@family.random("DynamicPartition")
def partition(d: Draw) -> Arguments:
    shape, count = d.shape(0, 3), d.randint(1, 3)
    partitions = i32(d.integers(shape[: d.randint(0, len(shape))], 0, count - 1))
    return {"data": d.tensor(shape), "partitions": partitions, "num_partitions": count}


@family.random("DynamicStitch ParallelDynamicStitch", count=6)
def stitch(d: Draw) -> Arguments:
    """Every row is written, since TensorFlow leaves the others uninitialised."""
    shapes = [d.shape(0, 2) for _ in range(d.randint(1, 3))]
    total = sum(math.prod(shape) for shape in shapes)
    rows = d.randint(min(total, 1), total) if d.op == "DynamicStitch" else total
    order = iter(d.sample(range(total), total))
    indices = [i32([next(order) % rows for _ in range(math.prod(shape))]).reshape(shape) for shape in shapes]
    row = d.one_of([], [2], [1, 3])
    return {"indices": indices, "data": [d.tensor([*shape, *row]) for shape in shapes]}


@family.random("BroadcastGradientArgs")
def broadcast_axes(d: Draw) -> Arguments:
    shape = d.shape()
    return {name: i64(d.broadcastable(shape)).astype(d.dtype) for name in ("s0", "s1")}


@family.random("ConcatOffset", count=4, types="shape_type")
def offsets(d: Draw) -> Arguments:
    shape = d.shape(1)
    axis = d.axis(len(shape))
    shapes = [i64(shape).astype(d.dtype) for _ in range(d.randint(2, 4))]
    for each in shapes:
        each[axis] = d.dim()
    return {"concat_dim": i32(axis), "shape": shapes}


@family.random("InvertPermutation", count=4)
def inverse(d: Draw) -> Arguments:
    size = d.dim() * 2
    return {"x": i64(d.sample(range(size), size)).astype(d.dtype)}


for length in (-1, 3):
    family.example("ReverseSequence", {"input": i32([[1, 2]]), "seq_lengths": i32([length]), "seq_dim": 1})
family.example("DynamicPartition", {"data": i32([1, 2]), "partitions": i32([0, 2]), "num_partitions": 2})
family.example("BroadcastGradientArgs", {"s0": i32([1, 3]), "s1": i32([1, 3])})
family.example("BroadcastGradientArgs", {"s0": i32([1, 3]), "s1": i32([3])})
family.example("InvertPermutation", {"x": i32([1, 1])})
