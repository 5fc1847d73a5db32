"""One case of the op sweep, the operands that the cases share, and a case's graph."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from compare_cases import Array
from tensorflow.python.framework import op_def_library, op_def_registry

MOST_IN_A_CONSTANT = 16  # elements; a larger array is fed, so that nothing can be folded


@dataclass(frozen=True)
class Weight:
    """An operand that is a constant however large it is."""

    value: Array


@dataclass(frozen=True)
class Fed:
    """An operand that is fed however small it is."""

    value: Array


@dataclass(frozen=True)
class Table:
    """An operand that is a lookup table with these entries."""

    keys: Array
    values: Array
    mutable: bool = False


@dataclass(frozen=True)
class Case:
    """A float64 operand stands for one of the case's dtype. A tuple is a list of tensors, and a list a constant."""

    op: str
    dtype: str
    label: str
    operands: tuple[Any, ...]
    attributes: dict[str, Any]

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.op, self.dtype, self.label]))


def cases(ops: str, dtypes: str, label: str, /, *operands: Any, **attributes: Any) -> Iterator[Case]:
    """One for each of the ops and each of the dtypes, which are both lists of words."""
    for op in ops.split():
        for dtype in dtypes.split() or [""]:
            yield Case(op, dtype, label, operands, attributes)


@functools.cache
def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


@functools.cache
def fractions(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(0.05, 0.95, shape)


def below(limit: int, *shape: int, dtype: str = "int32") -> Array:
    return np.random.default_rng(limit).integers(0, limit, shape).astype(dtype)


def shuffled(count: int) -> Array:
    return np.random.default_rng(count).permutation(count).astype("int32")


def scalar(value: float) -> Array:
    return np.array(value, "float64")


def single(value: Array) -> Array:
    """In float32, whatever the case's dtype."""
    return value.astype("float32")


def in_dtype(value: Array, dtype: str) -> Array:
    if value.dtype != np.float64:
        return value
    if dtype == "bool":
        return value > 0
    if dtype.startswith("complex"):
        return (value + 1j * np.flip(value)).astype(dtype)
    if "int" in dtype:
        return np.array(value * 100).astype("int64").astype(dtype)
    return value.astype(tf.as_dtype(dtype).as_numpy_dtype)


def defaults(definition: Any) -> dict[str, None]:
    """TensorFlow wants None for each attribute that keeps its default, unless the operands decide it."""
    decided = {
        name for each in definition.input_arg for name in (each.type_attr, each.type_list_attr, each.number_attr)
    }
    return {each.name: None for each in definition.attr if each.HasField("default_value") and each.name not in decided}


@dataclass
class Built:
    """A case's graph. The node `init` gives its variables and tables their values, and `op` is what is timed."""

    feeds: dict[str, Array] = field(default_factory=dict)
    fetches: list[str] = field(default_factory=list)  # the op's outputs, or else the variable that it changes
    changes_state: bool = False
    graph: Any = None


class Builder:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.built = Built()
        self.initializers: list[Any] = []
        self.variables: list[Any] = []

    def tensor(self, operand: Any) -> Any:
        if isinstance(operand, tuple):
            return [self.tensor(each) for each in operand]
        if isinstance(operand, Weight):
            return tf.constant(in_dtype(operand.value, self.case.dtype))
        if isinstance(operand, Fed):
            return self.placeholder(in_dtype(operand.value, self.case.dtype))
        if isinstance(operand, np.ndarray):
            small = operand.size <= MOST_IN_A_CONSTANT and operand.dtype.kind != "S"
            return self.tensor(Weight(operand) if small else Fed(operand))
        return operand

    def placeholder(self, value: Array) -> Any:
        dtype, name = tf.string if value.dtype.kind == "S" else tf.as_dtype(value.dtype), f"x{len(self.built.feeds)}"
        if dtype == tf.bfloat16 or dtype.is_quantized:  # a .npy file cannot hold these, so their bits are fed
            bits = self.built.feeds[name] = value.view(f"u{value.itemsize}")
            return tf.bitcast(tf.compat.v1.placeholder(bits.dtype, bits.shape, name), dtype)
        self.built.feeds[name] = value
        return tf.compat.v1.placeholder(dtype, value.shape, name)

    def variable(self, operand: Array, by_reference: bool) -> Any:
        value = self.tensor(Weight(operand))
        variable = tf.compat.v1.Variable(value, use_resource=not by_reference)
        self.initializers.append(variable.initializer)
        self.variables.append(variable)
        return variable.op.outputs[0]

    def table(self, table: Table) -> Any:
        keys, values = tf.constant(table.keys), tf.constant(table.values)
        make = tf.raw_ops.MutableHashTableV2 if table.mutable else tf.raw_ops.HashTableV2
        handle = make(key_dtype=keys.dtype, value_dtype=values.dtype, shared_name="table")
        self.initializers.append(tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=keys, values=values))
        return handle

    def argument(self, definition: Any, operand: Any) -> Any:
        if isinstance(operand, Table):
            return self.table(operand)
        if definition.is_ref or definition.type == tf.resource.as_datatype_enum:
            return self.variable(operand, definition.is_ref)
        return self.tensor(operand)

    def build(self) -> Built:
        definition = op_def_registry.get(self.case.op)
        with tf.Graph().as_default() as graph:
            pairs = zip(definition.input_arg, self.case.operands, strict=True)
            arguments = {each.name: self.argument(each, operand) for each, operand in pairs}
            op_def_library.apply_op(self.case.op, name="op", **arguments, **defaults(definition) | self.case.attributes)
            op = graph.get_operation_by_name("op")
            tf.group(self.initializers, name="init")
            self.built.changes_state = not op.outputs or definition.output_arg[0].is_ref
            with tf.control_dependencies([op]):
                outputs = [self.variables[0].read_value()] if self.built.changes_state else op.outputs
        unspecified = [each.name.startswith("reserve_space") for each in definition.output_arg]
        count = unspecified.index(True) if any(unspecified) else len(outputs)
        self.built.fetches = [output.name for output in outputs[:count]]
        self.built.graph = graph.as_graph_def()
        return self.built
