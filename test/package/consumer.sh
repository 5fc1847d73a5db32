# shellcheck shell=bash
# Sourced by the packaging tests, which get Runnel's build folder as their argument.

source "$(dirname "${BASH_SOURCE[0]}")/../programs/checks.sh"

# check_consumer installed|fetched CMAKE_ARGUMENT...: builds the first example as that project, and runs it.
check_consumer() {
  cp -R "$source_dir/test/package/$1" app
  cp "$source_dir/examples/first/main.cpp" app
  cmake -S app -B app-build "${@:2}"
  if grep -iE '^[^/#=]*(catch2|cuda|boost|cli_hpp)' app-build/CMakeCache.txt; then
    fail "Runnel looked for something that a dependency does not need"
  fi
  cmake --build app-build --parallel 2
  check_first_example app-build/app
}

# check_package PREFIX
check_package() {
  check_consumer installed -DCMAKE_PREFIX_PATH="$1"
  grep -qF "runnel_DIR:PATH=$1/" app-build/CMakeCache.txt || fail "find_package found another Runnel"
  if grep -rF "$source_dir/" "$1" --include='*.cmake'; then fail "the package points into the checkout"; fi
  "$1/bin/runnel" inspect model | grep MatMul || fail "the packaged program does not work"
}

# Copies the working tree as it is, without build folders, whether or not it is a git checkout.
copy_sources_to() {
  mkdir "$1"
  tar -c -C "$source_dir" --exclude=./.git --exclude='./build*' --exclude-tag-all=CMakeCache.txt . |
    tar -x -C "$1" --no-same-owner
}
