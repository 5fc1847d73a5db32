"""Random numbers, with and without state."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from ..draw import Array, Draw, array, f32, i32
from ..family import Arguments, Family

family = Family()


def seeding(d: Draw) -> Arguments:
    """Whatever seeds the op."""
    if "key" in [declared.name for declared in op_def_registry.get(d.op).input_arg]:
        counter = [d.one_of(0, 2**64 - 1, d.getrandbits(64)), d.getrandbits(64)]
        key = array([d.getrandbits(64)], "uint64")
        return {"key": key, "counter": array(counter, "uint64"), "alg": i32(d.one_of(1, 3))}
    if d.op.startswith("Stateless"):
        return {"seed": d.tensor([2], d.one_of("int32", "int64"))}
    # Two zeros would ask for random seeds, and spoiling may turn one seed into a zero.
    return {"seed": d.one_of(1, 87654321, -5, 1 << 40), "seed2": d.one_of(3, -(1 << 35))}


def shape(d: Draw) -> Array:
    return array(d.shape(1) if d.chance(0.9) else [], d.one_of("int32", "int64"))


@family.random("RandomStandardNormal TruncatedNormal", types="dtype", rounds=True, runs=3)
@family.random("StatelessRandomNormal StatelessRandomNormalV2", types="dtype", rounds=True)
@family.random("StatelessTruncatedNormal StatelessTruncatedNormalV2", types="dtype", rounds=True)
@family.random("StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformFullIntV2", types="dtype")
@family.random("StatelessRandomUniformFullInt", types="dtype", count=0)
def numbers(d: Draw) -> Arguments:
    return {"shape": shape(d), "dtype": d.dtype, **seeding(d)}


@family.random("RandomUniformInt", types="Tout", runs=3)
@family.random("StatelessRandomUniformInt StatelessRandomUniformIntV2", types="dtype")
def integers(d: Draw) -> Arguments:
    least, limit = sorted(d.tensor([2]))
    return {"shape": shape(d), "minval": array(least, d.dtype), "maxval": array(limit, d.dtype), **seeding(d)}


@family.random("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", types="", count=4)
def key_and_counter(d: Draw) -> Arguments:
    return seeding(d)


@family.random("Multinomial", runs=3)
@family.random("StatelessMultinomial")
def multinomial(d: Draw) -> Arguments:
    logits = d.tensor([min(d.dim(), 4), d.dim(1) + 1], special=0.1)
    return {
        "logits": logits,
        "num_samples": i32(d.randint(0, 9)),
        "output_dtype": d.type_of("output_dtype"),
        **seeding(d),
    }


@family.random("RandomShuffle", runs=3)
@family.random("StatelessShuffle", count=3)
def shuffle(d: Draw) -> Arguments:
    return {"value": d.tensor([d.randint(0, 10), *d.shape(0, 1)] if d.chance(0.9) else []), **seeding(d)}


KEYED = {"shape": i32([3]), "key": array([1], "uint64"), "counter": array([2, 3], "uint64")}

family.example("StatelessRandomGetAlg", {})
family.example("StatelessRandomUniformV2", {**KEYED, "alg": i32(1)})
family.example("StatelessRandomUniformV2", {**KEYED, "alg": i32(7)})
family.example("StatelessRandomUniformV2", {**KEYED, "alg": i32(7), "shape": i32([0])})
family.example("StatelessRandomUniformV2", {**KEYED, "alg": i32(1), "counter": array([2], "uint64")})
family.example("StatelessRandomUniformIntV2", {**KEYED, "alg": i32(1), "minval": i32(4), "maxval": i32(4)})
family.example("StatelessMultinomial", {"logits": f32([[-np.inf] * 2]), "num_samples": i32(2), "seed": i32([1, 2])})
family.example("TruncatedNormal", {"shape": i32([101]), "dtype": tf.float32, "seed": 7}, rounds=True, runs=2)
