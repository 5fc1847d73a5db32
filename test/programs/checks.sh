# shellcheck shell=bash
# Sourced by the tests that run whole programs. It moves to a scratch folder outside the checkout.

set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d -t 'runnel test.XXXXXX')
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# check_output EXPECTED COMMAND...
check_output() {
  local got
  got=$("${@:2}") || fail "${*:2} exited with $?"
  diff -u <(echo "$1") <(echo "$got") || fail "${*:2} printed something else"
}

# check_failure STATUS PART_OF_MESSAGE COMMAND...
check_failure() {
  local status=0 message
  message=$("${@:3}" 2>&1 >/dev/null) || status=$?
  [[ $status == "$1" ]] || fail "${*:3} exited with $status, not $1: $message"
  [[ $message == *"$2"* ]] || fail "${*:3} did not say '$2', but: $message"
}

# check_first_example COMMAND...: it must write what TensorFlow computed.
check_first_example() {
  cp "$source_dir"/examples/first/{model,x.npy} .
  rm -f y.npy
  "$@" || fail "$* exited with $?"
  cmp y.npy "$source_dir/examples/first/expected.npy" || fail "$* did not write TensorFlow's result"
}

# image_libraries_of PROGRAM: those of the three that it needs when it starts.
image_libraries_of() { readelf --dynamic "$1" | sed -nE 's/.*\[lib(jpeg|png|gif).*/\1/p' | sort; }

# check_cannot_decode_images COMMAND...: the first example, built without the image ops, must say how to get them.
check_cannot_decode_images() {
  echo 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "file" op: "AsString" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "y" op: "DecodePng" input: "file" }' >model
  check_failure 134 "-DRUNNEL_IMAGES=ON; or, from the headers alone, define RUNNEL_WITH_IMAGES" "$@"
}

# Writes 100 examples for the training example, in the folder "data".
write_training_data() {
  local part
  mkdir data
  for part in train t10k; do
    { printf '\0\0\10\3\0\0\0\144\0\0\0\34\0\0\0\34' && seq 100000 119999 | tr -d '\n' | cut -c-78400; } |
      gzip >"data/$part-images-idx3-ubyte.gz"
    { printf '\0\0\10\1\0\0\0\144' && for _ in {1..20}; do printf '\1\3\5\7\11'; done; } |
      gzip >"data/$part-labels-idx1-ubyte.gz"
  done
}
