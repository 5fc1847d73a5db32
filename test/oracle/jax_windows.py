"""JAX programs of the ops that have dimension numbers, which are drawn by chance."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .jax_export import Chance, Program, program


@program(count=5)
def product(c: Chance) -> Program:
    batch, depth = c.several(c.between(0, 2), 1, 3), c.several(c.between(0, 2), 1, 3)
    dtype = c.one_of(np.float32, np.float32, np.int8)
    inputs, contracted, batches = [], [], []
    for _ in range(2):
        shape = batch + depth + c.several(c.between(0, 2), 1, 3)
        order = c.order(len(shape))
        inputs.append(c.whole(*shape, dtype=dtype).transpose(order))
        batches.append([order.index(axis) for axis in range(len(batch))])
        contracted.append([order.index(len(batch) + axis) for axis in range(len(depth))])
    return Program(lambda x, y: lax.dot_general(x, y, (contracted, batches)), inputs)


@program(count=8)
def convolution(c: Chance) -> Program:
    rank = c.one_of(0, 1, 2, 2, 2, 3)
    groups, batch_groups = c.one_of((1, 1), (1, 1), (2, 1), (3, 1), (1, 2))
    depth = c.between(1, 2)
    x = c.whole(batch_groups * c.between(1, 2), depth * groups, *c.several(rank, 3, 5))
    weights = c.whole(groups * batch_groups * c.between(1, 2), depth, *c.several(rank, 1, 3))
    orders = [c.order(rank + 2) for _ in range(3)]
    ones = [1] * rank
    strides, spacings, dilations = (c.one_of(ones, c.several(rank, 1, 3)) for _ in range(3))
    amounts = [(c.between(-1, 3), c.between(0, 3)) for _ in range(rank)]
    numbers = lax.ConvDimensionNumbers(*map(tuple, orders))

    def function(x, weights):
        return lax.conv_general_dilated(
            x, weights, strides, amounts, spacings, dilations, numbers, groups, batch_groups
        )

    return Program(function, [x.transpose(np.argsort(orders[0])), weights.transpose(np.argsort(orders[1]))])


@program(count=8)
def window(c: Chance) -> Program:
    rank = c.between(1, 5)
    moves = [c.one_of(True, False) or axis == 1 for axis in range(rank)]
    ones = [1] * rank

    def along_moving(least, most):
        return [c.between(least, most) if moving else least for moving in moves]

    extents, strides = along_moving(1, 3), along_moving(1, 2)
    spacings, dilations = (c.one_of(ones, ones, along_moving(1, 2)) for _ in range(2))
    amounts = list(zip(along_moving(0, 2), along_moving(0, 2), strict=True))
    op, initial = c.one_of((lax.add, 0), (lax.max, -np.inf), (lax.min, np.inf))

    def function(x):
        return lax.reduce_window(x, np.float32(initial), op, extents, strides, amounts, spacings, dilations)

    return Program(function, [c.whole(*c.several(rank, 2, 3))])


@program()
def cumulative(c: Chance) -> Program:
    ops = lax.cumsum, lax.cumprod, lax.cummax, lax.cummin, lax.cumlogsumexp
    inputs = [c.whole(2, 7, dtype=np.float64)]
    return Program(lambda x: [op(x, axis=1, reverse=backwards) for op in ops for backwards in (False, True)], inputs)


def windows_of(c: Chance, shape: list[int]) -> tuple[list[int], list[int], list[int], list[int], list[int], object]:
    """The collapsed, started and batch axes of an operand, the extents of a window, its axes, and indices."""
    order = c.order(len(shape))
    batches = order[: c.between(0, 1)]
    started = order[len(batches) :][: c.between(1, 2)]
    collapsed = sorted(axis for axis in order[len(batches) :] if c.one_of(True, False, False))
    extents = [
        1 if axis in batches + collapsed else c.one_of(size, c.between(1, size)) for axis, size in enumerate(shape)
    ]
    index_shape = [shape[axis] for axis in batches] + c.several(c.between(0, 1), 1, 3)
    kept = len(shape) - len(batches) - len(collapsed)
    offsets = sorted(c.order(len(index_shape) + kept)[:kept])
    indices = c.whole(*index_shape, len(started), dtype=c.one_of(np.int32, np.int64, np.int8), least=-1, most=3)
    return collapsed, started, batches, extents, offsets, indices


@program(count=6)
def gather(c: Chance) -> Program:
    shape = c.several(c.between(2, 4), 1, 4)
    collapsed, started, batches, extents, offsets, indices = windows_of(c, shape)
    numbers = lax.GatherDimensionNumbers(*map(tuple, (offsets, collapsed, started, batches, range(len(batches)))))
    return Program(
        lambda x, i: lax.gather(x, i, numbers, extents, mode="promise_in_bounds"), [c.whole(*shape), indices]
    )


@program(count=8)
def scatter(c: Chance) -> Program:
    shape = c.several(c.between(2, 4), 2, 5)
    collapsed, started, batches, extents, offsets, indices = windows_of(c, shape)
    numbers = lax.ScatterDimensionNumbers(*map(tuple, (offsets, collapsed, started, batches, range(len(batches)))))
    update_shape = list(indices.shape[:-1])
    for axis, extent in zip(
        offsets, (size for i, size in enumerate(extents) if i not in batches + collapsed), strict=True
    ):
        update_shape.insert(axis, extent)
    op = c.one_of(lax.scatter_add, lax.scatter_mul, lax.scatter_max, lax.scatter_min, lax.scatter_sub)
    return Program(
        lambda x, i, y: op(x, i, y, numbers, mode="drop"), [c.whole(*shape), indices, c.whole(*update_shape)]
    )


@program()
def assignments(c: Chance) -> Program:
    def function(x, indices):
        filled = jnp.take(x, indices, axis=1), jnp.take_along_axis(x, indices[None] % 3, 1)
        return x.at[indices].set(x[:3]), (x > 0).at[indices].set(True), x.at[indices].apply(jnp.square), filled

    return Program(function, [c.whole(4, 3), np.array([3, 9, -4], np.int32)])


@program()
def window_gradients(c: Chance) -> Program:
    def function(x, weights):
        def loss(x, weights):
            y = lax.conv_general_dilated(x, weights, (2, 1), "SAME", feature_group_count=2)
            return lax.reduce_window(y, -np.inf, lax.max, (1, 1, 2, 3), (1, 1, 1, 2), "SAME").sum()

        return jax.grad(loss, (0, 1))(x, weights)

    return Program(function, [c.whole(2, 2, 6, 5), c.whole(4, 1, 3, 2)])
