"""Ops that join, repeat, pad and reorder tensors."""

import math
from typing import Any

import tensorflow as tf

from ..draw import Draw, i32, i64
from ..family import Arguments, Family, raw

family = Family()


@family.random("ConcatV2")
def concatenate(d: Draw) -> Arguments:
    shape = d.shape(1)
    axis = d.axis(len(shape))
    values = []
    for _ in range(d.randint(2, 4)):
        shape[axis] = d.randint(0, 2)
        values.append(d.tensor(shape))
    return {"values": values, "axis": d.indices(axis, "Tidx")}


@family.random("Pack")
def stack(d: Draw) -> Arguments:
    shape = d.shape(0, 4)
    return {"values": [d.tensor(shape) for _ in range(d.randint(1, 3))], "axis": d.axis(len(shape) + 1)}


@family.random("Tile")
def tile(d: Draw) -> Arguments:
    shape = d.shape(0, 5 if d.large else 3)
    return {"input": d.tensor(shape), "multiples": d.indices([min(d.dim(), 2) for _ in shape], "Tmultiples")}


@family.random("BroadcastTo")
def broadcast(d: Draw) -> Arguments:
    shape = d.shape()
    return {"input": d.tensor(d.broadcastable(shape)), "shape": d.indices(shape, "Tidx")}


@family.random("Pad PadV2")
def pad(d: Draw) -> Arguments:
    shape = d.shape(0, 5 if d.large else 2)
    arguments = {"input": d.tensor(shape), "paddings": d.indices(d.integers([len(shape), 2], 0, 4) // 2, "Tpaddings")}
    return {**arguments, "constant_values": d.tensor([])} if d.op == "PadV2" else arguments


@family.random("MirrorPad")
def mirror(d: Draw) -> Arguments:
    shape, mode = d.shape(0, 4 if d.large else 2), d.one_of("REFLECT", "SYMMETRIC")
    amounts = [d.randint(0, max(dim - (mode == "REFLECT"), 0)) for dim in shape for _ in range(2)]
    return {"input": d.tensor(shape), "paddings": d.indices(i64(amounts).reshape(-1, 2), "Tpaddings"), "mode": mode}


@family.random("Transpose", count=0)
def transpose(d: Draw) -> Arguments:
    shape = d.shape(0, 9)
    return {"x": d.tensor(shape), "perm": d.indices(d.sample(range(len(shape)), len(shape)), "Tperm")}


@family.random("ReverseV2")
def reverse(d: Draw) -> Arguments:
    shape = d.shape(0, 7)
    return {"tensor": d.tensor(shape), "axis": d.indices(d.axes(len(shape)), "Tidx")}


def by_way_of_nhwc(op: str, input: Any, block_size: int, data_format: str) -> Any:
    """TensorFlow's CPU kernels take only NHWC."""
    if data_format == "NHWC":
        return raw(op, input=input, block_size=block_size)
    return tf.transpose(raw(op, input=tf.transpose(input, (0, 2, 3, 1)), block_size=block_size), (0, 3, 1, 2))


@family.random("DepthToSpace SpaceToDepth", count=5, reference=by_way_of_nhwc)
def depth_blocks(d: Draw) -> Arguments:
    block, layout = d.randint(2, 3 if d.large else 2), d.one_of("NHWC", "NCHW")
    factors = {"C": block * block} if d.op == "DepthToSpace" else {"H": block, "W": block}
    shape = [dim * factors.get(axis, 1) for dim, axis in zip(d.shape(4, 4), layout, strict=True)]
    return {"input": d.tensor(shape), "block_size": block, "data_format": layout}


@family.random("SpaceToBatchND BatchToSpaceND", count=6)
def batch_blocks(d: Draw) -> Arguments:
    block = [d.randint(1, 3 if d.large else 2) for _ in range(d.randint(1, 3 if d.large else 2))]
    shape = d.shape(len(block) + 1, len(block) + 2)
    amounts = []
    for axis, size in enumerate(block, 1):
        whole = shape[axis] * size
        before = d.randint(0, whole // 2)
        amounts.append([before, d.randint(0, (whole - before) // 2)])
        if d.op == "SpaceToBatchND":
            shape[axis] = whole - sum(amounts[-1])
    if d.op == "BatchToSpaceND":
        shape[0] *= math.prod(block)
    name = "paddings" if d.op == "SpaceToBatchND" else "crops"
    return {"input": d.tensor(shape), "block_shape": d.indices(block, "Tblock_shape"), name: i32(amounts)}
