"""Writing into parts of a tensor, and folding segments."""

from typing import Any

import numpy as np

from ..draw import Array, Draw, array, f32, i32, i64
from ..family import Arguments, Family, raw

family = Family()


def values(d: Draw, shape: list[int]) -> Array:
    if d.dtype in ("string", "bool"):
        return d.tensor(shape)
    return array(d.one_of(1, 2) - d.integers(shape, 0, 1), d.dtype) if "Prod" in d.op else d.summable(shape)


@family.random("ScatterNd TensorScatterUpdate TensorScatterAdd", count=0, rounds=True)
@family.random("TensorScatterSub TensorScatterMin TensorScatterMax", count=5, rounds=True)
def scatter(d: Draw) -> Arguments:
    shape, batch = d.shape(1, 4, least_dim=1), [min(dim, 3) for dim in d.shape(1, 2)]
    depth, policy = d.randint(1, len(shape)), d.one_of("", "", "ERROR", "IGNORE")
    beyond = int(policy == "IGNORE")
    indices = np.stack([d.integers(batch, -beyond, dim - 1 + beyond) for dim in shape[:depth]], -1)
    indices = d.indices(indices, "Tindices")
    target = {"shape": i64(shape).astype(indices.dtype)} if d.op == "ScatterNd" else {"tensor": values(d, shape)}
    return {**target, "indices": indices, "updates": values(d, batch + shape[depth:]), "bad_indices_policy": policy}


@family.random("TensorStridedSliceUpdate")
def assign(d: Draw) -> Arguments:
    shape = d.shape(1, 3, least_dim=1)
    count = d.randint(1, len(shape))
    begin = [d.randrange(-dim, dim) for dim in shape[:count]]
    shrinks = [d.chance(0.2) for _ in begin]
    strides = [1 if shrink else d.one_of(1, 1, 2, -1) for shrink in shrinks]
    picks = [at if shrink else slice(at, None, step) for at, shrink, step in zip(begin, shrinks, strides, strict=True)]
    sliced = np.empty(shape)[tuple(picks)].shape
    return {
        "input": d.tensor(shape),
        "begin": i32(begin),
        "end": i32([0] * count),
        "strides": i32(strides),
        "value": d.tensor(d.broadcastable(sliced)),
        "end_mask": (1 << count) - 1,
        "shrink_axis_mask": sum(shrink << axis for axis, shrink in enumerate(shrinks)),
    }


@family.random("SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin", rounds=True)
def segments(d: Draw) -> Arguments:
    shape = [d.randint(0, 6), *d.shape(0, 2)]
    return {"data": values(d, shape), "segment_ids": d.indices(np.sort(d.integers(shape[:1], 0, 4)), "Tindices")}


@family.random("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin", rounds=True)
def unsorted(d: Draw) -> Arguments:
    shape, count = [min(dim, 5) for dim in d.shape(0, 3)], d.randint(0, 4)
    ids = d.integers(shape[: d.randint(0, len(shape))], -1, count - 1)
    return {
        "data": values(d, shape),
        "segment_ids": d.indices(ids, "Tindices"),
        "num_segments": d.indices(count, "Tnumsegments"),
    }


def as_unsorted(op: str, **arguments: Any) -> Any:
    """Only XLA has kernels for these, and it treats them as the unsorted ops."""
    return raw(f"Unsorted{op.removesuffix('V2')}", **arguments)


ROWS = f32([[1, -2], [3, 4], [-5, 6]])
for name in ("Sum", "Prod", "Max", "Min"):
    counted = {"data": ROWS, "segment_ids": i32([0, 0, 2]), "num_segments": i32(4)}
    family.example(f"Segment{name}V2", counted, reference=as_unsorted)
family.example("UnsortedSegmentSum", {"data": ROWS, "segment_ids": i32([0, 3, 1]), "num_segments": i32(3)})
family.example("UnsortedSegmentMax", {"data": f32([-np.inf]), "segment_ids": i32([0]), "num_segments": i32(2)})
family.example("SegmentMax", {"data": f32([-np.inf]), "segment_ids": i32([1])})
family.example("SegmentSum", {"data": ROWS, "segment_ids": i32([0, 2, 1])})
family.example("TensorScatterUpdate", {"tensor": ROWS, "indices": i32([[0, 2]]), "updates": f32([1])})
family.example(
    "TensorStridedSliceUpdate",
    {"input": ROWS, "begin": i32([0, 0, 1]), "end": i32([0, 0, 2]), "strides": i32([1, 1, 1])}
    | {"value": f32([[7], [8], [9]]), "new_axis_mask": 1, "ellipsis_mask": 2},
)
family.example(
    "TensorStridedSliceUpdate",
    {"input": ROWS, "begin": i32([2]), "end": i32([0]), "strides": i32([1]), "value": ROWS},
)
