#!/usr/bin/env bash
# Usage: program_test.sh RUNNEL_CUDA
source "$(dirname "$0")/checks.sh"

cp "$source_dir"/examples/first/{model,x.npy} .
run=("$1" run model --feed x=x.npy --fetch y)

run_or_skip "${run[@]}" --placement
grep '^GPU:0 .*MatMul' output || fail "the product did not run on the GPU: $(cat output)"

"${run[@]}" --trace trace.json --trace-level hardware
grep -q 'copy to the host' trace.json || fail "the trace lacks the GPU's own work"

check_failure 1 "error: ResourceExhausted" "${run[@]}" --gpu-memory 1
check_failure 1 "error: Unavailable: there is no GPU 1000" "${run[@]}" --gpus 1000
