"""Ops on ragged tensors."""

import numpy as np

from ..draw import Array, Draw, array, i64
from ..family import Arguments, Family
from .strings import row_splits

family = Family()


def ragged(d: Draw) -> tuple[list[Array], Array]:
    """The row splits, outermost first, and the values."""
    values = d.tensor([d.dim() + 1, *d.shape(0, 1, least_dim=1)[: d.randint(0, 1)]])
    nested = [row_splits(d, len(values))]
    if d.chance(0.4):
        nested.insert(0, row_splits(d, len(nested[0]) - 1))
    dtype = d.one_of("int32", "int64")
    return [array(splits, dtype) for splits in nested], values


@family.random("RaggedTensorToTensor", count=10)
def to_tensor(d: Draw) -> Arguments:
    nested, values = ragged(d)
    partitions, kinds = nested, ["ROW_SPLITS"] * len(nested)
    if d.chance():
        row_ids = [np.repeat(np.arange(len(splits) - 1), np.diff(splits)).astype(splits.dtype) for splits in nested]
        partitions = [np.array(len(nested[0]) - 1, nested[0].dtype), *row_ids]
        kinds = ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(nested)
    shape = [d.one_of(-1, -1, 1, 3) for _ in range(len(nested) + 1)] + list(values.shape[1:])
    return {
        "shape": i64(d.one_of(-1, shape, shape)),
        "values": values,
        "default_value": d.tensor(d.broadcastable(values.shape[1:])),
        "row_partition_tensors": partitions,
        "row_partition_types": kinds,
    }


@family.random("RaggedTensorToSparse", count=5)
def to_sparse(d: Draw) -> Arguments:
    nested, values = ragged(d)
    return {"rt_nested_splits": nested, "rt_dense_values": values}


@family.random("RaggedGather", count=5, types="Tvalues")
def gather(d: Draw) -> Arguments:
    nested, values = ragged(d)
    shape = [d.randint(1, 3) for _ in range(d.randint(1, 2))]
    return {
        "params_nested_splits": nested,
        "params_dense_values": values,
        "indices": d.indices(d.integers(shape, 0, len(nested[0]) - 2), "Tindices"),
        "OUTPUT_RAGGED_RANK": len(nested) + len(shape) - 1,
    }


@family.random("RaggedBincount", count=6)
def bincount(d: Draw) -> Arguments:
    count, dtype = d.dim() + 2, d.type_of("Tidx")
    return {
        "splits": i64(row_splits(d, count)),
        "values": d.integers([count], 0, 3).astype(dtype),
        "size": array(d.randint(1, 4), dtype),
        "weights": d.summable([d.one_of(0, count)]),
        "binary_output": d.chance(0.3),
    }


@family.random("RaggedRange", count=6)
def ragged_range(d: Draw) -> Arguments:
    rows = d.dim()
    starts, limits, deltas = (d.summable(d.one_of([], [rows], [rows])) for _ in range(3))
    return {
        "starts": starts,
        "limits": limits,
        "deltas": array(deltas + (deltas == 0), d.dtype),
        "Tsplits": d.type_of("Tsplits"),
    }
