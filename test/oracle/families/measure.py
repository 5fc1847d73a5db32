"""Bins, losses and norms."""

import numpy as np

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family

family = Family()


@family.random("Bincount")
def count(d: Draw) -> Arguments:
    shape = d.shape()
    return {
        "arr": i32(d.integers(shape, 0, 5)),
        "size": i32(d.randint(0, 7)),
        "weights": d.summable(d.one_of(shape, [0])),
    }


@family.random("DenseBincount", count=12)
def count_rows(d: Draw) -> Arguments:
    shape, index, binary = d.shape(1, 2), d.type_of("Tidx"), d.chance(0.3)
    return {
        "input": array(d.integers(shape, 0, 5), index),
        "size": array(d.randint(0, 7), index),
        "weights": d.summable([0] if binary or d.chance() else shape),
        "binary_output": binary,
    }


@family.random("Bucketize")
def buckets(d: Draw) -> Arguments:
    return {"input": d.tensor(d.shape()), "boundaries": sorted(d.randint(-8, 8) / 2 for _ in range(d.randint(0, 6)))}


@family.random("LowerBound UpperBound", count=0)
def search(d: Draw) -> Arguments:
    rows = min(d.dim(), 3)
    return {
        "sorted_inputs": np.sort(d.summable([rows, 2 * d.dim()])),
        "values": d.summable([rows, d.dim()]),
        "out_type": d.type_of("out_type"),
    }


@family.random("LinSpace", count=6, rounds=True)
def spaced(d: Draw) -> Arguments:
    return {"start": d.tensor([]), "stop": d.tensor([]), "num": d.indices(d.randint(1, 9), "Tidx")}


@family.random("SoftmaxCrossEntropyWithLogits", rounds=True)
def entropy(d: Draw) -> Arguments:
    shape = d.shape(2, 2)
    shapes = d.sample([shape, d.broadcastable(shape)], 2)
    return {"features": d.summable(shapes[0]), "labels": array(d.integers(shapes[1], 0, 2) / 2, d.dtype)}


@family.random("SparseSoftmaxCrossEntropyWithLogits", rounds=True)
def sparse_entropy(d: Draw) -> Arguments:
    rows, classes = d.shape(2, 2, least_dim=1)
    labels = d.indices(d.integers([rows], 0, classes - 1), "Tlabels")
    return {"features": d.summable([rows, classes]), "labels": labels}


@family.random("InTopK InTopKV2", count=6)
def hits(d: Draw) -> Arguments:
    rows, classes = d.shape(2, 2)
    k = d.randint(0, 3)
    return {
        "predictions": d.summable([rows, classes], "float32"),
        "targets": array(d.integers([rows], -1, classes), d.dtype),
        "k": k if d.op == "InTopK" else array(k, d.dtype),
    }


@family.random("L2Loss", count=0, rounds=True)
def half_squares(d: Draw) -> Arguments:
    return {"t": d.summable(d.shape())}


@family.random("EuclideanNorm", count=0, rounds=True)
def norm(d: Draw) -> Arguments:
    shape = d.shape() if d.dtype not in ("int8", "uint8") else [2, 3]  # TensorFlow's sum of squares would wrap around
    return {"input": d.summable(shape), "axis": d.indices(d.axes(len(shape)), "Tidx"), "keep_dims": d.chance()}


@family.random("CumulativeLogsumexp", rounds=True)
def running(d: Draw) -> Arguments:
    shape = [min(dim, 4) for dim in d.shape(1)]
    axis = d.indices(d.axis(len(shape)), "Tidx")
    return {"x": d.summable(shape), "axis": axis, "exclusive": d.chance(), "reverse": d.chance()}


FAR_APART = f32([[1000, -1000, 0], [-np.inf, 1, 2]])
family.example("Bincount", {"arr": i32([1, -1]), "size": i32(3), "weights": f32([])})
family.example("Bucketize", {"input": f32([1]), "boundaries": [2.0, 1.0]})
family.example("SparseSoftmaxCrossEntropyWithLogits", {"features": FAR_APART, "labels": i32([1, 2])}, rounds=True)
family.example("SparseSoftmaxCrossEntropyWithLogits", {"features": FAR_APART, "labels": i32([1, 3])})
family.example("InTopKV2", {"predictions": FAR_APART, "targets": i32([0, 2]), "k": i32(1)})
family.example("CumulativeLogsumexp", {"x": FAR_APART, "axis": i32(1)}, rounds=True)
family.example("CumulativeLogsumexp", {"x": f32([-np.inf, -np.inf, 1, np.inf, 1]), "axis": i32(0)}, rounds=True)
