"""The optimisers' Apply ops, for both kinds of variable, and for whole gradients or rows of them."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from ..draw import Draw, array, i64
from ..family import Arguments, Family, is_variable

family = Family()

RULES = """GradientDescent ProximalGradientDescent Momentum KerasMomentum Adagrad AdagradV2 ProximalAdagrad AdagradDA
    Adadelta RMSProp CenteredRMSProp Adam AdamWithAmsgrad AdaMax Ftrl FtrlV2 AddSign PowerSign"""
KINDS = ("Apply", "SparseApply", "ResourceApply", "ResourceSparseApply")
OPS = [kind + rule for rule in RULES.split() for kind in KINDS if hasattr(tf.raw_ops, kind + rule)]
SUMS_OF_SQUARES = ("accum", "accum_update", "gradient_squared_accumulator", "ms", "v", "vhat")
FLAGS = ("use_nesterov", "update_slots", "multiply_linear_by_lr")


@family.random(" ".join(OPS), count=3, types="", rounds=True, updates=True)
def update(d: Draw) -> Arguments:
    definition = op_def_registry.get(d.op)
    dtype = d.one_of("float32", "float64")
    shape = d.shape(1 if "Sparse" in d.op else 0, 3, least_dim=1)
    rows = [d.randrange(shape[0]) for _ in range(d.randint(1, 3))] if "Sparse" in d.op else None

    def value(argument: Any) -> Any:
        if is_variable(argument):
            start = d.summable(shape, dtype)
            return np.abs(start) + 5 if argument.name in SUMS_OF_SQUARES else start
        match argument.name:
            case "grad" | "delta":
                return d.summable(shape if rows is None else [len(rows), *shape[1:]], dtype)
            case "indices":
                return d.indices(rows, "Tindices")
            case "global_step":
                return i64(d.randint(1, 3))
            case "lr_power":
                return array(d.one_of(-0.5, -0.25), dtype)
            case "l1" | "l2" | "l2_shrinkage":
                return array(d.one_of(0, 0.25, 0.5), dtype)
        return array(d.one_of(0.125, 0.25, 0.5, 0.75), dtype)

    inputs = {argument.name: np.asarray(value(argument)) for argument in definition.input_arg}
    return inputs | {each.name: d.chance() for each in definition.attr if each.name in FLAGS}
