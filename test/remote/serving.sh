# shellcheck shell=bash
# Sourced by the scripts that start `runnel serve`.

source "$(dirname "${BASH_SOURCE[0]}")/../programs/checks.sh"

server=
trap '[[ -z $server ]] || kill -KILL "$server"; rm -rf "$scratch"' EXIT

# start_server PROGRAM FLAG...: sets $server and $target.
start_server() {
  rm -f said
  mkfifo said
  "$1" serve --listen 127.0.0.1:0 "${@:2}" >said &
  server=$!
  # shellcheck disable=SC2034
  read -r _ _ target <said
}

# stop_server SIGNAL: returns its status.
stop_server() {
  local stopped=$server
  server=
  kill "-$1" "$stopped"
  wait "$stopped"
}
