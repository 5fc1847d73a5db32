# shellcheck shell=bash
# Sourced by the scripts beside it and by .ci/run.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

header_packages=(libeigen3-dev libflatbuffers-dev libhwy-dev libprotozero-dev nlohmann-json3-dev)
# Such as "ubuntu debian" for Ubuntu.
# shellcheck source=/dev/null
systems=$(source "${RUNNEL_OS_RELEASE:-/etc/os-release}" 2>/dev/null && echo "${ID-} ${ID_LIKE-}") || true
jpeg_package=libjpeg62-turbo-dev
[[ $systems != *ubuntu* ]] || jpeg_package=libjpeg-turbo8-dev

codec_packages=(libgif-dev "$jpeg_package" libpng-dev zlib1g-dev)
format_packages=(libarchive-dev libcsv-dev libsndfile1-dev)
build_packages=(g++ cmake ninja-build ccache "${codec_packages[@]}" "${header_packages[@]}")
# shellcheck disable=SC2034  # for the scripts that source this
test_packages=("${build_packages[@]}" "${format_packages[@]}" bsdutils catch2 git libboost-dev libcli11-dev libfmt-dev
  libnghttp2-dev libprotobuf-dev libtbb-dev locales netpbm pkgconf python3)

# How a package shows itself on a system without apt: as one of these <headers> or commands, or else as the command of its
# own name. One with none is not needed there.
declare -A signs_of=([bsdutils]=script [ca-certificates]='' [catch2]='<catch2/catch.hpp> <catch2/catch_all.hpp>' [ccache]=''
  [g++]=${CXX:-c++} [libarchive-dev]='<archive.h>' [libbenchmark-dev]='<benchmark/benchmark.h>'
  [libboost-dev]='<boost/version.hpp>' [libclang-rt-19-dev]='' [libcli11-dev]='<CLI/CLI.hpp>' [libcsv-dev]='<csv.h>'
  [libeigen3-dev]='<eigen3/Eigen/Core> <Eigen/Core>' [libflatbuffers-dev]='<flatbuffers/flexbuffers.h>'
  [libfmt-dev]='<fmt/format.h>' [libgif-dev]='<gif_lib.h>' [libhwy-dev]='<hwy/highway.h>' [$jpeg_package]='<jpeglib.h>'
  [libnghttp2-dev]='<nghttp2/nghttp2.h>' [libopenmpi-dev]=mpicxx [libpng-dev]='<png.h>'
  [libprotobuf-dev]='<google/protobuf/message.h>' [libprotozero-dev]='<protozero/pbf_reader.hpp>'
  [libsndfile1-dev]='<sndfile.hh>' [libtbb-dev]='<tbb/task_arena.h>' [llvm-19]=llvm-symbolizer-19 [locales]=localedef [netpbm]=pngtopam
  [ninja-build]=ninja [nlohmann-json3-dev]='<nlohmann/json.hpp>' [openmpi-bin]=mpirun [pkgconf]=pkg-config
  [python3-venv]=python3 [qemu-user]=qemu-aarch64 [zlib1g-dev]='<zlib.h>')

has_sign() {
  if [[ $1 == \<* ]]; then
    printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | "${CXX:-c++}" -E -x c++ - &>/dev/null
  else
    command -v "$1" >/dev/null
  fi
}

# require_packages PACKAGE...: stops with the list of those that are missing.
require_packages() {
  local package sign signs missing=()
  for package in "$@"; do
    read -ra signs <<<"${signs_of[$package]-$package}"
    ((${#signs[@]} > 0)) || continue
    for sign in "${signs[@]}"; do ! has_sign "$sign" || continue 2; done
    missing+=("  ${signs[0]}, which Debian has in $package")
  done
  ((${#missing[@]} > 0)) || return 0
  printf '%s\n' "This is neither Debian nor Ubuntu, so nothing is installed for you. Install these, and run it again:" \
    "${missing[@]}" >&2
  exit 1
}

# install_packages PACKAGE...: on Debian and Ubuntu, installs those that are missing.
install_packages() {
  if [[ ! $systems =~ debian|ubuntu ]]; then
    require_packages "$@"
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
  configure "$test_build" -DRUNNEL_BUILD_TESTS=ON -DRUNNEL_WERROR=ON -DRUNNEL_CUDA=OFF -DRUNNEL_MPI=ON -DRUNNEL_REMOTE=ON \
    -DRUNNEL_PROGRAM_FORMATS=ON
  cmake --build "$test_build"
}

# run_ctest FOLDER CTEST_ARGUMENT...: ends with a count, since ctest's own takes a skipped test for one that passed.
run_ctest() {
  local status=0 log=$1/ctest.log
  # The timeout only ends a test that hangs, so that the run names it. Under a sanitizer, the slowest needs half of it.
  ctest --test-dir "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" --output-on-failure --no-tests=error --timeout 2400 \
    --no-label-summary --output-log "$log" "${@:2}" || status=$?
  awk '/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: / { ++count[/ Passed +[0-9.]+ sec$/ ? 1 : /\*\*\*Skipped/ ? 3 : 2] }
    END { printf "tests: %d passed, %d failed, %d skipped\n", count[1], count[2], count[3] }' "$log"
  return $status
}
