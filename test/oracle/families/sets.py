"""Ops on the last axis of a tensor as a set or a sequence."""

from ..draw import Draw, f32, i32, i64
from ..family import Arguments, Family
from .sparse import coordinates

family = Family()


def operands(d: Draw, names: list[str], dense: int) -> Arguments:
    groups, arguments = d.shape(1, 2, least_dim=1), {}
    pool = d.tensor([6])  # few values, so that the operands have some in common
    for number, name in enumerate(names):
        shape = [*groups, d.randint(1, 5)]
        if number < dense:
            arguments[name] = pool[d.integers(shape, 0, 5)]
        else:
            indices = coordinates(d, shape)
            values = pool[d.integers([len(indices)], 0, 5)]
            arguments |= {f"{name}_indices": indices, f"{name}_values": values, f"{name}_shape": i64(shape)}
    return arguments


@family.random("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation", count=7)
def combine(d: Draw) -> Arguments:
    operation = d.one_of("a-b", "b-a", "intersection", "union")
    return {**operands(d, ["set1", "set2"], d.op.count("Dense")), "set_operation": operation}


@family.random("SetSize", count=4)
def size(d: Draw) -> Arguments:
    return operands(d, ["set"], 0)


@family.random("EditDistance", count=8)
def edit_distance(d: Draw) -> Arguments:
    return {**operands(d, ["hypothesis", "truth"], 0), "normalize": d.chance()}


family.example("DenseToDenseSetOperation", {"set1": i32([[1], [2]]), "set2": i32([[1]]), "set_operation": "union"})
family.example("DenseToDenseSetOperation", {"set1": i32([[1]]), "set2": i32([[]]), "set_operation": "A-B"})
family.example("DenseToDenseSetOperation", {"set1": i32([[1]]), "set2": i32([[1]]), "set_operation": "xor"})
family.example("SetSize", {"set_indices": i64([[1, 0], [0, 0]]), "set_values": i32([1, 2]), "set_shape": i64([2, 1])})
family.example(
    "EditDistance",
    {
        "hypothesis_indices": i64([[0, 0], [2, 0], [2, 1]]),
        "hypothesis_values": f32([1, 0, float("nan")]),
        "hypothesis_shape": i64([3, 2]),
        "truth_indices": i64([[1, 0], [2, 0], [2, 1]]),
        "truth_values": f32([1, -0.0, float("nan")]),
        "truth_shape": i64([4, 2]),
    },
)
