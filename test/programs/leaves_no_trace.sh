#!/usr/bin/env bash
source "$(dirname "$0")/checks.sh"

localedef --inputfile=de_DE --charmap=UTF-8 "$PWD/de_DE.UTF-8"
printed=$(LOCPATH=$PWD LC_ALL=de_DE.UTF-8 "$1" 2>&1) || fail "it exited with $?: $printed"
[[ -z $printed ]] || fail "it printed: $printed"
if grep -E '"(ts|dur)": ?[0-9]+,[0-9]' trace.json; then fail "the trace has decimal commas"; fi
