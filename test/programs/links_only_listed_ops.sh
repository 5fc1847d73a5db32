#!/usr/bin/env bash
# Usage: links_only_listed_ops.sh EXAMPLE_POLICIES PROGRAM_WITH_STANDARD_KERNELS
source "$(dirname "$0")/checks.sh"
export LC_ALL=C

ops_declared_in() { grep -rhoP 'string_view name = "_?\K\w+' "$@" | sort -u; }

# Every set has the structural ops, which have no kernels.
ops_declared_in "$source_dir"/include/runnel/ops/{structure,control_flow}.hpp >structural
ops_declared_in "$source_dir/include/runnel/ops" | comm -23 - structural >ops

# BiasAdd's own kernel adds with loops that are named after AddV2. Anything else of that op still counts.
ops_in_symbols() {
  nm --demangle "$1" | grep -vE '(scalar_binary|binary_loop)<runnel::ops::AddV2,' |
    grep -oP 'runnel::ops::\K\w+' | sort -u | comm -23 - structural
}

# Five names are in every program. A graph without a signature has its outputs guessed, and that knows that an Assert
# has none. The simplifier looks for Shape, and the importer for an anonymous VarHandleOp. The loops of composed ops count
# their trips with AddV2 and Less. A name of two letters, such as Lu, can occur by chance among the offsets of a jump table.
ops_in_strings() {
  objcopy --output-target=binary --only-section=.rodata "$1" constants
  strings --bytes=3 constants | sort -u | comm -12 - ops | grep -vxE 'AddV2|Assert|Less|Shape|VarHandleOp'
}

searches=(ops_in_symbols ops_in_strings)
if [[ $(readelf --string-dump=.comment "$1") == *clang* ]]; then
  echo "Skipped: the search of strings. clang puts all of a file's in one section, so the linker keeps those of unused code."
  searches=(ops_in_symbols)
fi

for find_ops in "${searches[@]}"; do
  check_output $'BiasAdd\nMatMul\nRelu' "$find_ops" "$1"

  # The search must be able to see other ops. It cannot see all: the linker stores "Add" as the end of "BiasAdd".
  seen=$("$find_ops" "$2" | wc -l)
  total=$(wc -l <ops)
  echo "$find_ops sees $seen of $total ops in a program with StandardKernels"
  ((seen > total * 3 / 4)) || fail "$find_ops misses ops that are linked"
done

calls_zlib() { nm "$1" | grep -c ' inflateInit' || true; }
check_output 0 calls_zlib "$1"
check_output 1 calls_zlib "$2"

check_output "" image_libraries_of "$1"
check_output $'gif\njpeg\npng' image_libraries_of "$2"
