"""The command line of bench/compare, which runs this file to check its arguments before it installs anything."""

from __future__ import annotations

import argparse
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODELS = [
    "mlp_tiny", "chain_1000", "mlp_batch", "mobilenet_v2", "mobilenet_v3", "efficientnet_b0", "resnet50", "densenet121",
    "convnext_tiny", "unet", "detector", "volume", "wavenet", "particles", "encoder", "encoder_1024", "vit", "lstm",
    "gru",
]  # fmt: skip
PEERS = ["tensorflow", "onnxruntime", "openvino", "litert"]

NARROW_MODELS = ["mobilenet_v2", "efficientnet_b0", "resnet50", "detector", "encoder", "vit"]
# For each --precision, its models and its peers.
PRECISIONS = {
    "bfloat16": {"names": NARROW_MODELS, "peers": ["openvino"]},
    "int8": {"names": ["encoder", "encoder_1024", "vit"], "peers": PEERS[1:]},
    "int8-file": {"names": NARROW_MODELS, "peers": PEERS[1:]},
}
DEFAULTS = {
    "speed": {"names": MODELS, "peers": PEERS, "threads": [1, 2], "rounds": 5, "seconds": 0.5},
    "startup": {"names": ["resnet50"], "peers": PEERS, "threads": [1], "rounds": 5, "seconds": 0},
    "public": {"names": [], "peers": ["tensorflow"], "threads": [1], "rounds": 3, "seconds": 0.2},
}


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, but is {text}")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 60:
        raise argparse.ArgumentTypeError(f"must be over 0 and at most 60, but is {text}")
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/compare",
        description="Times Runnel, TensorFlow, ONNX Runtime, OpenVINO and LiteRT in interleaved rounds, checks every "
        "output, prints a Markdown table, and saves the figures and a chart.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="MODEL", help=f"any of {', '.join(MODELS)}; with --public, parts of cases' names")
    add("--threads", nargs="+", type=count, metavar="N", help="default: 1 2, or 1 with --startup and --public")
    add("--batch", type=count, metavar="N", help="make the models for this batch (default: 1; 256 for mlp_batch)")
    add("--instruction-set", choices=["avx2"], help="hold Runnel to it, and the peers that have a switch")
    add("--precision", choices=list(PRECISIONS),
        help="Runnel's --precision against the peers' like mode, or a fully quantised .tflite file")  # fmt: skip
    add("--rounds", type=count, metavar="N", help="default: 5, or 3 with --public")
    add("--seconds", type=seconds, metavar="S", help="for one runner in one round (default: 0.5, or 0.2 with --public)")
    add("--runs", type=count, default=3, metavar="N", help="the fewest of one runner in one round (default: 3)")
    add("--peers", nargs="+", choices=PEERS, metavar="PEER", help=f"any of {', '.join(PEERS)}")
    add("--runnel", action="append", metavar="'PATH [FLAGS]'", help="build nothing, and time this; may be repeated")
    add("--work", type=Path, default=ROOT / "build-compare", metavar="DIR", help="for the peers, models and results")
    add("--json", type=Path, metavar="FILE", help="where to save the figures (default: in WORK/results)")
    add("--chart", type=Path, metavar="FILE", help="an .svg or .png (default: beside the figures)")
    add("--suites", type=Path, default=ROOT.parent / "shared/conformance/models/public", metavar="DIR",
        help="the conformance suites for --public")  # fmt: skip

    parser.set_defaults(mode="speed")
    add = parser.add_argument_group("other modes").add_mutually_exclusive_group().add_argument
    add("--startup", dest="mode", action="store_const", const="startup",
        help="from the file to the first result, and peak memory (default model: resnet50)")  # fmt: skip
    add("--public", dest="mode", action="store_const", const="public", help="published models, against TensorFlow")
    add("--redraw", nargs="+", type=Path, metavar="JSON",
        help="print the table and draw the chart from saved figures, the later ones over the earlier")  # fmt: skip
    return parser


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    for key, value in (DEFAULTS[options.mode] | PRECISIONS.get(options.precision, {})).items():
        setattr(options, key, getattr(options, key) or value)
    options.work = options.work.absolute()

    if options.mode == "public":
        if options.batch or options.precision or options.peers != ["tensorflow"]:
            parser.error("--public runs each case as it is, and only against tensorflow")
        if not any(options.suites.glob("*.npz")):
            parser.error(f"there is no suite in {options.suites}; give their folder with --suites")
    elif unknown := [name for name in options.names if name not in MODELS]:
        parser.error(f"there is no model {unknown[0]}; the models are {', '.join(MODELS)}")
    if options.precision and not set(options.peers) <= set(PRECISIONS[options.precision]["peers"]):
        parser.error(f"the peers of {options.precision} are {', '.join(PRECISIONS[options.precision]['peers'])}")
    if missing := [path for path in options.redraw or [] if not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    if options.chart and (options.mode != "speed" or options.chart.suffix not in (".svg", ".png")):
        parser.error("--chart takes an .svg or a .png, and does not go with --startup or --public")
    return options


if __name__ == "__main__":
    parse_options()
