#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

command=$(grep '^g++ .*runnel\.cpp' "$source_dir/docs/building.md") || fail "docs/building.md has no such command"
echo "$command"

copy_sources_to runnel
cp "$source_dir/examples/first/main.cpp" .
echo '#include <runnel/implementation.hpp>' >runnel.cpp
# Optimising the whole library as one file would take minutes more, and show nothing new.
bash -c "\"\$CXX\" ${command#g++ } -O0"
check_first_example ./app
check_cannot_decode_images ./app
