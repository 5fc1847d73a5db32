#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

command=$(grep '^g++ .*runnel\.cpp' "$source_dir/docs/building.md") || fail "docs/building.md has no such command"
echo "$command"

copy_sources_to runnel
cp "$source_dir/examples/first/main.cpp" .
echo '#include <runnel/implementation.hpp>' >runnel.cpp
bash -c "\"\$CXX\" ${command#g++ }"
check_first_example ./app
