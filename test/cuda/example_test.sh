#!/usr/bin/env bash
# Usage: example_test.sh EXAMPLE_CUDA
source "$(dirname "$0")/checks.sh"

run_or_skip "$1"
check_output $'sum = [17, 29, 45]\nsum = [17, 29, 45]' grep '^sum' output
for kernel in "GPU:0 ran Square" "GPU:1 ran Square" "GPU:0 ran NcclAllReduce"; do
  grep "^$kernel" output || fail "it did not say '$kernel', but: $(cat output)"
done
grep -q square1 all_reduce.json || fail "the trace does not name the nodes"
