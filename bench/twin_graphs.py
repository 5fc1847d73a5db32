#!/usr/bin/env python3
"""Writes pairs of graphs that compute the same thing, for twins.py: NAME.exported.pb, NAME.expert.pb and NAME.npy.

The first of a pair is written as exporters write it, and the second as an expert would. Needs tensorflow-cpu.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Form = Callable[[Any], Any]
Twins = tuple[tuple[int, ...], Form, Form]
rng = np.random.default_rng(0)


def weights(*shape: int) -> Any:
    return (rng.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def to_last(x: Any) -> Any:
    return tf.transpose(x, [0, *range(2, len(x.shape)), 1])


def to_first(x: Any) -> Any:
    return tf.transpose(x, [0, len(x.shape) - 1, *range(1, len(x.shape) - 1)])


# Weights


def stored(kind: str, shape: tuple[int, ...], axis: int = -1) -> tuple[Callable[[], Any], Any]:
    """What adds the weights to a graph in that form, and their values."""
    w = weights(*shape)
    if kind in ("float16", "bfloat16"):
        narrow = w.astype(tf.as_dtype(kind).as_numpy_dtype)
        return lambda: tf.cast(tf.constant(narrow), tf.float32), narrow.astype(np.float32)
    others = tuple(i for i in range(len(shape)) if i != axis % len(shape))
    scale = np.abs(w).max(axis=others, keepdims=True) / 127
    q = np.round(w / scale).astype(np.int8)
    if kind == "int8":
        return lambda: tf.cast(tf.constant(q), tf.float32) * scale, q * scale
    if kind == "uint8":
        u = (q.astype(np.int32) + 128).astype(np.uint8)
        return lambda: (tf.cast(tf.constant(u), tf.float32) - 128.0) / (1 / scale), q * scale
    if kind == "dequantize":
        return lambda: tf.quantization.dequantize(tf.constant(q, tf.qint8), -0.1, 0.1, "SCALED", narrow_range=True), (
            q * np.float32(0.1 / 127)
        )
    if kind == "transposed":
        order = [len(shape) - 1, *reversed(range(len(shape) - 1))]
        return lambda: tf.transpose(np.transpose(w, np.argsort(order)), order), w
    return lambda: tf.constant(w), w


def dense(kind: str, rows: int, depth: int, columns: int) -> Twins:
    add, w = stored(kind, (depth, columns))
    bias = weights(4, columns)[0]
    return (rows, depth), lambda x: tf.nn.relu(x @ add() + bias), lambda x: tf.nn.relu(x @ w + bias)


def convolution(kind: str, size: int, window: int, channels: int) -> Twins:
    add, w = stored(kind, (window, window, channels, channels))
    return (
        (1, size, size, channels),
        lambda x: tf.nn.conv2d(x, add(), 1, "SAME"),
        lambda x: tf.nn.conv2d(x, w, 1, "SAME"),
    )


def heads(kind: str) -> Twins:
    add, w = stored(kind, (768, 12, 64))
    return (1, 16, 768), lambda x: tf.einsum("bld,dhk->blhk", x, add()), lambda x: tf.einsum("bld,dhk->blhk", x, w)


def tied_embedding(kind: str) -> Twins:
    add, w = stored(kind, (32000, 768), axis=0)

    def logits(x: Any, table: Any, transposes: bool) -> Any:
        h = tf.gather(table, tf.cast(tf.abs(x) * 100, tf.int32))
        return h @ tf.transpose(table) if transposes else tf.matmul(h, table, transpose_b=True)

    return (1,), lambda x: logits(x, add(), True), lambda x: logits(x, tf.constant(w), False)


def lookup(kind: str) -> Twins:
    add, w = stored(kind, (8000, 512), axis=0)

    def rows(x: Any) -> Any:
        return tf.cast(tf.abs(x) * 300, tf.int32)

    return (256,), lambda x: tf.gather(add(), rows(x)), lambda x: tf.gather(w, rows(x))


def cut_weights() -> Twins:
    w = weights(2048, 3 * 2048)
    parts = np.split(w, 3, axis=1)

    def exported(x: Any) -> Any:
        whole = tf.constant(w)
        return x @ whole[:, :2048] @ whole[:, 2048:4096] @ whole[:, 4096:]

    return (1, 2048), exported, lambda x: x @ tf.constant(parts[0]) @ tf.constant(parts[1]) @ tf.constant(parts[2])


def joined_weights() -> Twins:
    parts = [weights(2048, 2048) for _ in range(3)]
    return (1, 2048), lambda x: x @ tf.concat(parts, 1), lambda x: x @ tf.constant(np.concatenate(parts, 1))


def half_product(dtype: Any, rows: int) -> Twins:
    w = weights(768, 768).astype(dtype.as_numpy_dtype)

    def rounded(x: Any) -> Any:
        return tf.cast(tf.cast(x, dtype), tf.float32)

    return (
        (rows, 768),
        lambda x: tf.cast(tf.cast(x, dtype) @ w, tf.float32),
        lambda x: rounded(rounded(x) @ w.astype(np.float32)),
    )


def byte_product(left: Any, right: Any, rows: int) -> Twins:
    w = rng.integers(0, 100, (512, 512)).astype(right.as_numpy_dtype)
    return (
        (rows, 512),
        lambda x: tf.cast(tf.matmul(tf.cast(tf.abs(x), left), w, output_type=tf.int32), tf.float32),
        lambda x: tf.cast(tf.cast(tf.abs(x), left), tf.float32) @ w.astype(np.float32),
    )


# Lines and volumes


def flat_convolution() -> Twins:
    w = weights(3, 3, 32, 32)
    return (
        (8, 28, 28, 32),
        lambda x: tf.nn.conv3d(x[None], w[None], [1] * 5, "SAME")[0],
        lambda x: tf.nn.conv2d(x, w, 1, "SAME"),
    )


def flat_transposed_convolution(window: int, stride: int) -> Twins:
    w = weights(window, window, 32, 32)
    side = 28 * stride
    return (
        (8, 28, 28, 32),
        lambda x: tf.nn.conv3d_transpose(x[None], w[None], [1, 8, side, side, 32], [1, stride, stride], "SAME")[0],
        lambda x: tf.nn.conv2d_transpose(x, w, [8, side, side, 32], stride, "SAME"),
    )


def flat_average() -> Twins:
    return (
        (8, 64, 64, 16),
        lambda x: tf.nn.avg_pool3d(x[None], [1, 3, 3], [1, 2, 2], "SAME")[0],
        lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME"),
    )


def line_pool() -> Twins:
    return (
        (1, 16384, 16),
        lambda x: tf.nn.max_pool1d(x, 2, 2, "VALID"),
        lambda x: tf.reshape(tf.nn.max_pool2d(tf.reshape(x, [1, 128, 128, 16]), [1, 2], [1, 2], "VALID"), [1, -1, 16]),
    )


def padded_volume() -> Twins:
    w = weights(3, 3, 3, 16, 32)
    border = [[0, 0], [1, 1], [1, 1], [1, 1], [0, 0]]
    return (
        (1, 16, 24, 24, 16),
        lambda x: tf.nn.conv3d(tf.pad(x, border), w, [1] * 5, "VALID"),
        lambda x: tf.nn.conv3d(x, w, [1] * 5, "SAME"),
    )


# Layouts


def network(axes: int, side: int, style: str) -> Twins:
    """`style` says how a layer gets its channels last: by `transposes` around it, or from its `format`."""
    c = 32
    filters = [weights(*[size] * axes, depth, c) for size, depth in ((3, c), (1, c), (1, c), (1, 2 * c), (1, c))]
    scale, shift = weights(2, c)
    first_format = {1: "NCW", 2: "NCHW", 3: "NCDHW"}[axes]

    def stack(x: Any, first: bool) -> Any:
        def layer(x: Any, op: Callable[..., Any]) -> Any:
            if first and style == "format":
                return op(x, data_format=first_format)
            return to_first(op(to_last(x))) if first else op(x)

        def convolve(x: Any, w: Any, padding: str = "SAME") -> Any:
            return layer(x, partial(tf.nn.convolution, filters=w, padding=padding))

        channels = 1 if first else axes + 1
        space = [axis for axis in range(1, axes + 2) if axis != channels]
        per_channel = [c] + [1] * axes if first else [c]
        y = convolve(tf.pad(x, [[1, 1] if axis in space else [0, 0] for axis in range(axes + 2)]), filters[0], "VALID")
        y = tf.nn.relu(y * scale.reshape(per_channel) + shift.reshape(per_channel)) + x
        y *= tf.sigmoid(convolve(tf.reduce_mean(y, space, keepdims=True), filters[1]))
        z = convolve(layer(y, partial(tf.nn.max_pool, ksize=3, strides=1, padding="SAME")), filters[2])
        if axes == 2:
            small = layer(z, partial(tf.nn.avg_pool, ksize=2, strides=2, padding="VALID"))
            z = tf.image.resize(to_last(small) if first else small, (side, side), "nearest")
            z = to_first(z) if first else z
        a, b = tf.split(tf.concat([y, z], channels), 2, channels)
        y = convolve(tf.concat([b, tf.nn.relu(a)], channels), filters[3])
        return tf.reduce_mean(convolve(tf.nn.silu(y), filters[4]), space)

    return (1, c, *[side] * axes), lambda x: stack(x, True), lambda x: stack(to_last(x), False)


# Dilations


def atrous(x: Any, rate: int, op: Form) -> Any:
    axes = len(x.shape) - 2
    return tf.nn.with_space_to_batch(x, [rate] * axes, "SAME", lambda y, *_: op(y), filter_shape=[3] * axes)


def dilated_image(kind: str) -> Twins:
    w, depthwise, pointwise, grouped = (
        weights(3, 3, 32, 32),
        weights(3, 3, 32, 1),
        weights(1, 1, 32, 32),
        weights(3, 3, 8, 32),
    )
    bias, scale = weights(2, 32)

    def convolve(x: Any, padding: str, rate: int) -> Any:
        if kind in ("depthwise", "separable"):
            y = tf.raw_ops.DepthwiseConv2dNative(
                input=x, filter=depthwise, strides=[1] * 4, padding=padding, dilations=[1, rate, rate, 1]
            )
            return tf.nn.conv2d(y, pointwise, 1, "VALID") if kind == "separable" else y
        return tf.nn.conv2d(x, grouped if kind == "grouped" else w, 1, padding, dilations=rate)

    def finish(y: Any) -> Any:
        return tf.nn.relu(tf.nn.bias_add(y, bias) * scale + bias)

    return (
        (1, 57, 57, 32),
        lambda x: atrous(x, 4, lambda y: finish(convolve(y, "VALID", 1))),
        lambda x: finish(convolve(x, "SAME", 4)),
    )


def dilated_channels_first() -> Twins:
    w = weights(3, 3, 32, 32)

    def exported(x: Any) -> Any:
        convolve = lambda y, *_: tf.nn.conv2d(y, w, 1, "VALID", "NCHW")  # noqa: E731
        return tf.nn.with_space_to_batch(x, [2, 2], "SAME", convolve, filter_shape=[3, 3], data_format="NCHW")

    return (1, 32, 56, 56), exported, lambda x: to_first(tf.nn.conv2d(to_last(x), w, 1, "SAME", dilations=2))


def dilated_volume() -> Twins:
    w = weights(3, 3, 3, 8, 16)
    return (
        (1, 16, 24, 24, 8),
        lambda x: tf.nn.relu(atrous(x, 2, lambda y: tf.nn.conv3d(y, w, [1] * 5, "VALID"))),
        lambda x: tf.nn.relu(tf.nn.conv3d(x, w, [1] * 5, "SAME", dilations=[1, 2, 2, 2, 1])),
    )


def causal() -> Twins:
    w, bias = weights(2, 32, 32), weights(4, 32)[0]

    def exported(x: Any) -> Any:
        return tf.nn.relu(
            tf.nn.bias_add(tf.nn.convolution(tf.pad(x, [[0, 0], [16, 0], [0, 0]]), w, dilations=16), bias)
        )

    def expert(x: Any) -> Any:
        y = tf.nn.conv2d(x[:, None], w[None], 1, [[0, 0], [0, 0], [16, 0], [0, 0]], dilations=[1, 16])
        return tf.nn.relu(tf.nn.bias_add(y, bias))[:, 0]

    return (1, 4001, 32), exported, expert


KINDS = ("float16", "bfloat16", "int8", "uint8")
TWINS: dict[str, Callable[[], Twins]] = {
    **{f"dense_{kind}_{rows}": partial(dense, kind, rows, 768, 1536) for kind in KINDS for rows in (1, 16, 256)},
    **{f"large_{kind}": partial(dense, kind, 1, 4096, 4096) for kind in ("float16", "dequantize", "transposed")},
    **{f"pointwise_{kind}": partial(convolution, kind, 28, 1, 256) for kind in ("float16", "int8")},
    **{f"window_{kind}": partial(convolution, kind, 14, 3, 128) for kind in ("float16", "int8", "transposed")},
    **{f"heads_{kind}": partial(heads, kind) for kind in ("bfloat16", "int8")},
    **{f"tied_{kind}": partial(tied_embedding, kind) for kind in ("float32", "float16", "int8")},
    **{f"lookup_{kind}": partial(lookup, kind) for kind in ("float16", "int8")},
    "cut_weights": cut_weights,
    "joined_weights": joined_weights,
    **{
        f"product_{t.name}_{rows}": partial(half_product, t, rows)
        for t in (tf.float16, tf.bfloat16)
        for rows in (1, 256)
    },
    "bytes_signed": partial(byte_product, tf.int8, tf.int8, 64),
    "bytes_mixed": partial(byte_product, tf.uint8, tf.int8, 1),
    "bytes_unsigned": partial(byte_product, tf.uint8, tf.uint8, 256),
    "flat_convolution": flat_convolution,
    "flat_upsampling": partial(flat_transposed_convolution, 2, 2),
    "flat_gradient": partial(flat_transposed_convolution, 3, 1),
    "flat_average": flat_average,
    "line_pool": line_pool,
    "padded_volume": padded_volume,
    **{
        f"layout_{style}_{axes}": partial(network, axes, side, style)
        for style in ("transposes", "format")
        for axes, side in ((1, 2048), (2, 48), (3, 12))
    },
    **{f"dilated_{kind}": partial(dilated_image, kind) for kind in ("plain", "depthwise", "separable", "grouped")},
    "dilated_channels_first": dilated_channels_first,
    "dilated_volume": dilated_volume,
    "dilated_causal": causal,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the pairs whose names match")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, make in TWINS.items():
        if not re.search(options.k, name):
            continue
        shape, *forms = make()
        np.save(options.folder / f"{name}.npy", (3 * rng.standard_normal(shape)).astype(np.float32))
        for label, form in zip(("exported", "expert"), forms, strict=True):
            with tf.Graph().as_default() as graph:
                tf.identity(form(tf.compat.v1.placeholder(tf.float32, shape, "x")), "y")
            (options.folder / f"{name}.{label}.pb").write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
