#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

# Neither the user's hooks and settings nor, when a hook runs the tests, their repository may be touched.
export GIT_CONFIG_GLOBAL=/dev/null
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE

copy_sources_to repository
git -C repository init --quiet --initial-branch=main
git -C repository add --all
git -C repository -c user.name=test -c user.email=test@example.invalid commit --quiet --message="The working tree"

# The library has just been compiled, and headers_alone.sh compiles it without optimisation, so most of it is reused.
check_consumer fetched -DREPOSITORY="file://$PWD/repository" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
  -DRUNNEL_IMAGES=OFF -DCMAKE_CXX_COMPILER_LAUNCHER="bash;$source_dir/test/package/reuse_objects.sh;$1"
if grep -E '^(JPEG|PNG|GIF)_' app-build/CMakeCache.txt; then fail "Runnel looked for a library that it was told to leave out"; fi
check_cannot_decode_images app-build/app

ctest --test-dir app-build --show-only | grep -x 'Total Tests: 0' || fail "Runnel added tests to its host"
check_output "" find app-build/_deps/runnel-build -type f -perm -u+x
