#!/usr/bin/env bash
# Usage: first_example.sh EXAMPLE_FIRST
source "$(dirname "$0")/checks.sh"

check_first_example "$1"
