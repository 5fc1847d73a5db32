#!/usr/bin/env bash
source "$(dirname "$0")/checks.sh"

check_first_example "$1"
check_output "the executor keeps its contract" "$1"
