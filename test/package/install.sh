#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved
check_package "$PWD/moved"

# headers_alone.sh compiles this from a checkout. An install keeps the same files elsewhere, and must find them.
echo '#include <runnel/implementation.hpp>' >runnel.cpp
"$CXX" -std=c++20 -M -I moved/include -isystem /usr/include/eigen3 runnel.cpp >dependencies
grep -q moved/include/runnel/compiled/vector/target.inl dependencies || fail "the install lacks the compiled part"
