"""Functions of one element."""

from typing import Any

import tensorflow as tf

from ..draw import SPECIAL_FLOATS, Draw, array, f32
from ..family import Arguments, Family, in_float32, raw

family = Family()

FUNCTIONS = "Sign Square Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tan Atan Sigmoid Tanh"
ACTIVATIONS = "Relu Relu6 Elu Selu Softsign"


def integers_are_round(op: str, x: Any) -> Any:
    """TensorFlow's kernel turns every integer into 0."""
    return tf.identity(x) if x.dtype.is_integer else raw(op, x=x)


def saturated(op: str, x: Any) -> Any:
    """In float64, TensorFlow's kernel gives NaN for an infinity."""
    return raw(op, x=tf.where(tf.math.is_inf(x), tf.sign(x) * 100, x))


@family.random("Erf Erfc", count=0, rounds=True, reference=saturated)
@family.random(FUNCTIONS, count=0, rounds=True)
@family.random("Abs Neg Ceil Floor Rint IsFinite IsInf IsNan", count=0)
@family.random("Round", count=0, reference=integers_are_round)
def function(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape())}


@family.random("Reciprocal", count=0, rounds=True)
def inverse(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape(), special=0 if d.dtype.startswith("complex") else 0.25)}


@family.random("LogicalNot", count=2, types="")
def logic(d: Draw) -> Arguments:
    return {"x": d.tensor(d.shape(), "bool")}


@family.random("Softplus", count=0, rounds=True, reference=in_float32)
@family.random(ACTIVATIONS, count=0, rounds=True)
def activation(d: Draw) -> Arguments:
    return {"features": d.tensor(d.shape())}


@family.random("LeakyRelu", rounds=True)
def leaky(d: Draw) -> Arguments:
    return {"features": d.tensor(d.shape()), "alpha": d.one_of(0.2, 0.0, -0.5, 1.5)}


for op in [*FUNCTIONS.split(), "Reciprocal", "Erf", "Erfc"]:
    family.example(op, {"x": f32(SPECIAL_FLOATS)}, rounds=True)
for op in [*ACTIVATIONS.split(), "Softplus", "LeakyRelu"]:
    family.example(op, {"features": f32(SPECIAL_FLOATS)}, rounds=True)
for op in ("Ceil", "Floor", "Rint", "Round", "Sign"):
    family.example(op, {"x": f32(SPECIAL_FLOATS)})
family.example("Erf", {"x": array(SPECIAL_FLOATS, "float64")}, rounds=True, reference=saturated)
