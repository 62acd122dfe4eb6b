#!/usr/bin/env bash
# perftest_pair.sh UCX_PERFTEST ARG...: runs its server and its client, over the loopback interface.
set -euo pipefail

# The server's port, in hexadecimal, once it listens.
port_of() {
  local inodes
  inodes=$(find "/proc/$1/fd" -lname 'socket:*' -printf '%l\n' | tr -dc '0-9\n')
  awk -v inodes="$inodes" 'BEGIN { split(inodes, list, "\n"); for (i in list) own[list[i]] }
    $4 == "0A" && $10 in own { sub(/.*:/, "", $2); print $2; exit }' /proc/net/tcp
}

"$@" -p 0 &
server=$!
trap 'kill "$server" 2>/dev/null || true' EXIT
port=
until [[ $port ]]; do
  sleep 0.05
  port=$(port_of "$server")
done
"$@" -p "$((16#$port))" 127.0.0.1
wait "$server"
