# shellcheck shell=bash
# What .ci/run, tools/test-matrix and tools/test-gpu share.

source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.sh"

# Puts the pinned Python tools first on the path.
use_python_tools() {
  local venv=$root/build-ci/venv
  install_packages ca-certificates python3-venv
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/.ci/requirements.txt"
  PATH=$venv/bin:$PATH
}

# Puts nvcc on the path. A machine without CUDA 13 gets it from NVIDIA's wheels, which need no driver.
use_cuda() {
  local wheels=$root/build-ci/nvidia requirements=$root/.ci/cuda-requirements.txt
  PATH=$PATH:/usr/local/cuda/bin
  if [[ $(nvcc --version 2>&1) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 13)); then return; fi
  if ! cmp -s "$requirements" "$wheels/requirements.txt"; then
    echo "Installing CUDA in $wheels" >&2
    rm -rf "$wheels"
    python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$wheels" -r "$requirements"
    # nvcc and CMake look for these names.
    ln -s lib "$wheels/nvidia/cu13/lib64"
    ln -s libcudart.so.13 "$wheels/nvidia/cu13/lib/libcudart.so"
    cp "$requirements" "$wheels/requirements.txt"
  fi
  export PYTHONPATH=$wheels
  PATH=$wheels/nvidia/cu13/bin:$PATH
}

# Nothing runs on a GPU here, so one kind of GPU is enough.
# shellcheck disable=SC2034
cuda_options=(-DRUNNEL_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=80-real)

# The suites that Runnel is meant to pass.
conformance_folder=$root/../shared/conformance
conformance_suites=(ops/{core,extended,training} graphs/{basics,control_flow,datasets,functions,state,training}.npz models/{frozen,saved,public}
  reports tflite today)

checker_python=(python3)

# check_suites PROGRAM FLAGS CHECK_ARGUMENT...
check_suites() {
  if [[ ! -d $conformance_folder ]]; then
    echo "Skipped: the conformance suites are not in ../shared."
    exit $skip_status
  fi
  echo "${1##*/} $2: ${conformance_suites[*]}"
  echo "Leaving out reports/fused_pad_conv and fused_resize_pad_conv, which expect the first image's result for the second."
  "${checker_python[@]}" "$conformance_folder/check" "$1" "${conformance_suites[@]/#/"$conformance_folder/"}" \
    -k '^(?!reports/fused_(resize_)?pad_conv$)' --flags="$2" "${@:3}"
}

# run_conformance PROGRAM CHECK_ARGUMENT...: with and without the optimiser, and on threads.
run_conformance() {
  local flags status=0
  for flags in "" --no-optimize "--threads 2" "--threads 4 --executor parallel"; do
    check_suites "$1" "$flags" "${@:2}" || status=1
  done
  return $status
}

# Sanitizers report and carry on unless they are told to stop.
# With clang, so that one build serves the tests and libFuzzer.
address_sanitizer_flags="-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
# shellcheck disable=SC2034
address_sanitizer_options=(-DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$address_sanitizer_flags")
# shellcheck disable=SC2034
fuzz_packages=(clang-19 libclang-rt-19-dev)
# shellcheck disable=SC2034
thread_sanitizer_flags="-O1 -g1 -fsanitize=thread -Wno-tsan"  # which would warn of each fence in Boost.Asio

# fuzz_target BUILD LIBFUZZER_FLAGS TARGET
fuzz_target() {
  local folder=$1/$3 status=0
  mkdir -p "$folder/corpus"
  # shellcheck disable=SC2086  # there may be several flags
  ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=5 UBSAN_OPTIONS=print_stacktrace=1 \
    "$1/bin/runnel_fuzz" --target="$3" --seeds="$folder/seeds" $2 -max_len=65536 -timeout=60 -malloc_limit_mb=256 \
    -artifact_prefix="$folder/" "$folder/corpus" "$folder/seeds" >"$folder/log" 2>&1 || status=1
  ((status == 0)) || tail -n 60 "$folder/log"
  echo "$3: $(grep '^Done' "$folder/log" || echo FAILED), $(grep -o 'cov: [0-9]*' "$folder/log" | tail -n 1)"
  return $status
}

# fuzz_each BUILD LIBFUZZER_FLAGS [TARGET...]: one on each core.
fuzz_each() {
  export -f fuzz_target
  if (($# > 2)); then printf '%s\n' "${@:3}"; else "$1/bin/runnel_fuzz"; fi |
    xargs -n 1 -P "$(getconf _NPROCESSORS_ONLN)" bash -c 'fuzz_target "$@"' - "$1" "$2"
}

skip_status=77
outcomes=()

# step NAME COMMAND...: runs it, and goes on to the next step whatever happens. Its first failing command ends it.
step() {
  local start=$SECONDS status outcome=failed
  echo "== $1"
  set +e
  (
    set -e
    "${@:2}"
  )
  status=$?
  set -e
  ((status != 0)) || outcome=passed
  ((status != skip_status)) || outcome=skipped
  outcomes+=("$(printf '%-8s %5d s  %s' $outcome $((SECONDS - start)) "$1")")
  echo "${outcomes[-1]}"
}

# Lists the steps, and fails if one did.
summarize() {
  count() { printf '%s\n' "${outcomes[@]}" | grep -c "^$1" || true; }
  printf '%s\n' "== summary" "${outcomes[@]}"
  echo "$(count passed) passed, $(count failed) failed, $(count skipped) skipped"
  (($(count failed) == 0))
}
