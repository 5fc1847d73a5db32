#!/usr/bin/env bash
# A misspelt hook of an op or a kernel does not compile, and the error names the right spelling.
source "$(dirname "$0")/checks.sh"

python3 "$source_dir/tools/make_near_misses.py" --check

cases=$source_dir/test/programs/misspelt_hooks.cpp
compile=("$CXX" -std=c++20 -fsyntax-only -I "$source_dir/include" "$cases")
[[ $("$CXX" --version) != *clang* ]] || compile+=(-ferror-limit=0)

"${compile[@]}" -Wall -Wextra -Werror -Wno-unused || fail "correct ops do not compile"

# One compilation finds all the mistakes. Each text must be in as many errors as there are comments that name it.
if "${compile[@]}" -DMISTAKES 2>said; then fail "the mistakes compile"; fi
while read -r expected text; do
  found=$(grep ': error: ' said | grep -cF -- "$text") || true
  ((found == expected)) || fail "$found errors say '$text', not $expected: $(grep ': error: ' said)"
done < <(sed -n 's|.*// error: ||p' "$cases" | sort | uniq -c)
