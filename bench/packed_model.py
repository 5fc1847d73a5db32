"""A benchmark model in a file that is small enough to carry: its large weights are only seeds."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compare_cases import Array


def seeded_weight(seed: int, shape: list[int], limit: float) -> Array:
    """RandomState gives the same numbers in every release of NumPy."""
    return np.random.RandomState(seed).uniform(-limit, limit, shape).astype(np.float32)


@dataclass
class PackedModel:
    graph: bytes  # a frozen GraphDef from `x` to `y`
    weights: dict[str, Array]  # by Keras's names, in its order
    x: Array
    y: Array  # as TensorFlow computed it

    def save(self, path: Path, limits: dict[str, float]) -> None:
        """The weights that have a limit must be `seeded_weight`s, with their positions for seeds."""
        graph = bytearray(self.graph)
        arrays = {"x": self.x, "y": self.y}
        index = []
        for position, (name, weight) in enumerate(self.weights.items()):
            if name in limits:
                offset = graph.index(weight.tobytes())
                graph[offset : offset + weight.nbytes] = bytes(weight.nbytes)
                index.append({"name": name, "shape": weight.shape, "limit": limits[name], "offset": offset})
            else:
                arrays[str(position)] = weight
                index.append({"name": name})
        arrays |= {"graph": np.frombuffer(graph, np.uint8), "index": np.array(json.dumps(index))}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    @staticmethod
    def load(path: Path) -> PackedModel:
        with np.load(path) as arrays:
            graph = bytearray(arrays["graph"])
            weights = {}
            for position, entry in enumerate(json.loads(str(arrays["index"]))):
                if "limit" in entry:
                    weight = seeded_weight(position, entry["shape"], entry["limit"])
                    graph[entry["offset"] : entry["offset"] + weight.nbytes] = weight.tobytes()
                else:
                    weight = arrays[str(position)]
                weights[entry["name"]] = weight
            return PackedModel(bytes(graph), weights, arrays["x"], arrays["y"])
