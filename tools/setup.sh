# shellcheck shell=bash
# Sourced by the scripts beside it and by .ci/run.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

header_packages=(libeigen3-dev libflatbuffers-dev libhwy-dev libprotozero-dev nlohmann-json3-dev)
codec_packages=(libgif-dev libjpeg62-turbo-dev libpng-dev zlib1g-dev)
build_packages=(g++ cmake ninja-build ccache "${codec_packages[@]}" "${header_packages[@]}")
# shellcheck disable=SC2034  # for the scripts that source this
test_packages=("${build_packages[@]}" catch2 git libboost-dev libcli11-dev libfmt-dev libnghttp2-dev
  libprotobuf-dev libtbb-dev locales netpbm pkgconf)

# install_packages PACKAGE...: on Debian, installs those that are missing. Elsewhere it lists them all.
install_packages() {
  if ! grep -sqx ID=debian /etc/os-release; then
    echo "This is not Debian, so nothing is installed. You need what Debian calls: $*" >&2
    return
  fi

  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing the missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
      exit 1
    fi
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER CMAKE_ARGUMENT...
configure() {
  local launcher
  launcher=$(command -v ccache) || true
  CMAKE_CUDA_COMPILER_LAUNCHER=$launcher cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" "${@:2}"
}

test_build=$root/build-test

build_for_tests() {
  install_packages "${test_packages[@]}" libopenmpi-dev openmpi-bin
  configure "$test_build" -DRUNNEL_BUILD_TESTS=ON -DRUNNEL_WERROR=ON -DRUNNEL_CUDA=OFF -DRUNNEL_MPI=ON -DRUNNEL_REMOTE=ON
  cmake --build "$test_build"
}

# run_ctest FOLDER CTEST_ARGUMENT...: ends with a count, since ctest's own takes a skipped test for one that passed.
run_ctest() {
  local status=0 log=$1/ctest.log
  ctest --test-dir "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" --output-on-failure --no-tests=error \
    --no-label-summary --output-log "$log" "${@:2}" || status=$?
  awk '/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: / { ++count[/ Passed +[0-9.]+ sec$/ ? 1 : /\*\*\*Skipped/ ? 3 : 2] }
    END { printf "tests: %d passed, %d failed, %d skipped\n", count[1], count[2], count[3] }' "$log"
  return $status
}
