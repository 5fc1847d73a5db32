#!/usr/bin/env bash
source "$(dirname "$0")/checks.sh"

check_first_example "$1"
