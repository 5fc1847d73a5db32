#!/usr/bin/env bash
# Usage: train_example.sh EXAMPLE_TRAIN_MPI
source "$(dirname "$0")/checks.sh"
train=$1
write_training_data  # on two ranks, an epoch is one step

for victim in 1 0; do
  rm -f log
  # shellcheck disable=SC2016  # each rank expands these
  on_ranks 2 bash -c 'echo $$ >"pid$OMPI_COMM_WORLD_RANK" && exec "$@"' - "$train" data broken 1000000 >log 2>&1 &
  until grep -qs "test accuracy" log; do
    kill -0 $! || fail "it ended before its first epoch: $(cat log)"
    sleep 0.05
  done
  kill -KILL "$(<"pid$victim")"
  wait $! && fail "the job did not fail"
  [[ $(<log) == *"rank $victim "*"signal 9"* ]] || fail "it said: $(cat log)"
done

[[ $(<broken/checkpoints/checkpoint) =~ step-([0-9]+) ]] || fail "there is no checkpoint"
seen=${BASH_REMATCH[1]}
epochs=$((seen / 100 + 2))
on_ranks 2 "$train" data broken $epochs >log
check_output "Resuming after $seen images." grep Resuming log
on_ranks 2 "$train" data whole $epochs >/dev/null
cmp {broken,whole}/checkpoints/step-$((100 * epochs)).data-00000-of-00001 || fail "the resumed job came to other bits"
[[ -f whole/model/saved_model.pb ]] || fail "rank 0 saved no model"

# One rank, whose epoch is two steps, does just the epoch that is left.
on_ranks 1 "$train" data whole $((epochs + 1)) >log
[[ $(grep "test accuracy" log) =~ ^epoch\ $((epochs + 1))/[^$'\n']*$ ]] || fail "it said: $(cat log)"

# An error on one rank ends the job, though the other is waiting for it.
# shellcheck disable=SC2016  # each rank expands these
check_failure 1 "nowhere/train-images" on_ranks 2 bash -c 'folders=(data nowhere) && exec "$0" "${folders[OMPI_COMM_WORLD_RANK]}" run' "$train"
