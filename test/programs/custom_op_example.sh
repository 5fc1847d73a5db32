#!/usr/bin/env bash
# Usage: custom_op_example.sh EXAMPLE_CUSTOM_OP
source "$(dirname "$0")/checks.sh"

check_output "y = [1, 0, 27], dy/dx = [3, 0, 27]" "$1"
