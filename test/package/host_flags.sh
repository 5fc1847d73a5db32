#!/usr/bin/env bash
# Whatever a host's floating-point flags are, kernels give the library's own bits, or do not compile.
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
cp -R "$source_dir/test/package/host_flags" host
read -ra runnel < <(PKG_CONFIG_PATH=$(dirname "$(find prefix -name runnel.pc)") pkg-config --cflags --libs runnel)

run_with() { "$CXX" -std=c++20 host/main.cpp "$@" "${runnel[@]}" -o app && ./app host/model.pbtxt; }

expected=$(run_with -ffast-math)
[[ $expected == 1000* ]] || fail "StandardKernels do not find the NaN"
check_output "$expected" run_with -DBY_HAND -O2 -march=native

check_refused() { check_failure 1 "-ffast-math" "$CXX" -std=c++20 -fsyntax-only -Wfatal-errors -I prefix/include "$@"; }
check_refused -DBY_HAND -ffinite-math-only host/main.cpp
check_refused -Ofast -isystem /usr/include/eigen3 -x c++ prefix/include/runnel/implementation.hpp

# Each of the other parts must be refused, or be without effect. Which it is depends on the compiler.
parts=(-funsafe-math-optimizations -freciprocal-math -fno-signed-zeros)
[[ $("$CXX" --version) != *clang* ]] || parts+=(-fno-honor-nans -fno-honor-infinities)
for part in "${parts[@]}"; do
  said=$(run_with -Wfatal-errors -DBY_HAND -O2 -march=native "$part" 2>&1) || true
  [[ $said == *"$expected" || $said == *"with -fno-fast-math"* ]] || fail "with $part: $said"
done

added_model_with() {
  { cmake -S host -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" "$@" && cmake --build build --parallel 2; } >&2
  build/app host/model.pbtxt
}
check_output "$expected" added_model_with -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS=-ffast-math
check_output "$expected" added_model_with -DCMAKE_BUILD_TYPE=Release -DTARGET_FLAGS="-Ofast;-march=native"
