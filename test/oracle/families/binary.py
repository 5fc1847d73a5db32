"""Elementwise ops on several operands."""

import numpy as np

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family

family = Family()

DIVISIONS = "Div RealDiv TruncateDiv FloorDiv Mod TruncateMod FloorMod"


@family.random("Add AddV2 Sub Mul MulNoNan DivNoNan SquaredDifference Maximum Minimum", count=0, rounds=True)
@family.random("Less LessEqual Greater GreaterEqual", count=0)
def pair(d: Draw) -> Arguments:
    shape = d.shape()
    return {"x": d.tensor(d.broadcastable(shape)), "y": d.tensor(d.broadcastable(shape))}


@family.random(DIVISIONS, count=0, rounds=True)
def division(d: Draw) -> Arguments:
    x, y = pair(d).values()
    if y.dtype.kind in "iuc":
        y[y == 0] = 3
    return {"x": x, "y": y}


@family.random("Pow", count=0, rounds=True)
def power(d: Draw) -> Arguments:
    x, y = pair(d).values()
    if y.dtype.kind == "i":
        y[y < 0] = 2
    return {"x": x, "y": y}


@family.random("Atan2", count=0, rounds=True)
def angle(d: Draw) -> Arguments:
    return pair(d)


@family.random("Equal NotEqual", count=0)
def equality(d: Draw) -> Arguments:
    arguments = pair(d)
    if d.chance():
        arguments["y"] = np.resize(arguments["x"], arguments["y"].shape) if arguments["x"].size else arguments["y"]
    return {**arguments, "incompatible_shape_error": d.chance()}


@family.random("LogicalAnd LogicalOr", count=4, types="")
def logic(d: Draw) -> Arguments:
    d.dtype = "bool"
    return pair(d)


@family.random("AddN", count=0, rounds=True)
def terms(d: Draw) -> Arguments:
    shape = d.shape()
    return {"inputs": [d.summable(shape) for _ in range(d.one_of(1, 2, 3, 10))]}


@family.random("BiasAdd", count=0, rounds=True)
def bias(d: Draw) -> Arguments:
    layout = d.one_of("NHWC", "NCHW")
    shape = d.shape(3 if layout == "NCHW" else 2)
    return {"value": d.tensor(shape), "bias": d.tensor([shape[1 if layout == "NCHW" else -1]]), "data_format": layout}


@family.random("ClipByValue", count=0, rounds=True)
def clip(d: Draw) -> Arguments:
    shape = d.shape()
    low, high = (d.tensor(d.one_of(shape, []), special=0) for _ in range(2))
    return {"t": d.tensor(shape), "clip_value_min": low, "clip_value_max": high}


@family.random("Select")
def select(d: Draw) -> Arguments:
    shape = d.shape()
    return {"condition": d.tensor(d.one_of(shape, shape[:1], []), "bool"), "x": d.tensor(shape), "y": d.tensor(shape)}


@family.random("SelectV2")
def broadcast_select(d: Draw) -> Arguments:
    shape = d.shape()
    condition, t, e = (d.broadcastable(shape) for _ in range(3))
    return {"condition": d.tensor(condition, "bool"), "t": d.tensor(t), "e": d.tensor(e)}


EDGES = f32([np.nan, np.inf, -np.inf, 0, -0.0, -2])
for op in ("Maximum", "Minimum", "MulNoNan", "DivNoNan", "FloorDiv", "FloorMod", "Pow"):
    family.example(op, {"x": EDGES[:, None], "y": EDGES}, rounds=True)
for op in ("Div", "FloorDiv", "Mod", "FloorMod"):
    family.example(op, {"x": i32([1, 2]), "y": i32([1, 0])})
for op in ("Equal", "NotEqual"):
    family.example(op, {"x": i32([1, 2]), "y": i32([1, 2, 3]), "incompatible_shape_error": False})
family.example("Pow", {"x": i32([2]), "y": i32([-1])})
family.example("Pow", {"x": array([0, 0, 2j], "complex64"), "y": array([0, 2, 0], "complex64")}, rounds=True)
for op in ("FloorDiv", "TruncateDiv"):  # the quotients round up to 10
    family.example(op, {"x": array([1], "bfloat16"), "y": array([0.1], "bfloat16")})
    family.example(op, {"x": array([3], "float16"), "y": array([0.3], "float16")})
