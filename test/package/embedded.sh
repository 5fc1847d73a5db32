#!/usr/bin/env bash
# examples/embedded: a dense network within its size, and then a SavedModel and a .tflite file in its place.
source "$(dirname "$0")/consumer.sh"

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
cp -R "$source_dir/examples/embedded" .
build() {
  cmake -S embedded -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_BUILD_TYPE="$1"  -DMODEL="$PWD/the network"
  cmake --build build --parallel 2
}

cp "$source_dir/examples/first/model" "the network"
build MinSizeRel
check_first_example build/app
check_output "" image_libraries_of build/app
strip build/app
# The figure is g++ 12's, and other compilers give other sizes. bench/sizes measures the benchmark's own models.
echo "The program has $(stat -c %s build/app) bytes."
[[ $("$CXX" -dumpversion) != 12* || $("$CXX" --version) != *"Free Software"* ]] || (($(stat -c %s build/app) <= 800000)) ||
  fail "the program has $(stat -c %s build/app) bytes"

rm "the network"
cp -R "$source_dir/examples/stream/model" "the network"
build None
# The signal as one block.
LC_ALL=C sed '1s/(1000,), }     /(1, 1000, 1), }/' "$source_dir/examples/stream/signal.npy" >x.npy
prefix/bin/runnel run "the network" --feed x.npy --out expected
rm -r "the network"
build/app
cmp y.npy expected/0.npy || fail "the embedded SavedModel gives another result"

cp "$source_dir/test/fixtures/tflite/dynamic.tflite" "the network"
build None
# Its input is 128 wide, so the start of the signal serves as two rows.
LC_ALL=C sed '1s/(1000,), }  /(2, 128), } /' "$source_dir/examples/stream/signal.npy" | head -c $((128 + 2 * 128 * 4)) >x.npy
prefix/bin/runnel run "the network" --feed x.npy --out expected
rm "the network"
build/app
cmp y.npy expected/0.npy || fail "the embedded .tflite model gives another result"
