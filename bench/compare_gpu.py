#!/usr/bin/env python3
"""Times runnel-cuda beside the same networks in PyTorch, eager and as CUDA graphs.

All have the same weights, compute in float32 without TF32 and then in bfloat16, and must give TensorFlow's output. A
run starts with the float32 input in the host's memory, and ends with the float32 output there.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import torch
from compare_cases import MAX_NARROW_ERROR, Case, RunError
from compare_runners import MIN_RUNS, RunnelRunner
from packed_model import PackedModel
from torch_networks import Network, forms_of, in_turn

Run = Callable[[], torch.Tensor]

PRECISIONS = ("float32", "bfloat16")
AIMS = {"eager": 1.5, "CUDA graph": 1.0}  # PyTorch's time over Runnel's


def eager(network: Network, x: torch.Tensor, device: str) -> Run:
    return lambda: network(x.to(device)).cpu()


def captured(network: Network, x: torch.Tensor, device: str) -> Run:
    fed = x.to(device)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # cuDNN chooses its algorithms here
            network(fed)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = network(fed)

    def run() -> torch.Tensor:
        fed.copy_(x, non_blocking=True)
        graph.replay()
        return result.cpu()

    return run


def median_us(run: Run, case: Case, seconds: float) -> float:
    run()
    times: list[float] = []
    stop = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < stop:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    case.check([run().numpy()])
    return statistics.median(times) * 1e6


def compare(name: str, model: PackedModel, precision: str, options: argparse.Namespace, folder: Path) -> bool:
    """Prints the model's row, and says whether every program gave the right output."""
    case = Case(name, folder / "model.pb", {"x": model.x}, {"y": model.y})
    if precision != "float32":
        case.most_error = MAX_NARROW_ERROR
    case.model.write_bytes(model.graph)
    dtype = getattr(torch, precision)
    weights = {key: torch.from_numpy(weight).to(options.device, dtype) for key, weight in model.weights.items()}
    networks = [in_turn(lambda x: x.to(dtype), form, lambda y: y.float()) for form in forms_of(name, weights)]

    def time_runnel() -> float:
        with closing(RunnelRunner(case, options.program, ["--precision", precision])) as runner:
            return runner.measure(options.seconds)["median_us"]

    def time_torch(mode: Callable[[Network, torch.Tensor, str], Run]) -> float:
        x = torch.from_numpy(model.x)
        return min(median_us(mode(network, x, options.device), case, options.seconds) for network in networks)

    timers: dict[str, Callable[[], float]] = {"Runnel": time_runnel, "eager": lambda: time_torch(eager)}
    if options.device != "cpu":
        timers["CUDA graph"] = lambda: time_torch(captured)
    times = {}
    for program, timer in timers.items():
        try:
            times[program] = timer()
        except (RunError, RuntimeError) as error:
            print(f"{name}, {precision}, {program}: {error}", file=sys.stderr)

    def cell(name: str) -> str:
        if name not in times:
            return "failed" if name in timers else "skipped"
        if name not in AIMS or "Runnel" not in times:
            return f"{times[name]:,.1f}"
        ratio = times[name] / times["Runnel"]
        return f"{times[name]:,.1f} ({ratio:.2f}x, {'met' if ratio >= AIMS[name] else 'missed'})"

    print(f"| {name} | {precision} | {' | '.join(map(cell, ('Runnel', *AIMS)))} |")
    return len(times) == len(timers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="runnel-cuda")
    parser.add_argument("folder", type=Path, help="what pack_models.py wrote")
    parser.add_argument("names", nargs="*", help="the models (default: all in the folder)")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="PyTorch's; cpu checks the networks")
    options = parser.parse_args()
    paths = [options.folder / f"{name}.npz" for name in options.names] or sorted(options.folder.glob("*.npz"))
    if not paths or not all(path.exists() for path in paths):
        parser.error(f"{options.folder} lacks the models")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    where = torch.cuda.get_device_name() if options.device == "cuda" else "the CPU, which has no CUDA graphs"
    print(f"Median microseconds a run, and PyTorch's time over Runnel's. PyTorch {torch.__version__} on {where}.\n")
    print(
        "| Model | Precision | Runnel |", " | ".join(f"PyTorch, {name} (aim {aim}x)" for name, aim in AIMS.items()), "|"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        are_right = []
        for path in paths:
            model = PackedModel.load(path)
            are_right += [compare(path.stem, model, precision, options, Path(folder)) for precision in PRECISIONS]
    print(f"{sum(are_right)} of {len(are_right)} rows have the right outputs")
    return 0 if all(are_right) else 1


if __name__ == "__main__":
    sys.exit(main())
