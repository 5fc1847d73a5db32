"""XlaCallModule. Its cases are the programs of `jax_programs`, which only this family needs JAX for."""

from collections.abc import Iterator

from ..family import Case, Family


class ExportedFamily(Family):
    def ops(self) -> list[str]:
        return ["XlaCallModule"]

    def cases(self, op: str, seed: int, rounds: int) -> Iterator[Case]:
        from .. import jax_layers, jax_primitives, jax_windows  # noqa: F401
        from ..jax_export import all_cases

        yield from all_cases(seed, rounds)


family = ExportedFamily()
