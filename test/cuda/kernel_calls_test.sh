#!/usr/bin/env bash
# Usage: kernel_calls_test.sh NVCC SOURCE_DIR
#
# nvcc says nothing when a constexpr function calls one that only the host has: it drops the branch with the call.
# Unoptimised, such a call shows in the PTX as one through a pointer, of which the kernels have no other.
set -euo pipefail

nvcc=$1
root=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints the device functions of a file that have such a call.
lost_calls() {
  "$nvcc" -std=c++20 --expt-relaxed-constexpr -DRUNNEL_WITH_CUDA -I"$root/include" -G -ptx "$1" -o "$work/out.ptx"
  awk '/\.(func|entry) / { name = $NF } /\.callprototype/ { print name }' "$work/out.ptx"
}

cat > "$work/bad.cu" << 'END'
float on_host(float);
template <class T>
constexpr T apply(T x) { return x < 0 ? on_host(x) : x; }
__global__ void kernel(float* x) { *x = apply(*x); }
END
found=$(lost_calls "$work/bad.cu")
if [[ -z $found ]]; then
  echo "This nvcc shows a lost call in some other way, so the test must change." >&2
  exit 1
fi

printf '#include "%s"\n' "$root"/cuda/*.cu > "$work/all.cu"
found=$(lost_calls "$work/all.cu")
if [[ -n $found ]]; then
  echo "These functions call one that the GPU does not have:" >&2
  tr -d '(' <<< "$found" | sort -u | c++filt >&2
  exit 1
fi
