"""Exports small JAX programs as the arguments of an XlaCallModule, as jax2tf does."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import passmanager
from jaxlib.mlir.dialects import stablehlo

from .family import Case

jax.config.update("jax_enable_x64", True)


class Chance:
    def __init__(self, seed: str) -> None:
        self.generator = np.random.default_rng(zlib.crc32(seed.encode()))

    def between(self, least: int, most: int) -> int:
        return int(self.generator.integers(least, most + 1))

    def several(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]

    def order(self, count: int) -> list[int]:
        return [int(axis) for axis in self.generator.permutation(count)]

    def one_of(self, *choices: Any) -> Any:
        return choices[self.between(0, len(choices) - 1)]

    def whole(self, *shape: int, dtype: Any = np.float32, least: int = -4, most: int = 4) -> Any:
        """Small whole numbers, whose sums are exact in any order."""
        return np.asarray(self.generator.integers(least, most + 1, shape)).astype(dtype)

    def reals(self, *shape: int, dtype: Any = np.float32) -> Any:
        return np.asarray(self.generator.uniform(-1, 1, shape)).astype(dtype)


@dataclass
class Program:
    function: Callable[..., Any]
    inputs: Sequence[Any]
    # The shape of each input with symbols, such as "b, _", or None.
    symbols: Sequence[str | None] = ()
    # The inputs to run it on, if it is to refuse them.
    wrong_inputs: Sequence[Any] = ()
    platforms: Sequence[str] = ("cpu",)
    # The release of StableHLO whose bytecode and ops to write.
    release: str = "1.15.0"


Maker = Callable[[Chance], Program]
_makers: list[tuple[Maker, int]] = []


def program(count: int = 1) -> Callable[[Maker], Maker]:
    def declare(make: Maker) -> Maker:
        _makers.append((make, count))
        return make

    return declare


def all_cases(seed: int, rounds: int) -> Iterator[Case]:
    for make, count in _makers:
        for number in range(count * rounds if count > 1 else 1):
            name = f"XlaCallModule/{make.__name__}_{number}"
            yield Case("XlaCallModule", _arguments(make(Chance(f"{seed} {name}"))), rounds=True, name=name)


def _arguments(made: Program) -> dict[str, Any]:
    shapes = jax.export.symbolic_args_specs(list(made.inputs), list(made.symbols) or None)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("on_gpu")]
    function = jax.jit(made.function, keep_unused=True)
    exported = jax.export.export(function, platforms=made.platforms, disabled_checks=allowed)(*shapes)
    with mlir.make_ir_context() as context:
        module = stablehlo.deserialize_portable_artifact(context, exported.mlir_module_serialized)
        # Locations name the files of whoever records.
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(module.operation)
        artifact = stablehlo.serialize_portable_artifact(module, made.release)
    return {
        "args": [np.asarray(x) for x in made.wrong_inputs or made.inputs],
        "version": exported.calling_convention_version,
        "module": artifact,
        "Sout": [[size if isinstance(size, int) else None for size in result.shape] for result in exported.out_avals],
        "Tout": [result.dtype for result in exported.out_avals],
        "platforms": [platform.upper() for platform in made.platforms],
        "disabled_checks": [] if "cpu" in made.platforms else ["platform"],
    }
