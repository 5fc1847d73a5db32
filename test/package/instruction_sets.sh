#!/usr/bin/env bash
# RUNNEL_INSTRUCTION_SETS: only the chosen loops are compiled, they work, and a processor without them gets an error.
source "$(dirname "$0")/consumer.sh"

check_failure 1 'has "avx3", which is not one of' cmake -S "$source_dir" -B refused -DRUNNEL_INSTRUCTION_SETS="avx2;avx3"

[[ $("$CXX" -dumpmachine) == x86_64* ]] || exit 0
compile() { "$CXX" -std=c++20 -I "$source_dir/include" -c "${@:2}" "$source_dir/$1"; }
check_failure 1 "names no instruction set of this architecture" \
  compile detail/vector/instruction_set.cpp -DRUNNEL_INSTRUCTION_SETS=neon

chosen=-DRUNNEL_INSTRUCTION_SETS=sse4,neon
compile detail/vector/loops.cpp "$chosen"
compiled_sets() { nm --demangle --defined-only loops.o | grep -oE 'runnel::detail::N_[A-Z0-9_]+' | sort -u; }
check_output runnel::detail::N_SSE4 compiled_sets

# These two objects take the place of the library's, which saves building all of it again.
library=$1/librunnel.a
link() {
  "$CXX" main.o loops.o instruction_set.o "$library" -Wl,--allow-multiple-definition,--gc-sections -ljpeg -lpng -lgif -lz \
    -pthread -o app
}
compile examples/first/main.cpp
compile detail/vector/instruction_set.cpp "$chosen"
link
check_first_example ./app

# As on a processor that has no extension at all.
compile detail/vector/instruction_set.cpp "$chosen" '-D__builtin_cpu_supports(feature)=false'
link
check_failure 134 "this build of Runnel has only the instruction sets [sse4], which this processor lacks" ./app
