#!/usr/bin/env bash
# Runnel beside protobuf, in two plug-ins, and with a host that is built for other vectors.
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
cp -R "$source_dir/test/package/guest" .
cmake -S guest -B build -DCMAKE_PREFIX_PATH="$PWD/prefix"
cmake --build build --parallel 2

check_first_example build/host
check_output $'host.proto\n64 64\n20\n30' build/host build/libplugin2.so build/libplugin3.so

exported() { nm --dynamic --defined-only --demangle build/libplugin2.so | grep -cE ' T runnel::|kernel_entry' || true; }
check_output 0 exported
foreign() { nm --demangle prefix/lib*/librunnel.a | grep -cE ' [A-Zu] (Eigen|flatbuffers|flexbuffers|fmt|google|hwy|protozero)::' || true; }
check_output 0 foreign
