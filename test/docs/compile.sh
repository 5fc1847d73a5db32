#!/usr/bin/env bash
# Compiles every block of the manual that is marked `cpp`. One that defines a type or a function stands at the top of the
# file, and any other in a function of its own. Code for other libraries is marked `c++`.
source "$(dirname "$0")/../programs/checks.sh"

echo '#include "context.hpp"' >manual.cpp
awk '
  /^```cpp$/ { inside = 1; defines = 0; text = "#line " FNR + 1 " \"" FILENAME "\"\n"; next }
  inside && /^```/ {
    inside = 0
    sub(/int main\(/, "void main" ++blocks "(", text)
    print defines ? text : "namespace context { void block" blocks "() {\n" text "} }"
  }
  inside && /^#include/ { if ($0 !~ /implementation.hpp/) print; text = text "\n"; next }
  inside { defines = defines || /^(struct|class|template|static|int main)/; text = text $0 "\n" }
  END { if (blocks < 30) print "#error the blocks were not found" }
' "$source_dir/README.md" "$source_dir"/docs/*.md >>manual.cpp

"$1" kernels "$source_dir/examples/first/model" --namespace network --out network.hpp --embed network.cpp
"$CXX" -std=c++20 -fsyntax-only -DRUNNEL_WITH_CUDA -I "$source_dir/include" -I "$source_dir/test/docs" manual.cpp
