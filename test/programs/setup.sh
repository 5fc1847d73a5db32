#!/usr/bin/env bash
# What a newcomer meets before anything is built.
source "$(dirname "$0")/checks.sh"

# On a system without apt, the scripts list only what is missing.
echo ID=fedora >os-release
packages() { RUNNEL_OS_RELEASE=$PWD/os-release bash -c 'source "$0"; "$@"' "$source_dir/tools/setup.sh" "$@"; }
check_output "" packages install_packages cmake zlib1g-dev libeigen3-dev
check_failure 1 "run it again:
  no-such-program, which Debian has in no-such-program" packages install_packages cmake no-such-program
CXX=false check_failure 1 "<zlib.h>, which Debian has in zlib1g-dev" packages install_packages zlib1g-dev

printf 'ID=ubuntu\nID_LIKE=debian\n' >os-release
packages declare -p codec_packages | grep -q libjpeg-turbo8-dev || fail "Ubuntu has another name for libjpeg-turbo"

mkdir -p old/hwy
printf '#define HWY_MAJOR 0\n#define HWY_MINOR 17\n' >old/hwy/highway.h
check_failure 1 "Runnel needs Highway 1.0 or later" cmake -S "$source_dir" -B build -DRUNNEL_INCLUDE_HWY_HIGHWAY_H="$PWD/old"
