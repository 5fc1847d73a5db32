"""Ops that put dense and sparse tensors into strings, and take them out. For variants, see fixtures/make_objects.py."""

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, f32, i64
from ..family import Arguments, Family
from .sparse import coordinates
from .strings import text

family = Family()


def message(values: Array) -> bytes:
    return bytes(tf.make_tensor_proto(values).SerializeToString())


@family.random("SerializeTensor", count=8)
def serialize(d: Draw) -> Arguments:
    return {"tensor": d.tensor(d.shape(0, 3))}


@family.random("ParseTensor", count=8, types="out_type")
def parse(d: Draw) -> Arguments:
    return {"serialized": text(message(d.tensor(d.shape(0, 3)))), "out_type": d.dtype}


@family.random("SerializeSparse SerializeManySparse", count=6)
def serialize_sparse(d: Draw) -> Arguments:
    shape = d.shape(2, 3, least_dim=1)
    indices = coordinates(d, shape)
    return {"sparse_indices": indices, "sparse_values": d.tensor([len(indices)]), "sparse_shape": i64(shape)}


@family.random("DeserializeSparse DeserializeManySparse", count=6, types="dtype")
def deserialize_sparse(d: Draw) -> Arguments:
    batch = [d.randint(1, 2) for _ in range(1 if "Many" in d.op else d.randint(0, 2))]
    rank, parts = d.randint(1, 2), []
    for _ in range(int(np.prod(batch))):
        shape = d.shape(rank, rank, least_dim=1)
        indices = coordinates(d, shape)
        parts += [message(indices), message(d.tensor([len(indices)])), message(i64(shape))]
    return {"serialized_sparse": text(parts).reshape([*batch, 3]), "dtype": d.dtype}


family.example("SerializeTensor", {"tensor": f32([[], []])})
for serialized in (message(f32([1, 2]))[:-1], message(i64([1])), b"", b"not a tensor"):
    family.example("ParseTensor", {"serialized": text(serialized), "out_type": "float32"})
for values in (f32([1, 2]), i64([1])):
    parts = [message(i64([[0]])), message(values), message(i64([2]))]
    family.example("DeserializeSparse", {"serialized_sparse": text(parts), "dtype": "float32"})
