# shellcheck shell=bash
# Sourced by the packaging tests, which get Runnel's build folder as their argument.

source "$(dirname "${BASH_SOURCE[0]}")/../programs/checks.sh"

# traces_of_cuda PROGRAM: the libraries and symbols in it that are NVIDIA's, or those of runnel::cuda.
traces_of_cuda() {
  local listing
  listing=$(readelf --dynamic "$1" && nm --demangle "$1") || return
  grep -E '\[lib(cu|nccl|nv)|\b_*(cuda[A-Z]|cu[A-Z]|cublas|cudnn|cupti|nccl[A-Z]|nvrtc|nvtx)|::(cuda|nvidia)::' <<<"$listing" ||
    true
}

# check_consumer installed|fetched CMAKE_ARGUMENT...: builds the first example as that project, and runs it.
check_consumer() {
  cp -R "$source_dir/test/package/$1" app
  cp "$source_dir/examples/first/main.cpp" app
  cmake -S app -B app-build "${@:2}"
  if grep -iE '^[^/#=]*(catch2|cuda|boost|nghttp2|cli_hpp|mpi_|mpiexec)' app-build/CMakeCache.txt |
    grep -vx RUNNEL_CUDA:BOOL=OFF; then
    fail "Runnel looked for something that a dependency does not need"
  fi
  cmake --build app-build --parallel 2
  check_first_example app-build/app
  check_output "" traces_of_cuda app-build/app
}

# check_package PREFIX
check_package() {
  check_consumer installed -DCMAKE_PREFIX_PATH="$1"
  grep -qF "runnel_DIR:PATH=$1/" app-build/CMakeCache.txt || fail "find_package found another Runnel"
  if grep -rF "$source_dir/" "$1" --include='*.cmake'; then fail "the package points into the checkout"; fi
  "$1/bin/runnel" inspect model | grep MatMul || fail "the packaged program does not work"
}

# check_refusal PREFIX COMPONENT PART_OF_MESSAGE CMAKE_ARGUMENT...: find_package must say why it has no such component.
check_refusal() {
  rm -rf refused
  mkdir refused
  printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(app LANGUAGES CXX)' \
    "find_package(runnel REQUIRED COMPONENTS $2)" >refused/CMakeLists.txt
  check_failure 1 "$3" cmake -S refused -B refused/build -DCMAKE_PREFIX_PATH="$1" "${@:4}"
}

# Copies the working tree as it is, without build folders, whether or not it is a git checkout.
copy_sources_to() {
  mkdir "$1"
  tar -c -C "$source_dir" --exclude=./.git --exclude='./build*' --exclude-tag-all=CMakeCache.txt . |
    tar -x -C "$1" --no-same-owner
}
