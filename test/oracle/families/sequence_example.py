"""Ops that read features from serialised SequenceExample messages."""

import math

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, f32, i64
from ..family import Arguments, Family
from .example import LISTS, text

family = Family()

KINDS = ("sparse", "dense", "ragged")


def serialize(context: dict[str, Array], lists: dict[str, list[Array]]) -> bytes:
    def feature(values: Array) -> Arguments:
        return {LISTS[tf.as_dtype(values.dtype).name]: {"value": values.tolist()}}

    example = tf.train.SequenceExample(
        context={"feature": {key: feature(values) for key, values in context.items()}},
        feature_lists={"feature_list": {key: {"feature": [feature(x) for x in steps]} for key, steps in lists.items()}},
    )
    return bytes(example.SerializeToString(deterministic=True))


@family.random("ParseSequenceExample ParseSingleSequenceExample", types="", count=6)
@family.random("ParseSequenceExampleV2", types="", count=12)
def features(d: Draw) -> Arguments:
    single, second = "Single" in d.op, d.op.endswith("V2")
    batch = [] if single or (second and d.chance(0.3)) else [d.randint(1, 3)]
    # For a single example, TensorFlow leaves the outer row splits unset.
    most = {"sparse": 1, "dense": 2, "ragged": int(second and bool(batch))}
    keys = {
        f"{part}_{kind}": [
            f"{part[0]}{kind[0]}{i}" for i in range(d.randint(int(part != "context" and kind == "dense"), most[kind]))
        ]
        for part in ("context", "feature_list")
        for kind in KINDS
    }
    types = {key: d.choice(list(LISTS)) for group in keys.values() for key in group}
    shapes = {key: d.choice([[], [1], [2, 2]]) for key in types if key[1] == "d"}
    optional = [key for key in keys["feature_list_dense"] if d.chance(0.7)]

    def values(key: str) -> Array:
        return d.tensor([math.prod(shapes[key]) if key in shapes else d.randint(0, 2)], types[key])

    def example() -> bytes:
        present = [key for key in types if d.chance(0.9)]
        lists = {key: [values(key) for _ in range(d.randint(0, 3))] for key in present if key[0] == "f"}
        return serialize({key: values(key) for key in present if key[0] == "c"}, lists)

    arguments = {
        "serialized": text([example() for _ in range(math.prod(batch))]).reshape(batch),
        "debug_name": d.tensor([] if single else d.one_of([0], batch), "string"),
        "context_dense_defaults": [
            d.tensor(d.one_of(shapes[key], shapes[key], [0]), types[key]) for key in keys["context_dense"]
        ],
        "feature_list_dense_types": [types[key] for key in keys["feature_list_dense"]],
    }
    for part in ("context", "feature_list"):
        arguments[f"{part}_sparse_types"] = [types[key] for key in keys[f"{part}_sparse"]]
        arguments[f"{part}_dense_shapes"] = [tf.TensorShape(shapes[key]) for key in keys[f"{part}_dense"]]
        if second:
            arguments[f"{part}_ragged_value_types"] = [types[key] for key in keys[f"{part}_ragged"]]
            arguments[f"{part}_ragged_split_types"] = [d.one_of("int32", "int64") for _ in keys[f"{part}_ragged"]]
    return arguments | keys_and_counts(d.op, keys, optional)


def keys_and_counts(op: str, keys: dict[str, list[str]], optional: list[str]) -> Arguments:
    """Each version takes them in another way."""
    flat = {group: names for group, names in keys.items() if "ragged" not in group}
    counts = {f"N{group}": len(names) for group, names in flat.items()}
    if op == "ParseSingleSequenceExample":
        inputs = {f"{group}_keys": [text(name) for name in names] for group, names in flat.items()}
        return inputs | {"feature_list_dense_missing_assumed_empty": text(optional)}
    if op == "ParseSequenceExample":
        attributes = {f"{group}_keys": names for group, names in flat.items()}
        return attributes | counts | {"feature_list_dense_missing_assumed_empty": optional}
    del counts["Ncontext_dense"]
    flags = np.array([name in optional for name in keys["feature_list_dense"]], bool)
    vectors = {f"{group}_keys": text(names) for group, names in keys.items()}
    return vectors | counts | {"feature_list_dense_missing_assumed_empty": flags}


PAIRS = serialize({}, {"x": [f32([1, 2]), f32([3, 4])]})
for serialized in (
    [PAIRS, serialize({}, {"x": []})],
    [],
    [b""],
    [PAIRS[:-1]],
    [serialize({}, {"x": [f32([1, 2]), f32([3])]})],
    [serialize({}, {"x": [i64([1, 2])]})],
):
    groups = {"context_sparse": [], "context_dense": [], "feature_list_sparse": [], "feature_list_dense": ["x"]}
    inputs = {"serialized": text(serialized), "debug_name": text([]), "context_dense_defaults": []}
    wanted = {"feature_list_dense_types": ["float32"], "feature_list_dense_shapes": [tf.TensorShape([2])]}
    family.example("ParseSequenceExample", inputs | wanted | keys_and_counts("ParseSequenceExample", groups, []))
