#!/usr/bin/env bash
# soak.sh RUNNEL RUNNEL_REMOTE_TESTS [SECONDS]: 64 clients and some that misbehave, by default for a minute. It prints
# the server's resident memory in each tenth of that, and fails if the last three are all 10% above the first half's top.
runnel=$(realpath "$1") clients=$(realpath "$2") seconds=${3:-60}
source "$(dirname "$0")/serving.sh"

start_server "$runnel"
RUNNEL_SERVER=$target RUNNEL_SECONDS=$seconds "$clients" '[soak]' &
load=$!
sizes=()
for _ in {1..10}; do
  sleep "$((seconds / 10)).$((seconds % 10))"
  sizes+=("$(awk '/^VmRSS/ { print $2 }' "/proc/$server/status")")
done
wait "$load" || fail "a client got a wrong answer"
stop_server TERM || fail "the server exited with $?"

echo "resident KB: ${sizes[*]}"
early=$(printf '%s\n' "${sizes[@]:0:5}" | sort -n | tail -1)
late=$(printf '%s\n' "${sizes[@]:7}" | sort -n | head -1)
((late * 10 <= early * 11)) || fail "memory grew from $early KB to $late KB"
