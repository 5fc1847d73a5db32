#!/usr/bin/env bash
# Usage: one_thread.sh EXAMPLE_FIRST WITHOUT_THREADS STARTS_A_THREAD PLANS_WITHOUT_THREADS
source "$(dirname "$0")/checks.sh"
example=$1 without_threads=$2 starts_a_thread=$3
ulimit -c 0

# This exits with the status for "skipped" where there is no seccomp.
"$without_threads" kill /bin/true

"$starts_a_thread" || fail "the control cannot start a thread even when it may"
check_failure $((128 + $(kill -l SYS))) "" "$without_threads" kill "$starts_a_thread"
check_failure 1 "no thread" "$without_threads" refuse "$starts_a_thread"

# To survive the first is to have made no attempt.
check_first_example "$without_threads" kill "$example"
check_first_example "$without_threads" refuse "$example"
check_first_example "$without_threads" kill "$4"
