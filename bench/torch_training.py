#!/usr/bin/env python3
"""Times the step of gpu_training.cpp in PyTorch: the same network and Adam, and the same copies up and down."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn


class Training:
    def __init__(self, images: int, precision: str, device: str) -> None:
        layers: list[nn.Module] = []
        for channels in ((1, 32), (32, 64)):
            layers += [nn.Conv2d(*channels, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        self.network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10))
        self.network.to(device)
        self.adam = torch.optim.Adam(self.network.parameters(), fused=True, capturable=device == "cuda")
        self.autocast = partial(torch.autocast, device, torch.bfloat16, precision == "bfloat16", cache_enabled=False)
        self.batch = [
            torch.randint(n, shape, dtype=torch.uint8) for n, shape in ((256, (images, 28, 28)), (10, (images,)))
        ]
        self.fed = [part.to(device, copy=True) for part in self.batch]

    def learn(self) -> Tensor:
        pixels, labels = self.fed
        self.adam.zero_grad()
        with self.autocast():
            loss = nn.functional.cross_entropy(self.network(pixels[:, None] / 255), labels.long())
        loss.backward()
        self.adam.step()
        return loss

    def captured(self) -> Callable[[], Tensor]:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # cuDNN chooses its algorithms here
                self.learn()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            loss = self.learn()

        def replay() -> Tensor:
            graph.replay()
            return loss

        return replay

    def median_us(self, learn: Callable[[], Tensor], seconds: float) -> float:
        times: list[float] = []
        while len(times) < 5 or sum(times[1:]) < seconds:
            start = time.perf_counter()
            for there, part in zip(self.fed, self.batch, strict=True):
                there.copy_(part, non_blocking=True)
            learn().item()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=128, help="in a batch")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu checks the script")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    for name in ("float32", "bfloat16"):
        eager, graphed = (Training(options.images, name, options.device) for _ in range(2))
        line = f"PyTorch's training step in {name}: {eager.median_us(eager.learn, options.seconds):.0f} us eager"
        if options.device == "cuda":
            line += f", {graphed.median_us(graphed.captured(), options.seconds):.0f} us as a CUDA graph"
        print(line)
