#!/usr/bin/env bash
# Usage: stream_example.sh EXAMPLE_STREAM ARE_CLOSE
source "$(dirname "$0")/checks.sh"
folder=$source_dir/examples/stream

"$1" "$folder/model" "$folder/signal.npy" filtered.npy
"$2" filtered.npy "$folder/expected.npy" || fail "the stream differs from TensorFlow's"
check_failure 1 "error: NotFound" "$1" nowhere "$folder/signal.npy" filtered.npy
