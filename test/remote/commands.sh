#!/usr/bin/env bash
# `runnel serve` and `runnel run --remote`, and what a program without them says.
source "$(dirname "$0")/serving.sh"
runnel=$1 without_remote=$2
first=$source_dir/examples/first
files=$source_dir/test/fixtures/files

start_server "$runnel" --trace served.json --threads 2 --share-variables
"$runnel" run "$first/model" --feed "$first/x.npy" --fetch y --remote "$target" --out out --trace run.json
cmp out/0.npy "$first/expected.npy" || fail "the result is not TensorFlow's"

check_failure 1 'the feed "x" must have the shape' "$runnel" run "$files/tf2" --feed 'x=[[1,2,3]]' --remote "$target"

# What one run restores, the next one finds only if both share it.
read_b=("$runnel" run "$files/training/graph.pb" --fetch b/Read/ReadVariableOp --remote "$target")
"${read_b[@]}" --checkpoint "$files/training" >/dev/null
check_failure 1 "error: FailedPrecondition" "${read_b[@]}"
check_output "$("${read_b[@]}" --checkpoint "$files/training" --share)" "${read_b[@]}"
check_failure 1 "error: FailedPrecondition" "${read_b[@]}" --isolate
check_failure 1 "excludes" "${read_b[@]}" --threads 2

stop_server TERM || fail "the server exited with $?"
for trace in served.json run.json; do
  grep -q '"cat":"remote".*"name":"RunStep"' $trace || fail "$trace lacks the call"
  grep -q '"cat":"op".*"name":"MatMul' $trace || fail "$trace lacks the steps"
done

# By default a server shares nothing, and says so to a client that expects it to.
start_server "$runnel"
read_b=("$runnel" run "$files/training/graph.pb" --fetch b/Read/ReadVariableOp --remote "$target")
check_failure 1 "--share-variables" "${read_b[@]}" --checkpoint "$files/training" --share
check_failure 1 "--share-variables" "${read_b[@]}"
stop_server TERM || fail "the server exited with $?"

# A server that is killed in the middle of a step, once that has written a file.
cat >endless.pbtxt <<END
node { name: "path" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
       attr { key: "value" value { tensor { dtype: DT_STRING string_val: "$PWD/running" } } } }
node { name: "write" op: "WriteFile" input: "path" input: "path" }
node { name: "yes" op: "Const" input: "^write" attr { key: "dtype" value { type: DT_BOOL } }
       attr { key: "value" value { tensor { dtype: DT_BOOL bool_val: true } } } }
node { name: "loop" op: "While" input: "yes" attr { key: "cond" value { func { name: "same" } } }
       attr { key: "body" value { func { name: "same" } } } }
library { function { signature { name: "same" input_arg { name: "a" type: DT_BOOL } output_arg { name: "b" type: DT_BOOL } }
                     node_def { name: "both" op: "LogicalAnd" input: "a" input: "a" }
                     ret { key: "b" value: "both:z:0" } } }
END
start_server "$runnel" --allow-write .
endless=("$runnel" run endless.pbtxt --fetch loop --remote "$target" --timeout 60)
check_failure 1 "error: Unavailable: the connection to $target is lost" "${endless[@]}" &
client=$!
while [[ ! -e running ]] && kill -0 "$client"; do sleep 0.01; done
stop_server KILL || true
wait "$client"
check_failure 1 "error: Unavailable: cannot connect" "${endless[@]}"

if [[ -v RUNNEL_TESTS_IN_QEMU ]]; then
  echo "Skipped: --max-memory, since qemu-user ignores limits on memory."
else
  check_failure 1 "--max-memory" timeout 60 "$runnel" serve --listen 127.0.0.1:0 --calls 1000 --max-memory 50MB
fi
check_failure 1 "--allow-network" "$runnel" serve --listen 0.0.0.0:0
check_failure 1 "libnghttp2-dev" "$without_remote" serve --listen 127.0.0.1:0
check_failure 1 "libnghttp2-dev" "$without_remote" run "$first/model" --remote "$target"
