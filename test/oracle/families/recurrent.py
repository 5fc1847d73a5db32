"""Recurrent cells and layers in one node."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Array, Draw, array, f32, i32, i64
from ..family import Arguments, Family, raw

family = Family()


def small(d: Draw, *shape: int) -> Array:
    return array(d.integers(shape, -8, 8) / 8, d.dtype)


def lstm_in_float32(op: str, **arguments: Any) -> Any:
    """TensorFlow rounds halves after every step, and leaves most results uninitialised from `seq_len_max` on."""
    dtype = arguments["x"].dtype
    wide = {name: tf.cast(x, tf.float32) for name, x in arguments.items() if getattr(x, "dtype", None) == dtype}
    results = raw(op, **arguments | wide)
    if "seq_len_max" in arguments:
        is_written = tf.range(tf.shape(results[0], tf.int64)[0])[:, None, None] < arguments["seq_len_max"]
        results = [tf.where(is_written, result, 0.0) for result in results]
    return [tf.cast(result, dtype) for result in results]


@family.random("LSTMBlockCell BlockLSTM BlockLSTMV2", count=4, rounds=True, reference=lstm_in_float32)
def lstm(d: Draw) -> Arguments:
    batch, features, units = (d.randint(1, 3) for _ in range(3))
    times = [] if d.op == "LSTMBlockCell" else [d.randint(1, 3)]
    arguments = {
        "x": small(d, *times, batch, features),
        "cs_prev": small(d, batch, units),
        "h_prev": small(d, batch, units),
        "w": small(d, features + units, 4 * units),
        **{name: small(d, units) for name in ("wci", "wcf", "wco")},
        "b": small(d, 4 * units),
        "cell_clip": d.one_of(-1.0, 0.25, 3.0),
        "use_peephole": d.chance(),
    }
    if times:
        arguments["seq_len_max"] = i64(d.one_of(times[0], d.randint(0, times[0])))
    return arguments if d.op.endswith("V2") else {**arguments, "forget_bias": d.one_of(0.0, 1.0)}


@family.random("GRUBlockCell", count=3, rounds=True)
def gru(d: Draw) -> Arguments:
    batch, features, units = (d.randint(1, 3) for _ in range(3))
    return {
        "x": small(d, batch, features),
        "h_prev": small(d, batch, units),
        "w_ru": small(d, features + units, 2 * units),
        "w_c": small(d, features + units, units),
        "b_ru": small(d, 2 * units),
        "b_c": small(d, units),
    }


GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def cudnn_step(mode: str, of_x: Array, of_h: Array, h: Array, c: Array) -> tuple[Array, Array]:
    """The equations of cuDNN's manual."""
    if mode == "lstm":
        i, f, candidate, o = np.split(of_x + of_h, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(candidate)
        return sigmoid(o) * np.tanh(c), c
    if mode == "gru":
        r, z, _ = np.split(sigmoid(of_x + of_h), 3)
        return (1 - z) * np.tanh(np.split(of_x, 3)[2] + r * np.split(of_h, 3)[2]) + z * h, c
    return np.tanh(of_x + of_h) if mode == "rnn_tanh" else np.maximum(of_x + of_h, 0), c


def matrix_depths(rows: int, directions: int, features: int, units: int) -> list[int]:
    """Of the two matrices of each direction of each layer."""
    return [depth for row in range(rows) for depth in (features if row < directions else directions * units, units)]


def cudnn_stack(mode: str, directions: int, x: Array, h: Array, c: Array, params: Array, lengths: Array) -> list[Array]:
    """One sequence at a time. NumPy's ValueError becomes TensorFlow's InvalidArgument."""
    (times, batch, features), (rows, _, units) = x.shape, h.shape
    width = GATES[mode] * units
    sizes = [width * depth for depth in matrix_depths(rows, directions, features, units)] + [width] * 2 * rows
    is_sound = rows > 0 and rows % directions == 0 and h.shape[1] == batch and c.shape == h.shape
    if not is_sound or params.shape != (sum(sizes),) or lengths.shape != (batch,):
        raise ValueError("the shapes do not fit")
    if np.any((lengths < 0) | (lengths > times)):
        raise ValueError("a length is out of range")
    parts = np.split(params, np.cumsum(sizes)[:-1])
    h, c = h.copy(), c.copy()
    for first in range(0, rows, directions):
        y = np.zeros([times, batch, directions, units])
        for direction, item in np.ndindex(directions, batch):
            row = first + direction
            w, r, w_bias, r_bias = (parts[2 * row + offset] for offset in (0, 1, 2 * rows, 2 * rows + 1))
            for t in range(lengths[item])[:: -1 if direction else 1]:
                of_x = w.reshape(width, x.shape[2]) @ x[t, item] + w_bias
                of_h = r.reshape(width, units) @ h[row, item] + r_bias
                h[row, item], c[row, item] = cudnn_step(mode, of_x, of_h, h[row, item], c[row, item])
                y[t, item, direction] = h[row, item]
        x = y.reshape(times, batch, directions * units)
    return [x, h, c]


def without_cudnn(op: str, rnn_mode: str, direction: str, time_major: bool = True, **inputs: Any) -> Any:
    """TensorFlow has no kernel for the CPU. The results that only cuDNN's gradient reads are left out."""

    def turned(x: Any, dtype: Any) -> Any:
        return tf.cast(tf.transpose(x, [0, 1, 2] if time_major else [1, 0, 2]), dtype)

    def stack(*values: Array) -> list[Array]:
        return cudnn_stack(rnn_mode, 2 if direction == "bidirectional" else 1, *values)

    x, h = (turned(inputs[name], tf.float64) for name in ("input", "input_h"))
    c = turned(inputs["input_c"], tf.float64) if rnn_mode == "lstm" else h
    lengths = inputs.get("sequence_lengths", tf.fill(tf.shape(x)[1:2], tf.shape(x)[0]))
    results = tf.numpy_function(stack, [x, h, c, tf.cast(inputs["params"], tf.float64), lengths], [tf.float64] * 3)
    return [turned(result, inputs["input"].dtype) for result in results[: 3 if rnn_mode == "lstm" else 2]]


@family.random("CudnnRNN CudnnRNNV2", count=2, types="", rounds=True, reference=without_cudnn)
@family.random("CudnnRNNV3", count=10, types="", rounds=True, reference=without_cudnn)
def cudnn(d: Draw) -> Arguments:
    d.dtype = d.one_of("float32", "float32", "float64", "float16")
    mode = d.one_of("lstm", "gru", *GATES)
    directions, layers, times = d.randint(1, 2), d.one_of(1, 1, 2, 3), d.randint(1, 3)
    batch, features, units = d.randint(1, 3), d.randint(1, 3), d.randint(1, 2)
    rows = directions * layers
    time_major = not d.op.endswith("V3") or d.chance()

    def by_batch(first: int, last: int) -> Array:
        return small(d, first, batch, last) if time_major else small(d, batch, first, last)

    arguments = {
        "input": by_batch(times, features),
        "input_h": by_batch(rows, units),
        "input_c": by_batch(rows, units) if mode == "lstm" else array(0, d.dtype),
        "params": small(d, GATES[mode] * units * (sum(matrix_depths(rows, directions, features, units)) + 2 * rows)),
        "rnn_mode": mode,
        "direction": "bidirectional" if directions == 2 else "unidirectional",
    }
    if not d.op.endswith("V3"):
        return arguments
    return {**arguments, "sequence_lengths": i32(d.integers([batch], 0, times)), "time_major": time_major}


ONE_UNIT = {"input": f32([[[1]]]), "input_h": f32([[[0]]]), "input_c": f32(0), "params": f32([1, 2, 3, 4])}
ONE_UNIT |= {"rnn_mode": "rnn_relu", "direction": "unidirectional"}
family.example("CudnnRNN", ONE_UNIT | {"params": f32([1, 2, 3, 4, 5])}, reference=without_cudnn)
family.example("CudnnRNNV3", ONE_UNIT | {"sequence_lengths": i32([2])}, reference=without_cudnn)
