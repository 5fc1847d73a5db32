# shellcheck shell=bash
# Sourced by the tests that run a program on a GPU.

source "$(dirname "${BASH_SOURCE[0]}")/../programs/checks.sh"

# run_or_skip COMMAND...: its output goes to the file "output". The test is skipped if it finds no GPU.
run_or_skip() {
  if "$@" >output 2>errors; then return; fi
  if grep 'Unavailable: there is no GPU' errors; then exit 77; fi
  fail "$* failed: $(cat errors)"
}
