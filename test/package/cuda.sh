#!/usr/bin/env bash
# An install that has runnel::cuda. The programs see no GPU here, whether or not the machine has one.
source "$(dirname "$0")/consumer.sh"
export CUDA_VISIBLE_DEVICES=

cmake --install "$1" --prefix "$PWD/prefix" >/dev/null
mv prefix moved

# A project that does not ask for CUDA neither looks for it nor gets any.
check_package "$PWD/moved"
check_output "" traces_of_cuda moved/bin/runnel

cp -R "$source_dir/examples/cuda" example
cmake -S example -B example-build -DCMAKE_PREFIX_PATH="$PWD/moved"
cmake --build example-build
traces_of_cuda example-build/all_reduce >traces
for expected in libcudart libnccl ncclAllReduce cuptiActivityEnable runnel::cuda::Gpu; do
  grep -q "$expected" traces || fail "the search for CUDA does not see $expected in a program that has it"
done

check_failure 1 "error: Unavailable: there is no GPU to run on" example-build/all_reduce
check_failure 1 "error: Unavailable: there is no GPU to run on" moved/bin/runnel-cuda run model --feed x=x.npy --fetch y

check_refusal "$PWD/moved" cuda "needs the CUDA toolkit" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
