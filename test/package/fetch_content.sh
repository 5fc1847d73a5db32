#!/usr/bin/env bash
source "$(dirname "$0")/consumer.sh"

# Neither the user's hooks and settings nor, when a hook runs the tests, their repository may be touched.
export GIT_CONFIG_GLOBAL=/dev/null
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE

copy_sources_to repository
git -C repository init --quiet --initial-branch=main
git -C repository add --all
git -C repository -c user.name=test -c user.email=test@example.invalid commit --quiet --message="The working tree"

# Not optimising saves most of the time, and shows what links only when it is inlined. The base folder lets ccache
# know the files again, although each run has them in a new place.
export CCACHE_BASEDIR=$scratch
check_consumer fetched -DREPOSITORY="file://$PWD/repository" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0

ctest --test-dir app-build --show-only | grep -x 'Total Tests: 0' || fail "Runnel added tests to its host"
check_output "" find app-build/_deps/runnel-build -type f -perm -u+x
