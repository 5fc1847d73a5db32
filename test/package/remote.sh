#!/usr/bin/env bash
# An install that has runnel::remote.
here=$(realpath "$(dirname "$0")")
source "$here/../remote/serving.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved
cp -R "$here/remote" app
cmake -S app -B app-build -DCMAKE_PREFIX_PATH="$PWD/moved"
cmake --build app-build

start_server moved/bin/runnel
check_first_example app-build/app "$target"
check_failure 1 libnghttp2-dev cmake -S app -B refused -DCMAKE_PREFIX_PATH="$PWD/moved" -DRUNNEL_NGHTTP2_LIBRARY=OFF
