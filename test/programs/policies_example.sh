#!/usr/bin/env bash
# Usage: policies_example.sh EXAMPLE_POLICIES
source "$(dirname "$0")/checks.sh"

check_output "\
executor: y = [[19, 0, 10]]
runner: product = [[9, -8, 15]]
session: y = [[19, 0, 10]]
session, with zeros for the product: y = [[10, 1, 0]]" "$1"
