"""The older and newer versions of ops that other families cover."""

from typing import Any

from ..draw import Draw, f32, i32
from ..family import Arguments, Family, raw
from .window import Geometry, channels

family = Family()


@family.random("Concat", count=6)
def join(d: Draw) -> Arguments:
    shape = d.shape(1)
    axis = d.axis(len(shape))
    parts = [list(shape) for _ in range(d.randint(2, 3))]
    for part in parts:
        part[axis] = min(d.dim(), 4)
    return {"concat_dim": i32(axis), "values": [d.tensor(part) for part in parts]}


def as_second_version(op: str, input: Any, k: int) -> Any:
    """TensorFlow no longer finds its kernel for TopK."""
    return raw(f"{op}V2", input=input, k=k)


@family.random("TopK", count=3, producer=6, reference=as_second_version)
def top(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    return {"input": d.tensor(shape, special=0), "k": d.randint(0, shape[-1])}


@family.random("Reverse", count=6)
def reverse(d: Draw) -> Arguments:
    shape = d.shape()
    return {"tensor": d.tensor(shape), "dims": d.tensor([len(shape)], "bool")}


@family.random("ConjugateTranspose")
def adjoint(d: Draw) -> Arguments:
    shape = d.shape()
    return {"x": d.tensor(shape), "perm": i32(d.sample(range(len(shape)), len(shape)))}


@family.random("BiasAddV1", count=3, rounds=True)
def bias(d: Draw) -> Arguments:
    shape = d.shape(2)
    return {"value": d.tensor(shape), "bias": d.tensor(shape[-1:])}


@family.random("SpaceToBatch BatchToSpace", count=3)
def blocks(d: Draw) -> Arguments:
    block, amounts, counts = d.randint(2, 3), d.integers([2, 2], 0, 1), d.integers([2], 1, 2)
    if d.op == "BatchToSpace":
        return {"input": d.tensor([block * block, *counts, 1]), "crops": i32(amounts), "block_size": block}
    return {
        "input": d.tensor([1, *(counts * block - amounts.sum(1)), 2]),
        "paddings": i32(amounts),
        "block_size": block,
    }


@family.random("MaxPoolV2", count=5)
def largest(d: Draw) -> Arguments:
    g = Geometry(d, dilates=False, explicit=False)
    image = d.tensor([g.batch, *g.image, channels(d)])
    return {"input": image, "ksize": i32([1, *g.window, 1]), **g.attributes, "strides": i32(g.attributes["strides"])}


@family.random("BatchNormWithGlobalNormalization", count=3, types="", rounds=True, producer=8)
def normalize(d: Draw) -> Arguments:
    shape = d.shape(4, 4, least_dim=1)
    statistics = {name: d.summable(shape[-1:]) for name in ("m", "beta", "gamma")}
    return {
        "t": d.summable(shape),
        "v": f32(d.integers(shape[-1:], 1, 9)),
        **statistics,
        "variance_epsilon": 0.01,
        "scale_after_normalization": d.chance(),
    }


@family.random("BatchMatMulV3", count=12, types="", rounds=True)
def product(d: Draw) -> Arguments:
    same = [(name, name, name) for name in ("float32", "int32", "complex64")]
    mixed = [("int8", "int8", "int32"), ("uint8", "int8", "int32"), ("bfloat16", "int8", "bfloat16")]
    left, right, result = d.choice(same + mixed)
    batch, (rows, depth, columns) = d.one_of([], [2]), (min(d.dim(), 9) for _ in range(3))
    adj_x, adj_y = d.chance(), d.chance()
    x = d.summable([*batch, *([depth, rows] if adj_x else [rows, depth])], left)
    y = d.summable([*d.broadcastable(batch), *([columns, depth] if adj_y else [depth, columns])], right)
    return {"x": x, "y": y, "Tout": result, "adj_x": adj_x, "adj_y": adj_y}
