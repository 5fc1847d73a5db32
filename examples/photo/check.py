#!/usr/bin/env python3
"""Checks that the example names a picture as TensorFlow does, in both precisions. It downloads, so CI leaves it out."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import tensorflow as tf

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="example_photo")
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, Path(__file__).with_name("export.py"), folder], check=True)
        printed = subprocess.check_output([options.program, folder, options.picture], text=True)
        model = tf.saved_model.load(folder)
        pixels = model.signatures["prepare"](file=tf.constant(options.picture.read_bytes()))
        probabilities = model.signatures["serving_default"](**pixels)["probabilities"][0].numpy()
        label = (Path(folder) / "labels.txt").read_text().splitlines()[probabilities.argmax()]
    print(f"{printed}TensorFlow:\n  {probabilities.max():.0%}\t{label}")
    _, in_float32, _, _, _, in_int8, _, _ = printed.splitlines()
    if probabilities.max() <= 0.5:
        sys.exit(
            "The network is unsure of this picture, so int8 may fairly rank its classes otherwise. Take a clearer one."
        )
    sys.exit(in_float32 != f"  {probabilities.max():.0%}\t{label}" or not in_int8.endswith(f"\t{label}"))
