#!/usr/bin/env bash
# reuse_objects.sh BUILD COMPILER ARGUMENT...: a compiler launcher for a project that builds Runnel without images. It
# takes a unit of the library from that finished build, unless leaving out images changes the unit.
set -euo pipefail
build=$1
shift

object='' dependencies='' previous=''
for argument in "$@"; do
  [[ $previous != -o ]] || object=$argument
  [[ $previous != -MF ]] || dependencies=$argument
  previous=$argument
done

unit=${object##*/}
finished=$build/CMakeFiles/runnel.dir/units/$unit
[[ $object == */runnel.dir/* && -f $finished && ! $unit =~ ^(images|standard_image|planning)\. ]] || exec "$@"
cp "$finished" "$object"
[[ -z $dependencies ]] || echo "$object:" >"$dependencies"
