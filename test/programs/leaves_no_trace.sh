#!/usr/bin/env bash
source "$(dirname "$0")/checks.sh"

localedef --inputfile=de_DE --charmap=UTF-8 "$PWD/de_DE.UTF-8"
# glibc's newlocale leaks its copy of LOCPATH.
echo leak:argz_add_sep >known_leaks
export LSAN_OPTIONS=suppressions=known_leaks:print_suppressions=0
printed=$(LOCPATH=$PWD LC_ALL=de_DE.UTF-8 "$1" 2>&1) || fail "it exited with $?: $printed"
[[ -z $printed ]] || fail "it printed: $printed"
if grep -E '"(ts|dur)": ?[0-9]+,[0-9]' trace.json; then fail "the trace has decimal commas"; fi
