"""The rarer elementwise ops: special functions, bits and complex numbers."""

import numpy as np

from ..draw import SPECIAL_FLOATS, Draw, array, f32
from ..family import Arguments, Family

family = Family()

FUNCTIONS = "Acos Acosh Asin Asinh Atanh Cosh Sinh"
PARTS = {"complex64": "float32", "complex128": "float64"}


@family.random(FUNCTIONS, count=0, rounds=True)
@family.random("Invert PopulationCount", count=0)
def function(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape())}


@family.random("Inv", count=3, rounds=True)
@family.random("Lgamma Digamma", count=0, rounds=True)
def with_poles(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape(), special=0)}


@family.random("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", count=0)
@family.random("Xlogy Xlog1py Xdivy", count=0, rounds=True)
def pair(d: Draw) -> Arguments:
    shape = d.shape()
    special = 0 if d.dtype in PARTS else 0.25
    return {"x": d.tensor(d.broadcastable(shape)), "y": d.tensor(d.broadcastable(shape), special=special)}


@family.random("TanhGrad SigmoidGrad", count=0, rounds=True)
def gradient(d: Draw) -> Arguments:
    shape = d.shape()
    return {"y": d.summable(shape), "dy": d.tensor(shape)}


@family.random("ApproximateEqual", count=4)
def nearness(d: Draw) -> Arguments:
    shape = d.shape()
    return {"x": d.summable(shape), "y": d.summable(shape), "tolerance": d.one_of(1e-5, 0.5, 1.0)}


@family.random("Complex", count=4)
def compose(d: Draw) -> Arguments:
    real, imag = pair(d).values()
    return {"real": real, "imag": imag, "Tout": "complex64" if d.dtype == "float32" else "complex128"}


@family.random("Real Imag", count=0)
@family.random("Angle ComplexAbs", count=0, rounds=True)
def part(d: Draw) -> Arguments:
    return {"x" if d.op == "ComplexAbs" else "input": d.tensor(d.shape()), "Tout": PARTS[d.dtype]}


@family.random("Conj", count=0)
def conjugate(d: Draw) -> Arguments:
    return {"input": d.tensor(d.shape())}


for op in [*FUNCTIONS.split(), "Lgamma", "Digamma"]:
    family.example(op, {"x": f32(SPECIAL_FLOATS)}, rounds=True)
EDGES = f32([np.nan, np.inf, 0, -0.0, -1, 2])
for op in ("Xlogy", "Xlog1py", "Xdivy"):
    family.example(op, {"x": EDGES[:, None], "y": EDGES}, rounds=True)
family.example("ComplexAbs", {"x": array([3e30 + 4e30j, 3e-30 - 4e-30j], "complex64")}, rounds=True)
family.example("TanhGrad", {"y": f32([0.5, 0]), "dy": f32([[1], [2]])})
