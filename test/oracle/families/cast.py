"""Changes of element type."""

import numpy as np
import tensorflow as tf

from ..draw import DTYPES, Draw, array, f32
from ..family import Arguments, Family

family = Family()

CASTABLE = [name for name in DTYPES if name != "string"]


@family.random("Cast", count=60, types="")
def conversion(d: Draw) -> Arguments:
    source, target = (tf.as_dtype(d.choice(CASTABLE)) for _ in range(2))
    if (source.is_floating or source.is_complex) and target.is_integer:
        # What becomes of a number out of range depends on the processor, and on its place in a vector.
        x = array(np.abs(d.tensor(d.shape(), "float64", special=0)) * (1 if target.is_unsigned else -7), source.name)
    else:
        x = d.tensor(d.shape(), source.name)
    garbles = (source, target) == (tf.float64, tf.complex64)  # TensorFlow's kernel, when it truncates
    return {"x": x, "DstT": target, "Truncate": d.chance(0.3) and not garbles}


@family.random("Bitcast", count=0)
def bits(d: Draw) -> Arguments:
    target = tf.as_dtype(d.type_of("type"))
    parts = target.size // tf.as_dtype(d.dtype).size
    return {"input": d.tensor(d.shape(0, 3) + ([parts] if parts > 1 else []), special=0), "type": target}


for target in ("int32", "int64", "bool", "float16", "bfloat16"):
    family.example("Cast", {"x": f32([np.nan, np.inf, -np.inf, 3e9, -1e19, -0.0, 65519, 65520, 6e-8]), "DstT": target})
for source in ("float16", "float32", "float64", "complex64", "complex128"):
    for target in ("bfloat16", "float16", "float32"):
        family.example("Cast", {"x": array([1.0068, -1.9999999], source), "DstT": target, "Truncate": True})
family.example("Cast", {"x": array([1.9999999999j], "complex128"), "DstT": "complex64", "Truncate": True})
family.example("Cast", {"x": array([2j, 0, 1], "complex64"), "DstT": "bool"})
