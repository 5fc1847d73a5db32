"""Random numbers that are drawn until they are acceptable."""

import numpy as np

from ..draw import Draw, array, i32, i64
from ..family import Arguments, Family
from .sampling import seeding

family = Family()


@family.random("ParameterizedTruncatedNormal", count=8, types="", rounds=True, runs=2)
def truncated(d: Draw) -> Arguments:
    """The bounds lead to each of the three kinds of proposal, on either side of the mean."""
    dtype, rows = d.one_of("float32", "float64"), d.randint(1, 3)
    bounds = [(-2, 2), (-0.5, 0.5), (2, 2.25), (3, np.inf), (-np.inf, -2), (-6, -2), (-np.inf, 1)]
    low, high = np.transpose(d.choices(bounds, k=rows)) if d.chance() else d.choice(bounds)
    return {
        "shape": i32([rows, d.randint(1, 5)]),
        "means": array(d.integers(d.one_of([], [1], [rows]), -1, 1) / 4, dtype),
        "stdevs": array(d.one_of(0.5, 1, 2), dtype),
        "minvals": array(low, dtype),
        "maxvals": array(high, dtype),
        **seeding(d),
    }


@family.random("LogUniformCandidateSampler", count=4, types="", rounds=True, runs=2)
def candidates(d: Draw) -> Arguments:
    classes, columns = d.one_of(6, 20, 100_000), d.randint(1, 2)
    return {
        "true_classes": d.integers([d.dim(), columns], 0, classes - 1),
        "num_true": columns,
        "num_sampled": d.randint(1, 6),
        "unique": d.chance(),
        "range_max": classes,
        **seeding(d),
    }


UNIT = {name: array(value, "float32") for name, value in {"means": 0, "stdevs": 1, "minvals": -2, "maxvals": 2}.items()}
family.example("ParameterizedTruncatedNormal", {"shape": i32([110]), **UNIT, "seed": 3}, rounds=True, runs=2)
family.example("ParameterizedTruncatedNormal", {"shape": i32([2]), **UNIT, "stdevs": UNIT["means"], "seed": 3})
family.example(
    "LogUniformCandidateSampler",
    {"true_classes": i64([[5]]), "num_true": 1, "num_sampled": 1, "unique": False, "range_max": 5, "seed": 3},
)
