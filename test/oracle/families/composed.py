"""Ops that are a few others in one node."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family, raw

family = Family()


def unfused(op: str, **arguments: Any) -> Any:
    """Which chains TensorFlow's kernels take depends on how it was built, so this applies the ops one by one."""
    fused_ops, args = arguments.pop("fused_ops"), list(arguments.pop("args"))
    epsilon, alpha = arguments.pop("epsilon"), arguments.pop("leakyrelu_alpha")
    for name in ("num_args", "host_args"):
        arguments.pop(name, None)
    x = raw(op.removeprefix("_Fused"), **arguments)
    for name in fused_ops:
        if name == "BiasAdd":
            x = raw(name, value=x, bias=args.pop(0))
        elif name == "Add":
            x += args.pop(0)
        elif name == "FusedBatchNorm":
            x = tf.nn.batch_normalization(x, args[2], args[3], args[1], args[0], epsilon)
        elif name.startswith("Gelu"):
            x = tf.nn.gelu(x, approximate=name == "GeluApproximate")
        else:
            x = tf.nn.leaky_relu(x, alpha) if name == "LeakyRelu" else getattr(tf.nn, name.lower())(x)
    return x


def fused_ops(d: Draw, channels: int, first: str, activations: str) -> Arguments:
    args = [d.summable([channels]) for _ in range(1 if first == "BiasAdd" else 3)]
    if first == "FusedBatchNorm":
        args.append(array(d.integers([channels], 1, 9) / 4, d.dtype))
    return {
        "args": args,
        "fused_ops": [first, *d.sample(activations.split(), d.one_of(0, 1, 1, 1))],
        "epsilon": 0.25,
        "leakyrelu_alpha": 0.125,
    }


@family.random("_FusedMatMul", count=6, rounds=True)
def product(d: Draw) -> Arguments:
    rows, depth, columns = (d.dim(1) for _ in range(3))
    flip_a, flip_b = d.chance(), d.chance()
    return {
        "a": d.summable([depth, rows] if flip_a else [rows, depth]),
        "b": d.summable([columns, depth] if flip_b else [depth, columns]),
        "transpose_a": flip_a,
        "transpose_b": flip_b,
        **fused_ops(d, columns, "BiasAdd", "Relu Relu6 Elu LeakyRelu"),
    }


def convolution(d: Draw, channels: int) -> Arguments:
    stride = d.randint(1, 2)
    return {
        "input": d.summable([d.randint(1, 2), d.randint(2, 4), d.randint(2, 4), channels]),
        "filter": d.summable([d.randint(1, 2), d.randint(1, 2), channels, 2]),
        "strides": [1, stride, stride, 1],
        "padding": d.one_of("SAME", "VALID"),
    }


@family.random("_FusedConv2D", count=6, types="", rounds=True)
def fused_convolution(d: Draw) -> Arguments:
    d.dtype = d.one_of("float32", "float32", "float64")
    chain = fused_ops(d, 2, d.one_of("BiasAdd", "FusedBatchNorm"), "Relu Relu6 Elu LeakyRelu")
    return {**convolution(d, d.randint(1, 2)), **chain, "num_args": len(chain["args"]), "host_args": []}


@family.random("_FusedDepthwiseConv2dNative", count=3, rounds=True, reference=unfused)
def fused_depthwise(d: Draw) -> Arguments:
    channels = d.randint(1, 2)
    return {**convolution(d, channels), **fused_ops(d, 2 * channels, "BiasAdd", "Relu Relu6 Elu")}


def normalised(op: str, side_input: Any, activation_mode: str, **arguments: Any) -> Any:
    """Only a GPU has a kernel with a side input. The reserves are left out, since TensorFlow does not define them."""
    y, mean, variance, *_ = raw("FusedBatchNormV3", **arguments)
    y = tf.add_n([y, *side_input])
    return [tf.nn.relu(y) if activation_mode == "Relu" else y, mean, variance]


@family.random("_FusedBatchNormEx", count=4, types="", rounds=True, reference=normalised)
def batch_norm(d: Draw) -> Arguments:
    shape = [2, 1, d.randint(1, 2), 4]
    return {
        "x": d.summable(shape),
        **{name: d.summable(shape[3:]) for name in ("scale", "offset", "mean")},
        "variance": f32(d.integers(shape[3:], 1, 9)),
        "side_input": [d.summable(shape)] * d.randint(0, 1),
        "activation_mode": d.one_of("Identity", "Relu"),
        "epsilon": 0.25,
        "is_training": d.chance(),
    }


