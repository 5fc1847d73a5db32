"""JAX programs of whole layers, as Keras writes them. test/planner/stablehlo_test.cpp checks what they fuse into."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .jax_export import Chance, Program, program

IMAGES = "NHWC", "HWIO", "NHWC"


@program()
def image_layers(c: Chance) -> Program:
    weights, depthwise, bias, dense = c.whole(3, 3, 2, 4), c.whole(3, 3, 1, 4), c.whole(4), c.reals(4, 3) / 64

    def function(x):
        x = jax.nn.relu(lax.conv_general_dilated(x, weights, (1, 1), "SAME", dimension_numbers=IMAGES) + bias)
        x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        x = jax.nn.relu6(lax.conv_general_dilated(x, depthwise, (1, 1), "SAME", None, None, IMAGES, 4) + bias)
        x = lax.conv_transpose(x, weights.swapaxes(2, 3), (2, 2), "SAME", dimension_numbers=IMAGES)
        x = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4
        return jax.nn.softmax(x.mean((1, 2)) @ dense[:2])

    return Program(function, [c.whole(2, 8, 8, 2)], ["b, ..."])


@program()
def attention_layer(c: Chance) -> Program:
    projections, out = [c.reals(6, 2, 4) for _ in range(3)], c.reals(2, 4, 6)

    def function(x):
        heads = jax.nn.dot_product_attention(*(jnp.einsum("btd,dnh->btnh", x, w) for w in projections), is_causal=True)
        x = x + jnp.einsum("btnh,nhd->btd", heads, out)
        return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-3)

    return Program(function, [c.reals(2, 5, 6)], ["b, t, _"])


@program()
def exact_gelu(c: Chance) -> Program:
    return Program(lambda x: jax.nn.gelu(x * 4, approximate=False), [c.reals(3, 9)], ["b, _"])


@program()
def recurrent_layer(c: Chance) -> Program:
    weights, recurrent = c.reals(3, 8), c.reals(4, 8)

    def step(state, x):
        gate, candidate = jnp.split(x @ weights + state @ recurrent, 2, axis=1)
        state = jax.nn.sigmoid(gate) * state + jnp.tanh(candidate)
        return state, state

    def function(x):
        return lax.scan(step, jnp.zeros((x.shape[0], 4), np.float32), x.swapaxes(0, 1))

    return Program(function, [c.reals(2, 5, 3)], ["b, ..."])
