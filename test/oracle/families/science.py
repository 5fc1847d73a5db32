"""Special functions, samplers, and XLA's dynamic slices."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, array, f32, i32, i64
from ..family import Arguments, Family, in_double
from .sampling import seeding

family = Family()
OPTIONS: dict[str, Any] = {"count": 4, "rounds": True, "reference": in_double}

BESSEL = " ".join(f"Bessel{kind}" for kind in "I0 I0e I1 I1e J0 J1 K0 K0e K1 K1e Y0 Y1".split())  # noqa: SIM905
TWO_OPERANDS = {"Igamma": "a x", "Igammac": "a x", "IgammaGradA": "a x", "RandomGammaGrad": "alpha sample"}


def between(d: Draw, shape: list[int], low: float, high: float) -> Array:
    return array(np.reshape([d.uniform(low, high) for _ in range(int(np.prod(shape)))], shape), d.dtype)


@family.random(BESSEL, **OPTIONS)
def bessel(d: Draw) -> Arguments:
    return {"x": between(d, d.shape(), -2, 10)}


@family.random("Ndtri Erfinv", **OPTIONS)
def quantile(d: Draw) -> Arguments:
    return {"x": between(d, d.shape(), -1.1 if d.op == "Erfinv" else -0.1, 1.1)}


@family.random(" ".join(TWO_OPERANDS), **OPTIONS)
def incomplete_gamma(d: Draw) -> Arguments:
    shape = d.shape()
    return {name: between(d, d.broadcastable(shape), 0.1, 9) for name in TWO_OPERANDS[d.op].split()}


@family.random("Polygamma Zeta", **OPTIONS)
def zeta(d: Draw) -> Arguments:
    shape = d.shape()
    x = between(d, shape, 0.5, 20)
    if d.op == "Zeta":
        return {"x": between(d, d.broadcastable(shape), 0.5, 6), "q": x}
    return {"a": array(d.integers(d.broadcastable(shape), 0, 4), d.dtype), "x": x}


@family.random("Betainc", **OPTIONS)
def incomplete_beta(d: Draw) -> Arguments:
    shape = d.shape()
    limits = {"a": 6.0, "b": 6.0, "x": 1.1}
    return {name: between(d, shape if d.chance(0.7) else [], 0.1, most) for name, most in limits.items()}


@family.random("NextAfter", count=4)
def neighbour(d: Draw) -> Arguments:
    shape = d.shape()
    return {"x1": between(d, shape, 1, 2), "x2": d.tensor(d.broadcastable(shape))}


EDGES = f32([np.nan, np.inf, -np.inf, 0, 1, -1, 0.5])
for op in [*BESSEL.split(), "Ndtri", "Erfinv"]:
    family.example(op, {"x": EDGES}, rounds=True, reference=in_double)
for op, names in {"Igamma": "a x", "Igammac": "a x", "Zeta": "x q", "Polygamma": "a x"}.items():
    finite = f32([np.nan, 0, 1, -1, 0.5, 2, -2.5, 3])
    family.example(
        op, dict(zip(names.split(), (finite[:, None], finite), strict=True)), rounds=True, reference=in_double
    )


def sampled(d: Draw, parameters: list[int]) -> Arguments:
    """The shape and the seeds."""
    own = d.shape(0, 2, least_dim=1)
    shape = array(own + parameters if d.op.startswith("Stateless") else own, d.one_of("int32", "int64"))
    return {"shape": shape, **seeding(d)}


@family.random("RandomGamma", count=4, rounds=True, runs=2)
@family.random("StatelessRandomGammaV2 StatelessRandomGammaV3", count=4, types="dtype", rounds=True)
def gamma(d: Draw) -> Arguments:
    shape = d.shape(0, 2, least_dim=1)
    alpha = np.where(d.integers(shape, 0, 3) == 0, array(1, d.dtype), between(d, shape, 0.5, 3))
    return {**sampled(d, shape), "alpha": array(alpha, d.dtype)}


@family.random("RandomPoissonV2", count=6, types="R", runs=2)
@family.random("StatelessRandomPoisson", count=6, types="Rtype")
def poisson(d: Draw) -> Arguments:
    shape = d.shape(0, 2, least_dim=1)
    name = "lam" if d.op.startswith("Stateless") else "rate"
    return {**sampled(d, shape), name: between(d, shape, 0, 30), "dtype": d.type_of("dtype")}


@family.random("StatelessRandomBinomial", count=10)
def binomial(d: Draw) -> Arguments:
    shape = d.shape(0, 2, least_dim=1)
    counts = array(d.integers(shape, 0, 90), d.dtype)
    probs = between(d, d.broadcastable(shape), -0.1, 1.1)
    return {**sampled(d, shape), "counts": counts, "probs": probs, "dtype": d.type_of("dtype")}


# So many that the rare paths of the rejection methods are taken.
MANY = {"shape": i32([150, 2]), "seed": i32([3, 4])}
family.example("StatelessRandomGammaV2", {**MANY, "alpha": f32([0.3, 1.1])}, rounds=True)
family.example("StatelessRandomPoisson", {**MANY, "lam": f32([10, 500]), "dtype": "int32"})
family.example(
    "StatelessRandomBinomial", {**MANY, "counts": f32([21, 900]), "probs": f32([0.5, 0.9]), "dtype": "int32"}
)
family.example("StatelessRandomPoisson", {**MANY, "lam": f32([1, 2, 3]), "dtype": "int32"})


def clamped(x: Any, start: Any, sizes: Any) -> Any:
    return tf.clip_by_value(tf.cast(start, tf.int32), 0, tf.shape(x) - sizes)


def sliced(_: str, input: Any, start_indices: Any, size_indices: Any) -> Any:
    """TensorFlow has these two only under XLA."""
    sizes = tf.cast(size_indices, tf.int32)
    return tf.slice(input, clamped(input, start_indices, sizes), sizes)


def updated(_: str, input: Any, update: Any, indices: Any) -> Any:
    before = clamped(input, indices, tf.shape(update))
    paddings = tf.stack([before, tf.shape(input) - tf.shape(update) - before], 1)
    return tf.where(tf.pad(tf.ones_like(update, tf.int32), paddings) > 0, tf.pad(update, paddings), input)


for dtype, start, sizes in (
    ("float32", i32([1, 0, 2]), [1, 3, 2]),
    ("int64", i64([-4, 9, 1]), [2, 2, 1]),
    ("float16", i32([5, 5, 5]), [2, 3, 4]),
    ("int32", i32([0, 1, 0]), [2, 0, 4]),
):
    whole = np.arange(24).reshape(2, 3, 4).astype(dtype)
    arguments = {"input": whole, "start_indices": start, "size_indices": np.array(sizes, start.dtype)}
    family.example("XlaDynamicSlice", arguments, reference=sliced)
    update = -1 - np.arange(np.prod(sizes)).reshape(sizes).astype(dtype)
    family.example("XlaDynamicUpdateSlice", {"input": whole, "update": update, "indices": start}, reference=updated)
