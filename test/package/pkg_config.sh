#!/usr/bin/env bash
# The manual's command for pkg-config, on an install that has been moved.
source "$(dirname "$0")/consumer.sh"

command=$(grep '^g++ .*pkg-config' "$source_dir/docs/building.md") || fail "docs/building.md has no such command"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved
# Relative, since the scratch folder's name has a space, at which the shell would split the flags.
PKG_CONFIG_PATH=$(dirname "$(find moved -name runnel.pc)")
export PKG_CONFIG_PATH

cp "$source_dir/examples/first/main.cpp" .
bash -c "\"\$CXX\" ${command#g++ } -O0"
check_first_example ./app
check_output $'gif\njpeg\npng' image_libraries_of app

read -ra flags < <(pkg-config --static --cflags --libs runnel)
"$CXX" -std=c++20 -Wl,--no-as-needed "$source_dir/examples/policies.cpp" "${flags[@]}" -o small
check_output "" image_libraries_of small
