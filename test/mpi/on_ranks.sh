#!/usr/bin/env bash
# Usage: on_ranks.sh COUNT TEST_PROGRAM [ARGUMENT...]
source "$(dirname "$0")/checks.sh"
on_ranks "$@" --order decl
