#!/usr/bin/env bash
# Loads HTTP servers with wrk, on loopback. Each is started with the argument 0, and prints its address.
#
#     [CARRIERS='1 2'] [CONNECTIONS='100 10000'] [DURATION=5] benches/http.sh SERVER...
set -euo pipefail

ulimit -n "$(ulimit -Hn)"
log=$(mktemp)
pid=
trap '[[ -z $pid ]] || kill "$pid"; rm -f "$log"' EXIT

kibibytes() {
    awk -v field="$1:" '$1 == field || $1 == "VmPTE:" { sum += $2 } END { print sum }' "/proc/$pid/status"
}

measure() {
    local server=$1 carriers=$2 connections=$3 address before
    : >"$log"
    WEFT_CARRIERS=$carriers GOMAXPROCS=$carriers "$server" 0 >"$log" &
    pid=$!
    until address=$(grep -oP '^listening on \K127\.0\.0\.1:\d+' "$log"); do
        kill -0 "$pid"
        sleep 0.02
    done
    before=$(kibibytes VmRSS)
    wrk -t1 -c"$connections" -d"${DURATION:-5}s" --timeout 30s --latency "http://$address/" >"$log" &
    local load=$!
    # Page tables are only counted while the connections are open.
    sleep "$((${DURATION:-5} - 1)).5"
    local grown=$(($(kibibytes VmHWM) - before))
    wait "$load"
    awk -v name="${server##*/}" -v carriers="$carriers" -v connections="$connections" -v grown="$grown" \
        -v ticks="$(awk '{ print $14 + $15 }' "/proc/$pid/stat")" -v hertz="$(getconf CLK_TCK)" '
        /requests in/ { requests = $1 }
        /Requests\/sec/ { rate = $2 }
        $1 == "99%" { p99 = $2 }
        /errors|Non-2xx/ { errors = errors $0 }
        END {
            printf "%-12s %8d %11d %10.0f %9s %14.2f %14.1f%s\n", name, carriers, connections, rate, p99,
                ticks / hertz * 1e6 / requests, grown / connections, errors
        }' "$log"
    kill "$pid"
    wait "$pid" || true
    pid=
}

printf '%-12s %8s %11s %10s %9s %14s %14s\n' server carriers connections requests/s p99 cpu-us/request KiB/connection
for carriers in ${CARRIERS:-1 2}; do
    for connections in ${CONNECTIONS:-100 10000}; do
        for server; do measure "$server" "$carriers" "$connections"; done
    done
done
