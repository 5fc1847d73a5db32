#!/usr/bin/env bash
# Small files that ask for too much are refused under a cap on memory and on the processor's time.
source "$(dirname "$0")/checks.sh"
runnel=$1

capped() { (ulimit -v 300000 -t 5 && exec "$runnel" "$@"); }
constant() { echo "node { name: '$1' op: 'Const' attr { key: 'value' value { tensor { $2 } } } }"; }

constant y "dtype: DT_FLOAT tensor_shape { dim { size: 274877906944 } } float_val: 1" >terabyte
check_failure 1 "ResourceExhausted" capped run terabyte --fetch y
capped inspect terabyte >/dev/null || fail "inspect cannot show it"

{
  constant dims "dtype: DT_INT64 tensor_shape { dim { size: 1 } } int64_val: 50000000000"
  constant one "dtype: DT_FLOAT float_val: 1"
  echo "node { name: 'y' op: 'Fill' input: 'dims' input: 'one' }"
} >filling
check_failure 1 "the limit \`tensor_bytes\` of 8589934592" capped run filling
check_failure 1 "the limit \`total_bytes\`" capped run filling --limit-tensor-bytes 1TB
check_failure 1 "cannot allocate" capped run filling --limit-tensor-bytes 1TB --limit-total-bytes 1TB
check_failure 1 "the limit \`nodes\` of 2" capped run filling --limit-nodes 2

{
  printf "node { name: 'y' op: 'NoOp' "
  for _ in {1..20000}; do printf "attr { key: 'f' value { func { "; done
} >nested
check_failure 1 "deep" capped run nested --target y

printf "\x93NUMPY\1\0\x46\0%-69s\n" "{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999,), }" >x.npy
check_failure 1 "x.npy" capped run "$source_dir/examples/first/model" --feed x.npy
