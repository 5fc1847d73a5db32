#!/usr/bin/env bash
# Usage: prints.sh PROGRAM EXPECTED_OUTPUT [WHEEL]
# With WHEEL, which is the folder of TensorFlow's Python package, the same program runs on the library there.
program=$(realpath "$1")
source "$(dirname "$0")/../programs/checks.sh"

if (($# > 2)); then
  mkdir real
  ln -s "$3/libtensorflow_cc.so.2" real/libtensorflow.so.2
  export LD_LIBRARY_PATH=$PWD/real:$3 TF_CPP_MIN_LOG_LEVEL=3
  [[ $(ldd "$program") == *"$PWD/real/libtensorflow.so.2"* ]] || fail "the program does not load TensorFlow's library"
fi
mkdir files
check_output "$(<"$source_dir/test/libtensorflow/$2")" "$program" "$source_dir/test/fixtures/files" "$PWD/files"
