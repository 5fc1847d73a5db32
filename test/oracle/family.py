"""A table of the ways to make cases for some related ops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.framework import op_def_library, op_def_registry

from .draw import Array, Draw, kernel_dtypes

# The keyword arguments of a function in `tf.raw_ops`, with NumPy arrays, or lists of them, as the inputs.
Arguments = dict[str, Any]
Maker = Callable[[Draw], Arguments]
Reference = Callable[..., Any]


class NoVerdictError(Exception):
    """TensorFlow gives neither a result that can be trusted nor a reason to call the case wrong. It is left out."""


def _internal(op: str, arguments: Arguments) -> Any:
    """An op that only TensorFlow's optimiser makes has no function in Python to give its attributes their defaults."""
    definition = op_def_registry.get(op)
    counts = {declared.number_attr for declared in definition.input_arg}
    defaults = {
        each.name: None for each in definition.attr if each.HasField("default_value") and each.name not in counts
    }
    return op_def_library.apply_op(op, name=op[1:], **defaults | arguments)


def raw(op: str, **arguments: Any) -> Any:
    if op.startswith("Xla") and not hasattr(tf.raw_ops, op):
        return getattr(gen_xla_ops, op)(**arguments)
    if op.startswith("_"):
        return _internal(op, arguments)
    return getattr(tf.raw_ops, op)(**arguments)


def is_variable(declared_input: Any) -> bool:
    return bool(declared_input.is_ref or declared_input.type == tf.resource.as_datatype_enum)


def in_float32(op: str, **arguments: Any) -> Any:
    """TensorFlow rounds to half precision after every step, which Runnel does only at the end."""
    name, x = next(iter(arguments.items()))
    if x.dtype.size > 2:
        return raw(op, **arguments)
    return tf.cast(raw(op, **{**arguments, name: tf.cast(x, tf.float32)}), x.dtype)


def in_double(op: str, **arguments: Any) -> Any:
    """For ops that Runnel computes in double precision whatever their type, and so rounds once."""

    def widen(x: Any) -> Any:
        if not tf.is_tensor(x) or not (x.dtype.is_floating or x.dtype.is_complex):
            return x
        return tf.cast(x, tf.complex128 if x.dtype.is_complex else tf.float64)

    dtype = next(iter(arguments.values())).dtype
    results = tf.nest.flatten(raw(op, **{name: widen(value) for name, value in arguments.items()}))
    return [x if x.dtype.is_integer else tf.cast(x, dtype) for x in results]


@dataclass(frozen=True)
class Case:
    op: str
    arguments: Arguments
    # Whether the op computes with rounding. Otherwise results must be equal, down to the sign of zero.
    rounds: bool = False
    # Builds the graph that gives the expected outputs, where TensorFlow's own kernel is missing or wrong.
    reference: Reference = raw
    # How many runs of one session to record, for an op with state.
    runs: int = 1
    # Whether the first inputs are variables. The arguments are their values, and the outputs what they become.
    updates: bool = False
    # The version of the graph, for an op that TensorFlow has since removed.
    producer: int | None = None
    name: str = ""


@dataclass(frozen=True)
class Recipe:
    template: Case
    make: Maker
    count: int
    types: str


@dataclass
class Family:
    recipes: list[Recipe] = field(default_factory=list)
    examples: list[Case] = field(default_factory=list)

    def random(self, ops: str, *, count: int = 8, types: str = "T", **options: Any) -> Callable[[Maker], Maker]:
        """Declares a function that draws valid arguments for each of the `ops`.

        An op gets `count` cases, which take the dtypes of the attribute `types` in turn, and a few spoilt ones.
        A count of 0 means one case for each dtype. The `options` are fields of `Case`.
        """

        def declare(make: Maker) -> Maker:
            self.recipes += [Recipe(Case(op, {}, **options), make, count, types) for op in ops.split()]
            return make

        return declare

    def example(self, op: str, arguments: Arguments, **options: Any) -> None:
        """Adds a case that chance would seldom find. The `options` are fields of `Case`."""
        self.examples.append(Case(op, arguments, **options))

    def ops(self) -> list[str]:
        return list(dict.fromkeys(case.op for case in [recipe.template for recipe in self.recipes] + self.examples))

    def cases(self, op: str, seed: int, rounds: int) -> Iterator[Case]:
        for number, example in enumerate(case for case in self.examples if case.op == op):
            yield replace(example, name=f"{op}/example_{number}")
        for recipe in self.recipes:
            if recipe.template.op == op:
                yield from _draw_cases(recipe, seed, rounds)


def _draw_cases(recipe: Recipe, seed: int, rounds: int) -> Iterator[Case]:
    op = recipe.template.op
    dtypes = kernel_dtypes(op, recipe.types) if recipe.types else ["float32"]
    valid = (recipe.count or len(dtypes)) * rounds
    for number in range(valid + (valid // 2 if seed else 1)):
        name = f"{op}/{recipe.make.__name__}_{number}"
        draw = Draw(f"{seed} {name}", op, dtypes[number % len(dtypes)], large=seed != 0 and number % 3 != 1)
        arguments = recipe.make(draw)
        yield replace(recipe.template, name=name, arguments=arguments if number < valid else _spoil(draw, arguments))


def _spoil(draw: Draw, arguments: Arguments) -> Arguments:
    """Changes one argument blindly. TensorFlow decides whether that makes the case an error."""
    names = [name for name, value in arguments.items() if isinstance(value, np.ndarray | list) or type(value) is int]
    if not names:
        return arguments
    name = draw.choice(names)
    return {**arguments, name: _spoil_value(draw, arguments[name])}


def _spoil_value(draw: Draw, value: Any) -> Any:
    if isinstance(value, list):
        position = draw.randrange(max(len(value), 1))
        return [_spoil_value(draw, item) if i == position else item for i, item in enumerate(value)]
    if isinstance(value, np.ndarray):
        return _spoil_array(draw, value)
    return draw.one_of(-1, 0, value + 1, value - 1, 7, -7) if isinstance(value, int) else value


def _spoil_array(draw: Draw, values: Array) -> Array:
    if values.dtype.kind == "i" and values.size > 0 and draw.chance(0.6):
        limits = np.iinfo(values.dtype)
        changed = values.copy()
        changed.flat[draw.randrange(values.size)] = draw.one_of(-1, 0, 1, 4, 7, -2, -7, limits.min, limits.max)
        return changed
    shape = list(values.shape)
    position = draw.randint(0, len(shape))
    shape[position : position + draw.randint(0, 1)] = draw.one_of([], [0], [1], [2], [5])
    return np.resize(values, shape) if values.size > 0 else draw.tensor(shape, tf.as_dtype(values.dtype).name, 0)