@family.random("_UnaryOpsComposition", count=3, rounds=True)
def unary_chain(d: Draw) -> Arguments:
    names = ["Abs", "Cos", "Elu", "Floor", "Neg", "Relu", "Relu6", "Sigmoid", "Square", "Tanh"]
    return {"x": d.summable(d.shape()), "op_names": d.sample(names, d.randint(1, 3))}


def image_by_image(op: str, input: Any, **arguments: Any) -> Any:
    """For a small batch, TensorFlow's kernel gives the result of the first image for all of them."""
    return tf.map_fn(lambda image: raw(op, input=image[None], **arguments)[0], input)


@family.random("FusedPadConv2D FusedResizeAndPadConv2D", count=4, rounds=True, reference=image_by_image)
def padded(d: Draw) -> Arguments:
    arguments = {
        **convolution(d, d.randint(1, 2)),
        "paddings": i32([[0, 0], *d.integers([2, 2], 0, 1), [0, 0]]),
        "mode": d.one_of("REFLECT", "SYMMETRIC"),
    }
    if "Resize" not in d.op:
        return arguments
    # These sizes put the new pixels halfway between the old ones, so that the sums stay exact.
    aligns = d.chance()
    size = [2 * old - aligns for old in arguments["input"].shape[1:3]]
    return {**arguments, "size": i32(size), "resize_align_corners": aligns}


@family.random("AccumulateNV2", count=4, types="")
def accumulation(d: Draw) -> Arguments:
    shape, dtype = d.shape(), d.one_of("float32", "float64", "int32", "complex64")
    return {"inputs": [d.summable(shape, dtype) for _ in range(d.randint(1, 3))], "shape": tf.TensorShape(shape)}


@family.random("SparseMatMul", count=4, types="")
def sparse_product(d: Draw) -> Arguments:
    rows, depth, columns = (d.dim(1) for _ in range(3))
    flip_a, flip_b = d.chance(), d.chance()
    return {
        "a": d.summable([depth, rows] if flip_a else [rows, depth], d.type_of("Ta")),
        "b": d.summable([columns, depth] if flip_b else [depth, columns], d.type_of("Tb")),
        "transpose_a": flip_a,
        "transpose_b": flip_b,
        "a_is_sparse": d.chance(),
    }


@family.random("ExtractVolumePatches", count=5)
def volume_patches(d: Draw) -> Arguments:
    return {
        "input": d.tensor([d.randint(1, 2), *(d.randint(2, 3) for _ in range(3)), d.randint(1, 2)], special=0),
        "ksizes": [1, *(d.randint(1, 2) for _ in range(3)), 1],
        "strides": [1, *(d.randint(1, 3) for _ in range(3)), 1],
        "padding": d.one_of("SAME", "VALID"),
    }


@family.random("GuaranteeConst", count=2)
def unchanged(d: Draw) -> Arguments:
    return {"input": d.tensor(d.shape())}


for value in (f32(0), f32(np.nan), i32(-3), i32([0]), f32([]), array(b"", "string"), array(b"a", "string")):
    family.example("ToBool", {"input": value})
family.example("ToBool", {"input": array(False, "bool")})
SPARSE_WINDOWS = {"ksizes": [1, 1, 2, 1, 1], "strides": [1, 3, 5, 2, 1], "padding": "SAME"}
family.example("ExtractVolumePatches", {"input": f32(np.arange(60).reshape(1, 6, 5, 2, 1)), **SPARSE_WINDOWS})

PRODUCT = {"a": f32([[1, -2]]), "b": f32([[0.5, 1], [1, -0.25]]), "epsilon": 0.25, "leakyrelu_alpha": 0.125}
for name in ("GeluExact", "GeluApproximate", "Tanh", "Sigmoid"):
    chain = {"args": [f32([1, 0.25])], "fused_ops": ["BiasAdd", name]}
    family.example("_FusedMatMul", PRODUCT | chain, rounds=True, reference=unfused)
residual = {"args": [f32([1, 0.25]), f32([[-1, 2]])], "fused_ops": ["BiasAdd", "Add", "Relu"]}
family.example("_FusedMatMul", PRODUCT | residual, reference=unfused)
family.example("_FusedMatMul", PRODUCT | {"args": [], "fused_ops": ["BiasAdd"]})
family.example("_UnaryOpsComposition", {"x": f32([1]), "op_names": ["Shape"]})
