"""The op sweep's cases of arithmetic: elementwise ops, reductions, layers, their gradients, and updates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sweep_case import Case, Weight, below, cases, fractions, normal, scalar, shuffled, single
from tensorflow.python.framework import op_def_registry

FLOATS = "float32 float64"
NUMBERS = "float32 float64 int32 int64"
X, Y = normal(512, 512), normal(512, 512, seed=1)
P, Q = fractions(512, 512), fractions(512, 512, seed=1)
MAPS = normal(4, 32, 32, 64)


def unary() -> Iterator[Case]:
    yield from cases("Abs Neg Sign Square Relu Relu6 ZerosLike OnesLike", NUMBERS, "", X)
    yield from cases("Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor IsFinite IsInf IsNan", FLOATS, "", X)
    yield from cases("LeakyRelu Rint Round Selu Sigmoid Sin Sinh Softplus Softsign Tan Tanh", FLOATS, "", X)
    yield from cases("Acos Asin Atanh Digamma Inv Lgamma Log Log1p Reciprocal Rsqrt Sqrt", FLOATS, "", P)
    yield from cases("Acosh", FLOATS, "", P + 1)
    yield from cases("Exp Relu Sigmoid Tanh", "float16 bfloat16", "", X)
    yield from cases("Angle ComplexAbs Conj Exp Imag Real", "complex64", "", X)
    yield from cases("Invert PopulationCount", "int32 int64", "", X)
    yield from cases("LogicalNot", "bool", "", X)
    yield from cases("CheckNumerics", FLOATS, "", X, message="")
    for target in ("float64", "float16", "bfloat16", "int32", "int64", "uint8", "bool"):
        yield from cases("Cast", "float32", f"to {target}", P * 100, DstT=target)
    yield from cases("Cast", "float64 float16 bfloat16 int32 int64 uint8 bool", "to float32", X, DstT="float32")
    yield from cases("Cast", "int32", "to int64", X, DstT="int64")
    yield from cases("Cast", "int64", "to int32", X, DstT="int32")


def binary() -> Iterator[Case]:
    yield from cases("AddV2 Sub Mul Maximum Minimum SquaredDifference", NUMBERS, "", X, Y)
    yield from cases("Equal NotEqual Less LessEqual Greater GreaterEqual", NUMBERS, "", X, Y)
    yield from cases("Div FloorDiv FloorMod Mod TruncateDiv TruncateMod", "float32 int32 int64", "", X, Q)
    yield from cases("Add ApproximateEqual Atan2 DivNoNan MulNoNan RealDiv Xdivy Xlog1py Xlogy", FLOATS, "", X, Q)
    yield from cases("Pow", FLOATS, "", P, Y)
    for power in (2, 3, 0.5, 1.7):
        yield from cases("Pow", FLOATS, f"to the {power}", P, scalar(power))
    yield from cases("AddV2 Mul", "float16 bfloat16 complex64", "", X, Y)
    for label, other in {"a scalar": scalar(0.5), "a row": normal(512), "a column": normal(512, 1)}.items():
        yield from cases("Mul Greater", "float32 float64 int32", f"with {label}", X, other)
    yield from cases("Sub", FLOATS, "with a pixel", normal(256, 256, 3), normal(3))
    yield from cases("Sub", FLOATS, "of all pairs", normal(256, 1, 3), normal(1, 256, 3))
    yield from cases("BitwiseAnd BitwiseOr BitwiseXor", "int32 int64", "", X, Y)
    yield from cases("LeftShift RightShift", "int32 int64", "", P, Q / 8)
    yield from cases("LogicalAnd LogicalOr", "bool", "", X, Y)
    yield from cases("Complex", "float32", "", X, Y)
    yield from cases("AddN", FLOATS, "", (X, Y, P, Q))
    yield from cases("Select SelectV2", NUMBERS, "", P > 0.5, X, Y)
    yield from cases("SelectV2", "float32", "with a scalar", P > 0.5, X, scalar(0))
    yield from cases("ClipByValue", NUMBERS, "", X, scalar(-1), scalar(1))
    yield from cases("BiasAdd BiasAddV1", FLOATS, "", MAPS, normal(64))
    yield from cases("EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SoftplusGrad SoftsignGrad", FLOATS, "", X, Y)
    yield from cases("InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad", FLOATS, "", P, Y)


def quantisation() -> Iterator[Case]:
    yield from cases("FakeQuantWithMinMaxArgs", "float32", "", X)
    yield from cases("FakeQuantWithMinMaxVars", "float32", "", X, -3.0, 3.0)
    yield from cases("FakeQuantWithMinMaxVarsPerChannel", "float32", "", X, -fractions(512), fractions(512, seed=1))
    yield from cases("FakeQuantWithMinMaxArgsGradient", "float32", "", Y, X)
    yield from cases("FakeQuantWithMinMaxVarsGradient", "float32", "", P, X, -3.0, 3.0)
    yield from cases("FakeQuantWithMinMaxVarsPerChannelGradient", "float32", "", P, X, -fractions(512), fractions(512))
    yield from cases("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", "float32", "", X, -3.0, 3.0)
    yield from cases("QuantizeAndDequantizeV3", "float32", "", X, -3.0, 3.0, 8)
    quantised = below(256, 512, 512, dtype="uint8").view([("quint8", "uint8")])
    for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        yield from cases("Dequantize", "", mode, quantised, -3.0, 3.0, mode=mode)


def reductions() -> Iterator[Case]:
    layouts = {
        "of all": (X, [0, 1]),
        "of rows": (X, [1]),
        "of columns": (X, [0]),
        "of short rows": (normal(65536, 4), [1]),
        "of few columns": (normal(65536, 4), [0]),
        "of a middle axis": (MAPS, [1, 2]),
    }
    for label, (x, axes) in layouts.items():
        yield from cases("Sum Max", NUMBERS, label, x, axes)
        yield from cases("Mean Min EuclideanNorm", "float32", label, x, axes)
        yield from cases("Prod", "float32", label, 1 + x / 1000, axes)
        yield from cases("All", "bool", label, x + 4, axes)
        yield from cases("Any", "bool", label, x - 4, axes)
        if len(axes) == 1:
            yield from cases("ArgMax", "float32 float64 int32", label, x, axes[0])
            yield from cases("ArgMin", "float32", label, x, axes[0])
            yield from cases("Cumsum", "float32 float64 int32", label, x, axes[0])
            yield from cases("Cumprod CumulativeLogsumexp", "float32", label, 1 + x / 1000, axes[0])
    yield from cases("Mean Sum", "float16 bfloat16", "of rows", P[:, :64], [1])
    yield from cases("L2Loss BiasAddGrad", FLOATS, "", MAPS)
    for rows, classes in ((256, 1000), (16384, 10)):
        logits, label = normal(rows, classes), f"of {classes} classes"
        yield from cases("Softmax LogSoftmax", FLOATS, label, logits)
        yield from cases("SoftmaxCrossEntropyWithLogits", FLOATS, label, logits, fractions(rows, classes))
        yield from cases("SparseSoftmaxCrossEntropyWithLogits", FLOATS, label, logits, below(classes, rows))
    yield from cases("Softmax", "float16 bfloat16", "", normal(256, 1000))


def products() -> Iterator[Case]:
    a, b = normal(128, 256), normal(256, 256)
    yield from cases("MatMul", "float32 float64 float16 bfloat16 int32 complex64", "", a, b)
    yield from cases("MatMul", FLOATS, "of transposes", b, a, transpose_a=True, transpose_b=True)
    yield from cases("MatMul", FLOATS, "of a row and weights", normal(1, 1024), Weight(normal(1024, 1024)))
    yield from cases("MatMul", FLOATS, "with a column", normal(1024, 1024), normal(1024, 1))
    heads = normal(12, 128, 32)
    yield from cases("BatchMatMul BatchMatMulV2", FLOATS, "", heads, heads, adj_y=True)
    yield from cases("BatchMatMulV2", FLOATS, "of small matrices", normal(4096, 3, 3), normal(4096, 3, 3, seed=1))
    yield from cases("BatchMatMulV3", "float32", "", heads, heads, adj_y=True, Tout="float32")
    for equation in ("aqhd,akhd->ahqk", "abcd,abcd->ab"):
        yield from cases("Einsum", FLOATS, equation, (normal(2, 128, 8, 32),) * 2, equation=equation)


def convolutions() -> Iterator[Case]:
    same: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    maps, filters, depthwise = normal(2, 24, 24, 32), normal(3, 3, 32, 32), normal(3, 3, 64, 1)
    yield from cases("Conv2D", "float32 float64 float16 bfloat16", "", maps, Weight(filters), **same)
    yield from cases("Conv", "float32", "", maps, Weight(filters), **same)
    yield from cases("Conv2D", "float32", "in groups", MAPS, Weight(normal(3, 3, 8, 64)), **same)
    yield from cases("Conv2D", "float32", "of one channel", normal(1, 256, 256, 1), Weight(normal(5, 5, 1, 1)), **same)
    yield from cases("Conv2DBackpropInput", FLOATS, "", list(maps.shape), filters, maps, **same)
    yield from cases("Conv2DBackpropFilter", FLOATS, "", maps, list(filters.shape), maps, **same)
    halving = same | {"strides": [1, 2, 2, 1]}
    yield from cases("Conv2DBackpropInput", "float32", "of stride 2", [2, 48, 48, 32], filters, maps, **halving)
    yield from cases("DepthwiseConv2dNative", FLOATS, "", MAPS, Weight(depthwise), **same)
    yield from cases("DepthwiseConv2dNative", "float32", "that doubles", MAPS, Weight(normal(3, 3, 64, 2)), **same)
    yield from cases("DepthwiseConv2dNativeBackpropInput", FLOATS, "", list(MAPS.shape), depthwise, MAPS, **same)
    yield from cases("DepthwiseConv2dNativeBackpropFilter", FLOATS, "", MAPS, list(depthwise.shape), MAPS, **same)
    volume, filters = normal(1, 12, 12, 12, 16), normal(3, 3, 3, 16, 16)
    same["strides"] = [1] * 5
    yield from cases("Conv3D", FLOATS, "", volume, Weight(filters), **same)
    yield from cases("Conv3DBackpropInputV2", "float32", "", list(volume.shape), filters, volume, **same)
    yield from cases("Conv3DBackpropFilterV2", "float32", "", volume, list(filters.shape), volume, **same)


def pools() -> Iterator[Case]:
    two = [1, 2, 2, 1]
    halving: dict[str, Any] = {"ksize": two, "strides": two, "padding": "VALID"}
    pooled = MAPS.reshape(4, 16, 2, 16, 2, 64).max((2, 4))
    yield from cases("MaxPool AvgPool", FLOATS, "", MAPS, **halving)
    yield from cases("MaxPool AvgPool", "float32", "3 x 3", MAPS, ksize=[1, 3, 3, 1], strides=[1] * 4, padding="SAME")
    yield from cases("MaxPoolV2", "float32", "", MAPS, two, two, padding="VALID")
    yield from cases("MaxPoolGrad", "float32", "", MAPS, pooled, pooled, **halving)
    yield from cases("MaxPoolGradV2", "float32", "", MAPS, pooled, pooled, two, two, padding="VALID")
    yield from cases("AvgPoolGrad", "float32", "", list(MAPS.shape), pooled, **halving)
    cube = [1, 2, 2, 2, 1]
    halving |= {"ksize": cube, "strides": cube}
    volume = normal(1, 24, 24, 24, 32)
    pooled = volume.reshape(1, 12, 2, 12, 2, 12, 2, 32).max((2, 4, 6))
    yield from cases("MaxPool3D AvgPool3D", "float32", "", volume, **halving)
    yield from cases("MaxPool3DGrad", "float32", "", volume, pooled, pooled, **halving)
    yield from cases("AvgPool3DGrad", "float32", "", list(volume.shape), pooled, **halving)


def normalisations() -> Iterator[Case]:
    channel, gradient = single(fractions(64)), normal(*MAPS.shape, seed=1)
    mean, variance = single(MAPS.mean((0, 1, 2))), single(MAPS.var((0, 1, 2)))
    norms = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"
    yield from cases(norms, "float32", "in training", MAPS, channel, channel, [], [])
    yield from cases(norms, "float32", "", MAPS, channel, channel, mean, variance, is_training=False)
    yield from cases("FusedBatchNormGrad FusedBatchNormGradV2", "float32", "", gradient, MAPS, channel, mean, variance)
    yield from cases("FusedBatchNormGradV3", "float32", "", gradient, MAPS, channel, mean, variance, channel)
    yield from cases("LRN", "float32", "", MAPS, depth_radius=2, beta=0.75)


def spectra() -> Iterator[Case]:
    for suffix, shape in {"": (128, 512), "2D": (4, 128, 128), "3D": (1, 32, 32, 32)}.items():
        yield from cases(f"FFT{suffix} IFFT{suffix}", "complex64", "", normal(*shape))
        yield from cases(f"RFFT{suffix}", "float32", "", normal(*shape), list(shape[1:]))
        half = np.fft.rfftn(normal(*shape), axes=range(1, len(shape))).astype("complex64")
        yield from cases(f"IRFFT{suffix}", "", "", half, list(shape[1:]))
    yield from cases("FFT", "complex128", "", normal(128, 512))
    for length in (400, 509):
        yield from cases("RFFT", "float32", f"of {length}", normal(128, length), [length])
    yield from cases("AudioSpectrogram", "float32", "", normal(16000, 1), window_size=480, stride=160)
    yield from cases("Mfcc", "float32", "", fractions(1, 98, 257), 16000)


def random() -> Iterator[Case]:
    shape, seed = [256, 512], [1, 2]
    seeded = {"seed": 1, "seed2": 2}
    key = (np.array([1], "uint64"), np.array([2, 3], "uint64"), 1)
    for dtype in FLOATS.split():
        yield from cases("RandomUniform RandomStandardNormal TruncatedNormal", dtype, "", shape, dtype=dtype, **seeded)
        for op in ("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"):
            yield from cases(op, dtype, "", shape, seed, dtype=dtype)
            yield from cases(f"{op}V2", dtype, "", shape, *key, dtype=dtype)
    yield from cases("RandomUniformInt", "int32 int64", "", shape, scalar(0), scalar(10), **seeded)
    yield from cases("StatelessRandomUniformInt", "int32", "", shape, seed, 0, 1000)
    yield from cases("StatelessRandomUniformIntV2", "int32", "", shape, *key, 0, 1000)
    yield from cases("StatelessRandomUniformFullIntV2", "uint32", "", shape, *key, dtype="uint32")
    bell = map(scalar, (0, 1, -2, 2))
    yield from cases("ParameterizedTruncatedNormal", "float32", "", shape, *bell, **seeded)
    yield from cases("RandomShuffle", "int32", "", normal(65536), **seeded)
    yield from cases("RandomShuffle", "float32", "of rows", normal(4096, 64), **seeded)
    yield from cases("Multinomial", "float32", "", normal(4, 32000), 1, **seeded)
    yield from cases("StatelessMultinomial", "float32", "", normal(4, 32000), 1, seed)


def science() -> Iterator[Case]:
    bessel = " ".join(f"Bessel{kind}" for kind in ("I0", "I0e", "I1", "I1e", "J0", "J1", "K0", "K0e", "K1", "K1e"))
    yield from cases(f"{bessel} BesselY0 BesselY1 Erfinv Ndtri", FLOATS, "", P[:64])
    yield from cases("Igamma Igammac IgammaGradA RandomGammaGrad NextAfter", FLOATS, "", P[:16] * 4, Q[:16] * 4)
    yield from cases("Polygamma Zeta", FLOATS, "", scalar(2), P[:16] * 4)
    yield from cases("Betainc", FLOATS, "", P[:16] * 4, Q[:16] * 4, P[16:32])
    shape, seed, seeded = [64, 512], [1, 2], {"seed": 1, "seed2": 2}
    key = (np.array([1], "uint64"), np.array([2, 3], "uint64"), 1)
    yield from cases("RandomGamma RandomPoissonV2", "float32", "", [64], P[0] * 20, **seeded)
    yield from cases("StatelessRandomGammaV2", "float32", "", shape, seed, P[0] * 20)
    yield from cases("StatelessRandomGammaV3", "float32", "", shape, *key, P[0] * 20)
    yield from cases("StatelessRandomPoisson", "float32", "", shape, seed, P[0] * 20, dtype="int32")
    yield from cases("StatelessRandomBinomial", "float32", "", shape, seed, scalar(50), P[0])


def linear_algebra() -> Iterator[Case]:
    for label, count, side in (("of many small matrices", 1024, 4), ("", 1, 192)):
        noise = normal(count, side, side) / (4 * side**0.5)
        a, b = np.eye(side) + noise + noise.transpose(0, 2, 1) / 2, normal(count, side, 4)
        positive = a @ a.transpose(0, 2, 1)
        yield from cases("MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu Qr", FLOATS, label, a)
        yield from cases("Cholesky MatrixSquareRoot", FLOATS, label, positive)
        yield from cases("MatrixSolve MatrixTriangularSolve", FLOATS, label, a, b)
        yield from cases("MatrixSolveLs", "float64", label, a, b, scalar(0))
    bands, b = normal(16, 3, 1024) / 4 + [[0], [2], [0]], normal(16, 1024, 4)
    yield from cases("TridiagonalSolve", FLOATS, "", bands, b)
    yield from cases("BandedTriangularSolve", FLOATS, "", bands[:, 1:], b)
    yield from cases("TridiagonalMatMul", FLOATS, "", *(bands[:, i : i + 1] for i in range(3)), b)
    yield from cases("Cross", FLOATS, "", normal(65536, 3), normal(65536, 3, seed=1))


def optimiser_operands(op: str) -> Iterator[Any]:
    """By the names of its inputs: a slot is like the variable, and whatever is left is a rate."""
    rates = {"lr_power": -0.5, "global_step": 10, "lr": 0.01, "epsilon": 1e-3, "l1": 1e-3, "l2": 1e-3}
    for argument in op_def_registry.get(op).input_arg:
        if argument.name in ("grad", "delta"):
            yield normal(1024, 64, seed=1) if "Sparse" in op else normal(4096, 64, seed=1)
        elif argument.name == "indices":
            yield shuffled(4096)[:1024]
        elif argument.name == "mg":  # a mean, whose square must stay under the mean of the squares
            yield fractions(4096, 64) / 10
        elif argument.is_ref or not argument.type_attr:
            yield rates.get(argument.name, fractions(4096, 64))
        else:
            yield scalar(rates.get(argument.name, 0.9))


def updates() -> Iterator[Case]:
    both = "Adadelta Adagrad AdagradDA AdagradV2 CenteredRMSProp Ftrl FtrlV2 Momentum ProximalAdagrad RMSProp"
    both += " ProximalGradientDescent"
    dense = f"{both} AdaMax Adam AddSign GradientDescent PowerSign"
    ops = [f"Apply{rule}" for rule in dense.split()] + [f"SparseApply{rule}" for rule in both.split()]
    newer = ["ApplyAdamWithAmsgrad", "ApplyKerasMomentum", "SparseApplyKerasMomentum"]
    for op in ops + [f"Resource{op}" for op in ops + newer]:
        yield from cases(op, "float32", "", *optimiser_operands(op))
    yield from cases("AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp", "float32", "", X, Y)
    table, rows, changes = normal(4096, 64), shuffled(4096)[:1024], 1 + normal(1024, 64) / 10000
    for prefix in ("Scatter", "ResourceScatter"):
        for rule in ("Add", "Sub", "Max", "Min", "Update"):
            yield from cases(f"{prefix}{rule}", "float32", "", table, rows, changes)
            yield from cases(f"{prefix}Nd{rule}", "float32", "", table, rows[:, None], changes)
        yield from cases(f"{prefix}Mul {prefix}Div", "float32", "", table, rows, changes)
    yield from cases("ResourceGather", "float32", "", table, below(4096, 4096), dtype="float32")
    yield from cases("ResourceGatherNd", "float32", "", table, below(4096, 4096, 1), dtype="float32")
    yield from cases("StridedSliceAssign ResourceStridedSliceAssign", "float32", "", X, [0, 0], [512, 256], [1, 1],
                     normal(512, 256))  # fmt: skip


FAMILIES = [unary, binary, quantisation, reductions, products, convolutions, pools, normalisations, spectra, random,
            science, linear_algebra, updates]  # fmt: skip
