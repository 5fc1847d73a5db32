"""Ops that read features from serialised Example messages."""

import math
from typing import Any

import tensorflow as tf

from ..draw import Array, Draw, array, f32
from ..family import Arguments, Family

family = Family()

LISTS = {"float32": "float_list", "int64": "int64_list", "string": "bytes_list"}


def text(values: Any) -> Array:
    return array(values, "string")


def serialize(features: dict[str, Array | None]) -> bytes:
    """None stands for a feature that holds no list."""
    lists = {
        key: {} if values is None else {LISTS[tf.as_dtype(values.dtype).name]: {"value": values.tolist()}}
        for key, values in features.items()
    }
    return bytes(tf.train.Example(features={"feature": lists}).SerializeToString(deterministic=True))


def draw_example(d: Draw, types: dict[str, str], shapes: dict[str, list[int]]) -> bytes:
    features: dict[str, Array | None] = {"unused": f32([1])}
    for key, dtype in types.items():
        count = math.prod(d.randint(0, 3) if dim < 0 else dim for dim in shapes.get(key, [-1]))
        if d.chance(0.85):
            features[key] = d.tensor([count], dtype) if d.chance(0.9) else None
    return serialize(features)


def draw_default(d: Draw, dtype: str, shape: list[int]) -> Array:
    return d.tensor([] if -1 in shape else d.one_of(shape, shape, shape, [0]), dtype, special=0)


@family.random("ParseExample ParseSingleExample", types="", count=10)
@family.random("ParseExampleV2", types="", count=20)
def features(d: Draw) -> Arguments:
    batch = [] if d.op == "ParseSingleExample" or (d.op == "ParseExampleV2" and d.chance(0.3)) else [d.randint(0, 3)]
    sparse = [f"sparse{i}" for i in range(d.randint(0, 2))]
    dense = [f"dense{i}" for i in range(d.randint(0 if sparse else 1, 3))]
    # For a single example, TensorFlow leaves the row splits unset.
    ragged = [f"ragged{i}" for i in range(d.randint(0, 2) if d.op == "ParseExampleV2" and batch else 0)]
    types = {key: d.choice(list(LISTS)) for key in sparse + dense + ragged}
    shapes: dict[str, list[int]] = {key: d.choice([[], [1], [2, 2], [-1], [-1, 2]]) for key in dense}
    common = {
        "serialized": text([draw_example(d, types, shapes) for _ in range(math.prod(batch))]).reshape(batch),
        "sparse_types": [types[key] for key in sparse],
        "dense_defaults": [draw_default(d, types[key], shapes[key]) for key in dense],
        "dense_shapes": [tf.TensorShape([None if dim < 0 else dim for dim in shapes[key]]) for key in dense],
    }
    if d.op == "ParseSingleExample":
        return {**common, "num_sparse": len(sparse), "sparse_keys": sparse, "dense_keys": dense}
    common["names"] = d.tensor(d.one_of([0], batch), "string")
    if d.op == "ParseExample":
        return {**common, "sparse_keys": [text(key) for key in sparse], "dense_keys": [text(key) for key in dense]}
    return {
        **common,
        "num_sparse": len(sparse),
        "sparse_keys": text(sparse),
        "dense_keys": text(dense),
        "ragged_keys": text(ragged),
        "ragged_value_types": [types[key] for key in ragged],
        "ragged_split_types": [d.one_of("int32", "int64") for _ in ragged],
    }


PAIR = serialize({"x": f32([1, 2])})
UNPACKED = b"\n\x13\n\x11\n\x01x\x12\x0c\x12\n\r\0\0\x80?\r\0\0\0@"
for serialized in (
    PAIR + serialize({"x": f32([3, 4])}),
    UNPACKED,
    PAIR[:-1],
    b"",
    b"not an example",
    serialize({"x": f32([])}),
    serialize({"x": f32([1, 2, 3])}),
    serialize({"x": text([b"a", b"b"])}),
):
    for dims, default in (([2], f32([5, 6])), ([None, 2], f32(0))):
        inputs = {"serialized": text([serialized]), "names": text([]), "sparse_keys": [], "dense_keys": [text("x")]}
        family.example(
            "ParseExample", {**inputs, "dense_defaults": [default], "sparse_types": [], "dense_shapes": [dims]}
        )
