"""Linear algebra. The vectors of Svd and of the eigenproblems have no one sign, so decomposition_test.cpp has those."""

from typing import Any

import numpy as np

from ..draw import Array, Draw, array, f32
from ..family import Arguments, Family, in_double, raw

family = Family()
OPTIONS: dict[str, Any] = {"count": 5, "rounds": True, "reference": in_double}


def batch(d: Draw) -> list[int]:
    return d.shape(0, 2) if d.chance(0.6) and not d.large else d.one_of([], [2])


def side(d: Draw, least: int = 0) -> int:
    return d.dim(least) if d.large else d.dim(least) + d.one_of(0, 1)


def matrices(d: Draw, shape: list[int], diagonal: float = 0) -> Array:
    """Their rows have a norm of about 1, so a diagonal of 4 makes them well conditioned."""
    values = d.tensor(shape, "complex128" if "complex" in d.dtype else "float64", special=0) / (3 * max(shape[-1], 1))
    return array(values + diagonal * np.eye(*shape[-2:]), d.dtype)


def shuffled_rows(d: Draw, x: Array) -> Array:
    """So that a solver has to pivot."""
    return x[..., d.sample(range(x.shape[-2]), x.shape[-2]), :]


def square(d: Draw, its_batch: list[int] | None = None) -> Array:
    n = side(d)
    return matrices(d, [*(batch(d) if its_batch is None else its_batch), n, n], 4)


def right_sides(d: Draw, a: Array) -> Array:
    return matrices(d, [*a.shape[:-1], d.dim()], 1)


@family.random("Cholesky MatrixSquareRoot MatrixLogarithm", **OPTIONS)
def positive(d: Draw) -> Arguments:
    x = square(d)
    if d.op == "Cholesky":  # whose diagonal is real
        x = array(x - 1j * x.imag * np.eye(x.shape[-1]), d.dtype) if "complex" in d.dtype else x
    return {"input": x / array(2, d.dtype)}


@family.random("MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu", **OPTIONS)
def invertible(d: Draw) -> Arguments:
    extra = {"MatrixInverse": {"adjoint": d.chance()}, "Lu": {"output_idx_type": d.one_of("int32", "int64")}}
    return {"input": shuffled_rows(d, square(d)) / array(4, d.dtype), **extra.get(d.op, {})}


@family.random("MatrixSolve", **OPTIONS)
def solve(d: Draw) -> Arguments:
    a = shuffled_rows(d, square(d))
    return {"matrix": a, "rhs": right_sides(d, a), "adjoint": d.chance()}


@family.random("MatrixTriangularSolve BandedTriangularSolve", **OPTIONS | {"count": 10})
def triangular(d: Draw) -> Arguments:
    both, n, lower = batch(d), side(d, 1), d.chance()
    a = matrices(d, [*d.broadcastable(both), n, n], 4)
    if d.op.startswith("Banded"):
        a = matrices(d, [*a.shape[:-2], d.randint(1, n), n])
        a[..., 0 if lower else -1, :] += array(4, d.dtype)
    rhs = matrices(d, [*d.broadcastable(both), n, d.dim(1)], 1)
    return {"matrix": a, "rhs": rhs, "lower": lower, "adjoint": d.chance()}


@family.random("MatrixSolveLs", **OPTIONS | {"count": 12})
def least_squares(d: Draw) -> Arguments:
    a = matrices(d, [*batch(d), side(d), side(d)], 4)
    regularizer = array(d.one_of(0, 0.5), "float64")
    return {"matrix": a, "rhs": right_sides(d, a), "l2_regularizer": regularizer, "fast": d.chance()}


@family.random("TridiagonalSolve", **OPTIONS | {"count": 10})
def tridiagonal(d: Draw) -> Arguments:
    its_batch, n, pivots = batch(d), 2 * side(d, 1), d.chance(0.7)
    diagonals = matrices(d, [*its_batch, 3, n])
    if pivots and d.chance():  # blocks that swap two unknowns
        diagonals[..., 0, ::2] += array(4, d.dtype)
        diagonals[..., 2, 1::2] += array(4, d.dtype)
    else:
        diagonals[..., 1, :] += array(4, d.dtype)
    return {"diagonals": diagonals, "rhs": matrices(d, [*its_batch, n, d.dim(1)], 1), "partial_pivoting": pivots}


@family.random("TridiagonalMatMul", **OPTIONS)
def tridiagonal_product(d: Draw) -> Arguments:
    its_batch, n = batch(d), side(d, 1)
    diagonals = {name: d.summable([*its_batch, 1, n]) for name in ("superdiag", "maindiag", "subdiag")}
    return {**diagonals, "rhs": d.summable([*its_batch, n, d.dim(1)])}


@family.random("Qr", **OPTIONS | {"count": 10})
def factors(d: Draw) -> Arguments:
    return {"input": matrices(d, [*batch(d), side(d, 1), side(d, 1)], 2), "full_matrices": d.chance()}


def first_output(op: str, **arguments: Any) -> Any:
    return raw(op, **arguments)[0]


def values_alone(op: str, **arguments: Any) -> Any:
    """TensorFlow leaves the other outputs uninitialised."""
    return in_double(op, **arguments)[0]


@family.random("Svd SelfAdjointEigV2", **OPTIONS | {"reference": values_alone})
def spectrum(d: Draw) -> Arguments:
    if d.op == "Svd":
        return {"input": matrices(d, [*batch(d), side(d, 1), side(d, 1)], 2), "compute_uv": False}
    return {"input": square(d), "compute_v": False}


@family.random("Cross", count=0)
def cross(d: Draw) -> Arguments:
    shape = [*d.shape(0, 2), 3]
    return {"a": d.summable(shape) + array(5, d.dtype), "b": d.summable(shape) + array(5, d.dtype)}


SINGULAR = f32([[1, 2], [2, 4]])
for op in ("MatrixInverse", "MatrixDeterminant", "Lu", "Cholesky"):
    family.example(op, {"input": SINGULAR}, rounds=True)
    family.example(op, {"input": f32([[1, 2]])})
family.example("LogMatrixDeterminant", {"input": SINGULAR}, rounds=True)
family.example("MatrixDeterminant", {"input": np.zeros((2, 0, 0), np.float32)})
family.example("MatrixSolve", {"matrix": SINGULAR, "rhs": SINGULAR})
family.example("MatrixTriangularSolve", {"matrix": f32([[0, 0], [1, 1]]), "rhs": f32([[1], [1]])})
family.example("BandedTriangularSolve", {"matrix": f32([[1, 2]]), "rhs": np.zeros((0, 2, 1), np.float32)})
family.example("TridiagonalSolve", {"diagonals": f32([[2, 0], [1, 4], [0, 2]]), "rhs": f32([[1], [1]])})
for fast in (False, True):
    arguments = {"matrix": SINGULAR, "rhs": SINGULAR, "l2_regularizer": array(0, "float64"), "fast": fast}
    family.example("MatrixSolveLs", arguments, rounds=True)
family.example("Svd", {"input": f32([[1, np.nan]]), "compute_uv": False}, reference=values_alone)
TRIANGLE = {"input": f32([[-2, 1], [0, 3]]), "Tout": "complex64", "compute_v": False}
family.example("Eig", TRIANGLE, rounds=True, reference=first_output)
