#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

cpack --config "$1/CPackConfig.cmake" -B "$PWD/packed"
mkdir unpacked
tar -x -f packed/runnel-*.tar.gz -C unpacked --strip-components=1
rm -r packed
check_package "$PWD/unpacked"
