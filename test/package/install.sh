#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved
check_package "$PWD/moved"

# headers_alone.sh compiles this from a checkout. An install keeps the same files elsewhere, and must find them.
echo '#include <runnel/implementation.hpp>' >runnel.cpp
"$CXX" -std=c++20 -M -I moved/include -isystem /usr/include/eigen3 runnel.cpp >dependencies
grep -q moved/include/runnel/compiled/vector/target.inl dependencies || fail "the install lacks the compiled part"

cp -R "$source_dir/test/package/testing" .
cmake -S testing -B testing-build -DCMAKE_PREFIX_PATH="$PWD/moved"
cmake --build testing-build
check_output "-2 after 1 upload" testing-build/app

check_refusal "$PWD/moved" rocm 'no component "rocm"'
[[ -e moved/bin/runnel-cuda ]] || check_refusal "$PWD/moved" cuda RUNNEL_CUDA=ON

# Without runnel::cuda, each of its headers gives one error, which says what to do.
for header in moved/include/runnel/cuda/*.hpp; do
  "$CXX" -std=c++20 -fsyntax-only -I moved/include -include "$header" -x c++ /dev/null 2>errors || true
  check_output 1 grep -c 'error:' errors
  grep 'error:.*COMPONENTS cuda' errors || fail "$header does not say what to do"
done
