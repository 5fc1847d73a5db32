"""JAX programs of single ops at their edges, of control flow, and of symbolic shapes."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .jax_export import Chance, Program, program

EDGES = np.array([0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 0.49999997, 3e9, -3e19, np.inf, -np.inf, np.nan], np.float32)


def integer_edges(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, limits.bits - 1, limits.bits, limits.max, limits.min], dtype)
    return np.concatenate([values, np.array([-1, -7]).astype(dtype)])


def integer_program(dtype) -> Program:
    def function(x, y):
        x, y = jnp.broadcast_arrays(x[:, None], y)
        shifts = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic
        pairs = [op(x, y) for op in (lax.div, lax.rem, lax.max, lax.bitwise_xor, lax.mul, lax.sub, lax.le, *shifts)]
        return pairs, [op(y[0]) for op in (lax.clz, lax.population_count, lax.neg, lax.sign, lax.bitwise_not)]

    return Program(function, [integer_edges(dtype)] * 2)


@program()
def signed_integers(_: Chance) -> Program:
    return integer_program(np.int32)


@program()
def unsigned_integers(_: Chance) -> Program:
    return integer_program(np.uint8)


@program()
def wide_integers(_: Chance) -> Program:
    return integer_program(np.uint64)


@program()
def float_edges(_: Chance) -> Program:
    def function(x):
        rounded = [lax.round(x, method) for method in lax.RoundingMethod]
        whole = [x.astype(dtype) for dtype in (np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64, bool)]
        reduced = [lax.reduce_precision(x * 1.001, *bits) for bits in ((5, 10), (8, 7), (3, 0))]
        clamped = jnp.maximum(x, 0), jnp.minimum(jnp.maximum(x, 0), 6), jax.nn.sigmoid(x)
        # Where StableHLO and JAX keep a NaN, TensorFlow's clamp gives the lower bound.
        clamped += (lax.clamp(x[2], x[:-1], x[4]),)
        bits = lax.bitcast_convert_type(x[:-1], np.uint8), lax.bitcast_convert_type(x[:-2].reshape(5, 2), np.int64)
        return rounded, whole, reduced, clamped, bits, lax.sign(x), lax.cbrt(x), lax.is_finite(x), x[:, None] <= x

    return Program(function, [EDGES])


@program()
def float_functions(c: Chance) -> Program:
    def function(x, y):
        z = lax.complex(x, y)
        plain = jnp.exp, jnp.expm1, jnp.log1p, jnp.sin, jnp.cos, jnp.tan, jnp.tanh, jnp.floor, jnp.ceil, lax.logistic
        special = lax.erf, lax.erfc, lax.erf_inv, jnp.arcsin, jnp.arccos, jnp.arctan, jnp.sinh, jnp.cosh, jnp.arcsinh
        positive = jnp.sqrt, lax.rsqrt, jnp.log
        of_two = jnp.arctan2(x, y), abs(x) ** y, lax.rem(x, y), abs(z), (z * z / (z + 3)).imag, z.real
        return [op(x) for op in plain + special], [op(abs(x)) for op in positive], of_two

    return Program(function, [c.reals(9, dtype=np.float64), c.reals(9, dtype=np.float64)])


@program()
def booleans_and_halves(c: Chance) -> Program:
    def function(p, q, x):
        narrow = x.astype(jnp.bfloat16)
        wide = jnp.dot(narrow, narrow.T, preferred_element_type=np.float32), (x.astype(np.float16) * 2).max(0)
        return p & q, p | q, p ^ q, ~p, p < q, jnp.maximum(p, q), p.any(0), q.all(1), p @ q.T, p.sum(), wide

    return Program(function, [c.whole(3, 5) > 0, c.whole(3, 5) > -3, c.whole(2, 4)])


@program()
def constants(_: Chance) -> Program:
    flags = np.arange(11) % 3 == 0
    return Program(lambda x: (x * flags, x[:3] * flags[:3], x + np.full(11, 2), jnp.ones(20, bool)), [np.arange(11)])


@program(count=3)
def views(c: Chance) -> Program:
    shape = c.several(4, 1, 3)
    first, second = c.order(4), c.order(5)

    def function(x, row):
        spread = (x + row).transpose(first)[:, None].transpose(second)
        repeated = jnp.broadcast_to(row, x.shape).transpose(first)
        sliced = spread[::-1, :, 1:, ..., ::2], repeated[1:, ::-1], repeated.reshape(-1), repeated.sum(first[0])
        return spread * spread.max((second[0], second[1]), keepdims=True), sliced, jnp.concatenate([repeated] * 2, 2)

    return Program(function, [c.whole(*shape), c.whole(shape[-1])])


@program(count=3)
def padding(c: Chance) -> Program:
    amounts = [(c.between(-1, 2), c.between(-1, 2), c.between(0, 2)) for _ in range(3)]
    return Program(lambda x, value: lax.pad(x, value, amounts), [c.whole(*c.several(3, 2, 4)), c.whole()])


@program()
def slices_that_move(c: Chance) -> Program:
    def function(x, near, far, huge):
        starts = (near, near), (far, -far), (huge, huge)
        reads = [lax.dynamic_slice(x, start, (2, 3)) for start in starts]
        return reads, [lax.dynamic_update_slice(x, -reads[0], start) for start in starts]

    return Program(function, [c.whole(4, 5), np.int8(1), np.int64(1 << 40), np.uint64(1 << 63)])


@program()
def reductions(c: Chance) -> Program:
    def function(x, edges):
        whole = x.astype(np.int32)
        extremes = [op(y, axis) for op in (jnp.argmax, jnp.argmin) for y, axis in ((x, 1), (edges, 0), (edges, 1))]
        general = lax.reduce(whole, np.int32(0), lax.bitwise_xor, (0, 2)), lax.reduce(x, x[0, 0, 0], lax.max, (1,))
        pair = lax.reduce((x, whole), (np.float32(0), np.int32(1)), lambda a, b: (a[0] + b[0], a[1] * b[1]), (1,))
        return extremes, general, pair, x.mean(2), x.prod(0), whole.min(), edges.max(1), x[:0].sum(0)

    return Program(function, [c.whole(3, 5, 4), np.concatenate([EDGES, EDGES[[11, 9, 11]]]).reshape(5, 3)])


@program()
def sorts(c: Chance) -> Program:
    def function(x, keys, edges):
        by_two = lax.sort((keys, x, x * 2), dimension=0, num_keys=2)
        ranks = jnp.argsort(x, 1), jnp.argsort(x, 0, descending=True), jnp.argsort(edges), jnp.sort(x > 0)
        return by_two, ranks, lax.top_k(x, 3), lax.top_k(edges, 12)[1]

    return Program(function, [c.whole(6, 40), c.whole(6, 40, dtype=np.uint8, least=0), EDGES])


@program()
def transforms(c: Chance) -> Program:
    def function(x):
        spectrum = jnp.fft.rfft2(x)
        return spectrum, jnp.fft.irfft(spectrum, 5), jnp.fft.fftn(x), jnp.fft.ifft(x, axis=0)

    return Program(function, [c.reals(2, 3, 5, dtype=np.float64)])


@program()
def triangles(c: Chance) -> Program:
    def function(a, b):
        forms = [(left, lower, turn, turn and left) for left in (0, 1) for lower in (0, 1) for turn in (0, 1)]
        names = "left_side", "lower", "transpose_a", "conjugate_a"
        solved = [lax.linalg.triangular_solve(a, b, **dict(zip(names, map(bool, form), strict=True))) for form in forms]
        unit = lax.linalg.triangular_solve(a, b, unit_diagonal=True)
        return solved, unit, jnp.linalg.cholesky(a @ a.conj().swapaxes(1, 2))

    a = c.reals(2, 3, 3) + 1j * c.reals(2, 3, 3, dtype=np.float64) + 4 * np.eye(3)
    # For the CPU, JAX would write calls of LAPACK.
    return Program(function, [a, a[::-1] / 4], platforms=["tpu"])


@program()
def control_flow(c: Chance) -> Program:
    def function(x, weights, index):
        def step(state, row):
            inner = lax.fori_loop(0, index, lambda i, y: y + weights[i], row)
            state = lax.cond(row[0] > 0, lambda: state @ weights % 5, lambda: state - inner)
            return state, state.sum()

        branches = [lambda: x, lambda: x * weights[0], lambda: -x]
        switched = [lax.switch(i, branches) for i in (index - 1, index + 5)]
        doubled = lax.while_loop(lambda y: abs(y).sum() < weights.size * 9, lambda y: y * 2 + 1, x)
        return lax.scan(step, x[0], x), lax.scan(step, x[0], x, reverse=True), switched, doubled

    return Program(function, [c.whole(4, 3), c.whole(3, 3), np.int32(2)])


@program()
def random_bits(_: Chance) -> Program:
    def function(seed, state):
        first, second = jax.random.split(jax.random.key(seed))
        draws = jax.random.uniform(first, (5,), np.float32), jax.random.randint(second, (2, 3), 0, 100)
        return draws, [lax.rng_bit_generator(state, (3, 3), dtype) for dtype in (np.uint32, np.uint64)]

    return Program(function, [np.uint32(7), np.array([1, 2, 3, 4], np.uint32)])


def with_symbols(c: Chance) -> Program:
    def function(x, y):
        rows, columns = x.shape
        sliced = x[1:, ::2], x[:, -1], jnp.pad(x, ((0, columns), (1, 0))), jnp.concatenate([x, y[None]]), jnp.tril(x)
        counted = jnp.arange(rows * columns).reshape(columns, rows), x.mean(1), jnp.cumsum(x, 1), jnp.argmax(x, 1)
        scanned = lax.scan(lambda state, row: (state + row, state), y, x)
        return (
            x * y,
            sliced,
            counted,
            scanned,
            jnp.sort(x),
            x.at[0].add(y),
            x[jnp.argsort(x[:, 0])],
            lax.top_k(x, columns),
        )

    return Program(function, [c.whole(3, 4), c.whole(4)], ["a, b", "b"])


@program()
def symbolic_shapes(c: Chance) -> Program:
    return with_symbols(c)


@program()
def symbols_that_are_one(c: Chance) -> Program:
    return replace(with_symbols(c), inputs=[c.whole(1, 1), c.whole(1)])


@program()
def symbols_that_disagree(c: Chance) -> Program:
    return Program(jnp.add, [c.whole(3), c.whole(3)], ["a", "a"], wrong_inputs=[c.whole(3), c.whole(1)])


@program()
def wrong_size(c: Chance) -> Program:
    return Program(jnp.add, [c.whole(3), c.whole(3)], wrong_inputs=[c.whole(3), c.whole(1)])


@program()
def several_platforms(c: Chance) -> Program:
    def function(x):
        return lax.platform_dependent(
            x, cpu=jnp.negative, default=lambda y: jax.ffi.ffi_call("on_gpu", y, custom_call_api_version=2)(y)
        )

    return Program(function, [c.whole(3)], platforms=["cuda", "cpu"])


def of_release(c: Chance, release: str) -> Program:
    def function(x, indices):
        return jnp.tanh(x @ x.T)[indices], x.at[indices].add(1).max(0), lax.fori_loop(0, 3, lambda i, y: y + x[i], x)

    return Program(function, [c.whole(3, 4), np.array([2, 0], np.int32)], release=release)


@program()
def oldest_release(c: Chance) -> Program:
    return of_release(c, "0.9.0")


@program()
def release_without_properties(c: Chance) -> Program:
    return of_release(c, "0.14.0")


@program()
def first_stable_release(c: Chance) -> Program:
    return of_release(c, "1.0.0")
