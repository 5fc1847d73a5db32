# shellcheck shell=bash
# What .ci/run and tools/test-matrix share.

source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.sh"

# Puts the pinned Python tools first on the path.
use_python_tools() {
  local venv=$root/build-ci/venv
  install_packages ca-certificates python3-venv
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/.ci/requirements.txt"
  PATH=$venv/bin:$PATH
}

# run_conformance PROGRAM CHECK_ARGUMENT...: the suites that Runnel is meant to pass, with and without its optimiser,
# and on threads.
run_conformance() {
  local folder=$root/../shared/conformance flags status=0
  local suites=(ops/{core,extended} graphs/{basics,control_flow,functions,state}.npz models/{frozen,saved,public})
  if [[ ! -d $folder ]]; then
    echo "The conformance suites are not in ../shared."
    return $skip_status
  fi
  echo "Leaving out Round/04_i32: it expects the zeros that TensorFlow 2.17 and later give for Round of integers," \
    "which is a bug (https://github.com/tensorflow/tensorflow/issues/74789)."
  for flags in "" --no-optimize "--threads 2" "--threads 4 --executor parallel"; do
    echo "${suites[*]} $flags"
    python3 "$folder/check" "$1" "${suites[@]/#/"$folder/"}" -k '^(?!Round/04_i32$)' --flags="$flags" "${@:2}" ||
      status=1
  done
  return $status
}

# Sanitizers report and carry on unless they are told to stop.
# shellcheck disable=SC2034
address_sanitizer_flags="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
# shellcheck disable=SC2034
thread_sanitizer_flags="-O1 -g1 -fsanitize=thread"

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
