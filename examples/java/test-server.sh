#!/usr/bin/env bash
# Usage: test-server.sh COMMAND...
# Starts an example server, drives it with wrk, and checks that every answer came from a weft carrier.
set -euo pipefail

log=$(mktemp)
timeout 180 "$@" >"$log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait; rm -f "$log"' EXIT

fail() {
    cat "$log" >&2
    echo "test-server.sh: $*" >&2
    exit 1
}

until url=$(grep -Eo 'http://127\.0\.0\.1:[0-9]+/' "$log"); do
    kill -0 "$server" 2>/dev/null || fail "the server ended before it listened"
    sleep 0.1
done

# The first request loads classes, which on a busy machine can take longer than wrk runs.
curl --silent --show-error --fail --noproxy '*' --output /dev/null "$url" || fail "the first request failed"
report=$(wrk --threads 1 --connections 32 --duration 2s --timeout 60s --script "$(dirname "$0")/check.lua" "$url") ||
    fail "$report"
echo "${*: -1}: ${report##*$'\n'}"
