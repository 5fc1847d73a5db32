"""Ops that join, split, add and cross sparse and ragged tensors, or that work along their rows."""

import numpy as np

from ..draw import Array, Draw, array, i32, i64
from ..family import Arguments, Family, in_double
from .sparse import coordinates

family = Family()


@family.random("SparseConcat", count=6)
def concat(d: Draw) -> Arguments:
    shape = d.shape(1, 3, least_dim=1)
    axis = d.axis(len(shape))
    shapes = [i64(shape) for _ in range(d.randint(2, 3))]
    for each in shapes:
        each[axis] = d.randint(1, 3)
    indices = [coordinates(d, each.tolist()) for each in shapes]
    values = [d.tensor([len(each)]) for each in indices]
    return {"indices": indices, "values": values, "shapes": shapes, "concat_dim": axis}


@family.random("SparseSplit", count=6)
def split(d: Draw) -> Arguments:
    shape = [d.randint(2, 7), *d.shape(0, 2, least_dim=1)]
    d.shuffle(shape)
    axis, indices = d.axis(len(shape)), coordinates(d, shape, d.chance())
    sparse = {"indices": indices, "values": d.tensor([len(indices)]), "shape": i64(shape)}
    return {"split_dim": i64(axis), **sparse, "num_split": d.randint(1, min(shape[axis], 4))}


@family.random("SparseAdd", count=0)
def add(d: Draw) -> Arguments:
    shape = d.shape(1, 3, least_dim=1)
    arguments = {"thresh": array(d.one_of(0, 1, 2), np.real(d.summable([])).dtype.name)}
    for name in "ab":
        indices = coordinates(d, shape)
        arguments |= {
            f"{name}_indices": indices,
            f"{name}_values": d.summable([len(indices)]),
            f"{name}_shape": i64(shape),
        }
    return arguments


def softmax_in_double(op: str, sp_values: Array, **others: Array) -> Array:
    return in_double(op, sp_values=sp_values, **others)


@family.random("SparseSoftmax", count=4, rounds=True, reference=softmax_in_double)
def softmax(d: Draw) -> Arguments:
    shape = [*d.shape(1, 2, least_dim=1), 4]
    indices = coordinates(d, shape)
    return {"sp_indices": indices, "sp_values": d.tensor([len(indices)], special=0), "sp_shape": i64(shape)}


@family.random("SparseBincount", count=6)
def bincount(d: Draw) -> Arguments:
    shape, dtype = [*d.shape(0, 1, least_dim=1), 5], d.type_of("Tidx")
    indices = coordinates(d, shape)
    return {
        "indices": indices,
        "values": d.integers([len(indices)], 0, 3).astype(dtype),
        "dense_shape": i64(shape),
        "size": array(d.randint(1, 4), dtype),
        "weights": d.summable([d.one_of(0, len(indices))]),
        "binary_output": d.chance(0.3),
    }


def features(d: Draw, shape: list[int]) -> Array:
    return d.tensor(shape, d.one_of("string", "int64"))


def sparse_columns(d: Draw, rows: int, count: int) -> tuple[list[Array], list[Array], list[Array]]:
    shapes = [[rows, d.randint(2, 3)] for _ in range(count)]
    indices = [coordinates(d, shape) for shape in shapes]
    return indices, [features(d, [len(each)]) for each in indices], [i64(shape) for shape in shapes]


@family.random("SparseCrossHashed", count=10, types="")
def cross_hashed(d: Draw) -> Arguments:
    rows, strong = d.randint(1, 3), d.chance()
    indices, values, shapes = sparse_columns(d, rows, d.randint(1, 2))
    # With a strong hash, TensorFlow takes a dense integer for an address.
    dense = d.tensor([rows, 2], "string") if strong else features(d, [rows, 2])
    return {
        "indices": indices,
        "values": values,
        "shapes": shapes,
        "dense_inputs": [dense][: d.randint(0, 1)],
        "num_buckets": i64(d.one_of(0, 100)),
        "strong_hash": np.array(strong),
        "salt": d.tensor([2], "int64"),
    }


@family.random("RaggedCross", count=8, types="")
def ragged_cross(d: Draw) -> Arguments:
    rows, hashed, order = d.randint(1, 3), d.chance(), "".join(d.choices("RRSD", k=d.randint(1, 3)))
    splits = [
        np.cumsum([0, *d.integers([rows], 0, 3)]).astype(d.one_of("int32", "int64")) for _ in range(order.count("R"))
    ]
    indices, values, shapes = sparse_columns(d, rows, order.count("S"))
    return {
        "ragged_values": [features(d, [each[-1]]) for each in splits],
        "ragged_row_splits": splits,
        "sparse_indices": indices,
        "sparse_values": values,
        "sparse_shape": shapes,
        "dense_inputs": [features(d, [rows, 2]) for _ in range(order.count("D"))],
        "input_order": order,
        "hashed_output": hashed,
        "num_buckets": d.one_of(0, 100),
        "hash_key": 0xDECAFCAFFE,
        "out_values_type": "int64" if hashed else "string",
        "out_row_splits_type": d.one_of("int32", "int64"),
    }


@family.random("RaggedFillEmptyRows", count=6)
def fill_empty_rows(d: Draw) -> Arguments:
    rows, count = d.randint(1, 5), d.dim()
    ids = d.integers([count], 0, rows - 1)
    return {
        "value_rowids": np.sort(ids) if d.chance(0.7) else ids,
        "values": d.tensor([count]),
        "nrows": i64(rows),
        "default_value": d.tensor([]),
    }


@family.random("UnravelIndex", count=6, types="Tidx")
def unravel(d: Draw) -> Arguments:
    dims = d.shape(1, 4, least_dim=1)
    indices = d.integers(d.shape(0, 1, least_dim=1), 0, int(np.prod(dims)) - 1)
    return {"indices": indices.astype(d.dtype), "dims": array(dims, d.dtype)}


family.example("UnravelIndex", {"indices": i32([6]), "dims": i32([2, 3])})
family.example("UnravelIndex", {"indices": i32(0), "dims": i32([2, 0])})
