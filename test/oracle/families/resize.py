"""Ops that change the size of images."""

import numpy as np

from ..draw import Draw, f32, i32
from ..family import Arguments, Family

family = Family()


@family.random("ResizeBilinear", count=0, rounds=True)
@family.random("ResizeNearestNeighbor", count=0)
def resize(d: Draw) -> Arguments:
    shape = [min(d.dim(), 2), *d.shape(2, 2, least_dim=1), d.randint(1, 4 if d.large else 1)]
    size = i32([d.randint(1, 40 if d.large else 5) for _ in range(2)])
    mode = d.one_of({}, {"align_corners": True}, {"half_pixel_centers": True})
    return {"images": d.summable(shape), "size": size, **mode}


for size in ([1, 3], [2, 4]):
    unbounded = f32([1, np.inf, 2]).reshape(1, 1, 3, 1)
    family.example("ResizeBilinear", {"images": unbounded, "size": i32(size)}, rounds=True)
