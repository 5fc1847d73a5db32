#!/usr/bin/env bash
# Usage: train_example.sh EXAMPLE_TRAIN EXAMPLE_FASHION
source "$(dirname "$0")/checks.sh"
train=$1

write_training_data  # an epoch is two steps, of which the second is short

"$train" data broken 1000000 >log &
until grep -q "test accuracy" log; do
  kill -0 $! || fail "it ended before its first epoch"
  sleep 0.05
done
kill -INT $!
wait $! && fail "it ignored Ctrl-C"
[[ $(tail -n 1 log) =~ ^Stopped\ and\ saved\ after\ ([0-9]+) ]] || fail "it said: $(cat log)"
seen=${BASH_REMATCH[1]}
! grep -q $'[\r\033]' log || fail "it drew a bar into a file"

epochs=$((seen / 100 + 2))
"$train" data broken $epochs >log
grep -q "Resuming after $seen images" log || fail "it said: $(cat log)"
"$train" data whole $epochs >/dev/null
cmp {broken,whole}/checkpoints/step-$((100 * epochs)).data-00000-of-00001 || fail "the resumed run came to other bits"
"$2" whole/model "$source_dir/examples/fashion/pictures/bag.png" >/dev/null || fail "the demo cannot use the model"

check_failure 2 usage "$train" data run three
check_failure 1 "nowhere/train-images-idx3-ubyte.gz" "$train" nowhere run
truncate --size=-20 data/t10k-images-idx3-ubyte.gz
check_failure 1 "t10k-images-idx3-ubyte.gz is cut short" "$train" data run
