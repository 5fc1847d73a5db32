"""Ops that take parts out of a tensor."""

import itertools

import numpy as np

from ..draw import Draw, array, f32, i32, i64
from ..family import Arguments, Family

family = Family()


@family.random("Slice")
def box(d: Draw) -> Arguments:
    shape = d.shape(0, 6)
    begin = [d.randint(0, dim) // d.randint(1, 3) for dim in shape]
    size = [d.one_of(-1, dim - first, d.randint(0, dim - first)) for dim, first in zip(shape, begin, strict=True)]
    index = d.type_of("Index")
    return {"input": d.tensor(shape), "begin": array(begin, index), "size": array(size, index)}


@family.random("StridedSlice", count=32)
def strided(d: Draw) -> Arguments:
    shape = d.shape(0, 6)
    count = d.randint(0, len(shape) + 1)
    index = d.type_of("Index")

    def mask(share: float) -> int:
        return sum(d.chance(share) << position for position in range(count))

    shrink = mask(0.2)
    strides = [1 if shrink >> position & 1 else d.one_of(1, 1, 2, -1, -2, 30) for position in range(count)]
    begin = [d.one_of(0, 0, -1, 1, d.randint(-5, 5)) for _ in range(count)]
    end = [d.one_of(99 if stride > 0 else -99, d.randint(-5, 5)) for stride in strides]
    return {
        "input": d.tensor(shape),
        "begin": array(begin, index),
        "end": array(end, index),
        "strides": array(strides, index),
        "begin_mask": mask(0.3),
        "end_mask": mask(0.4),
        "ellipsis_mask": 1 << d.randrange(count) if count and d.chance(0.4) else 0,
        "new_axis_mask": mask(0.2),
        "shrink_axis_mask": shrink,
    }


@family.random("Split")
def even(d: Draw) -> Arguments:
    shape, parts = d.shape(1), d.randint(1, 3)
    axis = d.axis(len(shape))
    shape[axis] *= parts
    return {"axis": i32(axis), "value": d.tensor(shape), "num_split": parts}


@family.random("SplitV")
def uneven(d: Draw) -> Arguments:
    shape = d.shape(1)
    axis = d.axis(len(shape))
    cuts = sorted(d.randint(0, shape[axis]) for _ in range(d.randint(0, 3)))
    sizes = [last - first for first, last in itertools.pairwise([0, *cuts, shape[axis]])]
    if d.chance():
        sizes[d.randrange(len(sizes))] = -1
    return {
        "value": d.tensor(shape),
        "size_splits": array(sizes, d.one_of("int32", "int64")),
        "axis": i32(axis),
        "num_split": len(sizes),
    }


@family.random("Unpack")
def unpack(d: Draw) -> Arguments:
    shape = d.shape(1, least_dim=1)
    axis = d.axis(len(shape))
    return {"value": d.tensor(shape), "num": shape[axis], "axis": axis}


@family.random("MatrixBandPart")
def band(d: Draw) -> Arguments:
    shape, index = d.shape(2), d.type_of("Tindex")
    lower, upper = (array(d.randint(-1, dim), index) for dim in shape[-2:])
    return {"input": d.tensor(shape), "num_lower": lower, "num_upper": upper}


@family.random("Gather", types="Tparams")
def rows(d: Draw) -> Arguments:
    shape = d.shape(1, 4)
    indices = d.integers([min(dim, 3) for dim in d.shape(0, 2)], 0, max(shape[0] - 1, 0))
    return {"params": d.tensor(shape), "indices": d.indices(indices, "Tindices")}


@family.random("GatherV2", count=16, types="Tparams")
def along_axis(d: Draw) -> Arguments:
    shape = d.shape(1, 4)
    axis = d.randrange(len(shape))
    batch = d.randint(0, axis)
    indices = d.integers(shape[:batch] + [min(dim, 3) for dim in d.shape(0, 2)], 0, max(shape[axis] - 1, 0))
    return {
        "params": d.tensor(shape),
        "indices": d.indices(indices, "Tindices"),
        "axis": d.indices(axis - d.one_of(0, len(shape)), "Taxis"),
        "batch_dims": batch - d.one_of(0, indices.ndim) if batch < indices.ndim else batch,
    }


@family.random("GatherNd", types="Tparams")
def by_position(d: Draw) -> Arguments:
    shape, outer = d.shape(1, 4), [min(dim, 3) for dim in d.shape(0, 2)]
    policy = d.one_of("", "", "IGNORE")
    indices = np.zeros([*outer, d.randint(0, len(shape))], np.int64)
    for axis in range(indices.shape[-1]):
        indices[..., axis] = d.integers(outer, 0, shape[axis] if policy else max(shape[axis] - 1, 0))
    return {"params": d.tensor(shape), "indices": d.indices(indices, "Tindices"), "bad_indices_policy": policy}


for index in (-1, 2):
    family.example("GatherV2", {"params": f32([1, 2]), "indices": i32([index]), "axis": i32(0)})
    family.example("GatherNd", {"params": f32([1, 2]), "indices": i32([index])})
family.example(
    "StridedSlice", {"input": f32([1, 2]), "begin": i64([2**63 - 1]), "end": i64([-(2**63)]), "strides": i64([-1])}
)
