"""Matrix products."""

import numpy as np

from ..draw import Array, Draw, f32
from ..family import Arguments, Family

family = Family()


def matrices(d: Draw, batch: list[int], rows: int, columns: int, transposed: bool) -> Array:
    return d.summable([*batch, columns, rows] if transposed else [*batch, rows, columns])


@family.random("MatMul", count=0, rounds=True)
def plain(d: Draw) -> Arguments:
    rows, depth, columns, flip_a, flip_b = d.dim(), d.dim(), d.dim(), d.chance(), d.chance()
    a, b = matrices(d, [], rows, depth, flip_a), matrices(d, [], depth, columns, flip_b)
    return {"a": a, "b": b, "transpose_a": flip_a, "transpose_b": flip_b}


@family.random("BatchMatMul BatchMatMulV2", count=0, rounds=True)
def batched(d: Draw) -> Arguments:
    batch = [min(dim, 2) for dim in d.shape(0, 3)]
    left, right = (batch if d.op == "BatchMatMul" else d.broadcastable(batch) for _ in range(2))
    rows, depth, columns, flip_x, flip_y = d.dim(), d.dim(), d.dim(), d.chance(), d.chance()
    x, y = matrices(d, left, rows, depth, flip_x), matrices(d, right, depth, columns, flip_y)
    return {"x": x, "y": y, "adj_x": flip_x, "adj_y": flip_y}


@family.random("Einsum", count=32, rounds=True)
def equation(d: Draw) -> Arguments:
    sizes = {label: min(d.dim(), 4) for label in "abcZ"}
    batch = [min(dim, 2) for dim in d.shape(0, 2)]

    def with_ellipsis(labels: list[str]) -> list[str]:
        position = d.randint(0, len(labels))
        return [*labels[:position], "...", *labels[position:]]

    terms = [d.choices(list(sizes), k=d.randint(0, 3)) for _ in range(d.one_of(1, 2, 2))]
    used = sorted({label for term in terms for label in term})
    output = d.sample(used, d.randint(0, len(used)))
    if output and d.chance(0.1):
        output.append(output[0])
    if d.chance(0.4):
        terms = [with_ellipsis(term) if d.chance(0.8) else term for term in terms]
        output = with_ellipsis(output)
    shapes = [
        [dim for label in term for dim in (d.broadcastable(batch) if label == "..." else [sizes[label]])]
        for term in terms
    ]
    text = ",".join("".join(term) for term in terms) + "->" + "".join(output)
    return {"inputs": [d.summable(shape) for shape in shapes], "equation": text}


family.example("MatMul", {"a": f32([[np.inf, 1], [0, 1], [np.nan, 0]]), "b": f32([[0, -1, np.inf], [1, 1, 1]])})
for text in ("ab,bc", "ab,bc->ad", "ab,bc,cd->ad", "a,bc->a", "ab,ac->bc", "...a,...b->ab", "a..,bc->a"):
    family.example("Einsum", {"inputs": [f32([[1, 2]]), f32([[3], [4]])], "equation": text})
