#!/usr/bin/env bash
# An install that has runnel::mpi.
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved
if readelf --dynamic moved/bin/runnel | grep libmpi; then fail "the program needs MPI"; fi

cp -R "$source_dir/test/package/mpi" .
cmake -S mpi -B mpi-build -DCMAKE_PREFIX_PATH="$PWD/moved"
cmake --build mpi-build
check_output $'42\n42' bash "$source_dir/test/mpi/on_ranks.sh" 2 "$PWD/mpi-build/app"

check_refusal "$PWD/moved" mpi libopenmpi-dev -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
