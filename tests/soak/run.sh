#!/usr/bin/env bash
# Usage: run.sh SECONDS PATH COMMAND...
# Loads a server with wrk in nine rounds, on loopback. Fails if it holds more after the last three than after the middle three.
set -euo pipefail

seconds=$1 path=$2 log=$(mktemp)
"${@:3}" >"$log" 2>&1 &
pid=$!
trap 'kill "$pid" || true; wait; rm -f "$log"' EXIT

fail() {
    cat "$log" >&2
    echo "FAILED soak: $*" >&2
    exit 1
}

until address=$(grep -oP '^listening on \K127\.0\.0\.1:\d+' "$log"); do
    kill -0 "$pid" || fail "the server did not start"
    sleep 0.1
done

declare -A peak
declare -A slack=([KiB]=8192 [descriptors]=16 [threads]=8)
for round in {0..8}; do
    # One round in three makes a connection for each request.
    connection=$([[ $((round % 3)) == 0 ]] && echo close || echo keep-alive)
    report=$(wrk -t1 -c100 -d"$(((seconds + 8) / 9))s" --timeout 30s -H "Connection: $connection" "http://$address$path")
    [[ $report =~ ([1-9][0-9]*)\ requests\ in && ! $report == *errors* && ! $report == *Non-2xx* ]] || fail "$report"
    line="round $round: ${BASH_REMATCH[1]} requests"
    # A spare stays for 10 idle seconds, so only what outlasts that is held.
    sleep 12
    declare -A held=(
        [KiB]=$(awk '$1 == "VmRSS:" { print $2 }' "/proc/$pid/status")
        [descriptors]=$(find "/proc/$pid/fd" -mindepth 1 | wc -l)
        [threads]=$(awk '$1 == "Threads:" { print $2 }' "/proc/$pid/status")
    )
    for what in KiB descriptors threads; do
        line+=", ${held[$what]} $what"
        key=$what$((round / 3))
        peak[$key]=$((${held[$what]} > ${peak[$key]:-0} ? ${held[$what]} : ${peak[$key]:-0}))
    done
    echo "$line"
done
for what in KiB descriptors threads; do
    before=${peak[${what}1]} after=${peak[${what}2]}
    ((after <= before + ${slack[$what]})) || fail "$what grew from $before to $after"
done
