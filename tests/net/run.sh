#!/usr/bin/env bash
# Drives the programs of examples/net, which are in the folder $1, with curl, wrk and openssl, on loopback.
set -euo pipefail

programs=$1
work=$(mktemp -d)
pid=
checks=0
trap '[[ -z $pid ]] || kill -KILL "$pid" || true; rm -rf "$work"' EXIT
trap '' PIPE

fail() {
    echo "FAILED tests/net: $*" >&2
    exit 1
}

# expect WHAT PATTERN TEXT
expect() {
    [[ $3 =~ $2 ]] || fail "$1: expected /$2/, but got: $3"
    checks=$((checks + 1))
}

# Starts a server, and sets $pid, $port and $log.
start() {
    log=$(mktemp -p "$work")
    "$programs/$1" "${@:2}" >"$log" 2>&1 &
    pid=$!
    until port=$(grep -oP '^listening on .*:\K\d+' "$log"); do
        kill -0 "$pid" || fail "$1 did not start: $(<"$log")"
        sleep 0.02
    done
}

stop() {
    kill -TERM "$pid"
    wait "$pid" || fail "SIGTERM gave status $?: $(<"$log")"
    pid=
    expect "a clean stop" 'stopped$' "$(<"$log")"
}

fetch() {
    curl -q --silent --show-error --noproxy '*' --max-time 60 "${@:2}" "http://127.0.0.1:$port$1"
}

# Sends $1 at once and then $2 at a byte a second, and prints all that comes back.
converse() {
    local peer slow=${2:-} i
    exec {peer}<>"/dev/tcp/127.0.0.1/$port"
    {
        printf %s "$1"
        for ((i = 0; i < ${#slow}; i++)); do
            sleep 1
            printf %s "${slow:i:1}" 2>/dev/null || break
        done
    } >&"$peer" &
    cat <&"$peer"
    wait $!
}

test_http() {
    start http_server 0 120
    converse 'GET / HTTP/1.0' $'\r\n\r\n' >"$work/slow" &
    local slow=$! idle
    expect "the greeting" '^Hello, world!$' "$(fetch /)"
    expect "the fan-out" $'^back end 1\nback end 2\nback end 3$' "$(fetch /fanout)"
    expect "an unknown path" '^404$' "$(fetch /missing -w '%{http_code}')"
    expect "another method" '^501$' "$(fetch / -d body -w '%{http_code}')"
    expect "keep-alive" '^100$' "$(fetch '/missing?[1-3]' -w '%{num_connects}')"
    expect "a large header" '^431$' "$(fetch / -H "X: $(printf '%020000d' 0)" -w '%{http_code}')"
    expect "nonsense" '^HTTP/1.1 400 ' "$(converse $'nonsense\r\n\r\n')"
    expect "pipelining" ' 404 .* 200 .*world!$' "$(converse $'GET /a HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n')"
    expect "a port in use" 'Address already in use' "$("$programs/http_server" "$port" 2>&1)"
    expect "10,000 at once" '^10000 pages, 140000 bytes' "$("$programs/http_client" "$port" 10000)"
    expect "200 fan-outs at once" '^200 pages, 6600 bytes' "$("$programs/http_client" "$port" 200 /fanout)"

    local load
    load=$(wrk -t1 -c100 -d1s --timeout 60s "http://127.0.0.1:$port/")
    expect wrk ' [1-9][0-9]* requests in ' "$load"
    [[ $load != *errors* && $load != *Non-2xx* ]] || fail "wrk saw errors: $load"
    wait "$slow"
    expect "a byte a second" ' 200 .*world!$' "$(<"$work/slow")"

    # A connection that is being served must not hold up the stop.
    exec {idle}<>"/dev/tcp/127.0.0.1/$port"
    printf 'HEAD / HTTP/1.1\r\n\r\n' >&"$idle"
    read -r load <&"$idle"
    stop
    exec {idle}>&-
}

test_idle_limit() {
    start http_server 0 2
    expect "a silent client" '^$' "$(converse '')"
    expect "a client that is too slow" '^HTTP/1.1 408 ' "$(converse G 'ET / HTTP/1.0')"
    stop
}

# Sends the file $1 through the echo, and checks what comes back.
tls_round_trip() {
    local reply
    reply=$(mktemp -p "$work")
    # The client quits at the end of its input, so that waits for the whole reply.
    # shellcheck disable=SC2094
    {
        cat "$1"
        until cmp -s "$1" "$reply" || [[ -e $reply.done ]]; do sleep 0.02; done
    } | {
        openssl s_client -connect "127.0.0.1:$port" -CAfile "$work/cert.pem" -verify_return_error -quiet \
            -no_ign_eof -nocommands >"$reply" 2>"$reply.log" || true
        touch "$reply.done"
    }
    cmp "$1" "$reply" || fail "the TLS echo: $(<"$reply.log")"
}

test_tls() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -days 1 \
        -keyout "$work/key.pem" -out "$work/cert.pem" 2>/dev/null
    seq 200000 >"$work/text"
    start tls_echo "$work/cert.pem" "$work/key.pem" 0
    local clients=() client
    # Failed handshakes fill OpenSSL's error queues, which the good connections beside them must not see.
    for _ in 1 2 3 4; do
        tls_round_trip "$work/text" &
        clients+=($!)
        converse $'GET / HTTP/1.0\r\n\r\n' >/dev/null 2>&1 || true
    done
    for client in "${clients[@]}"; do wait "$client"; done
    stop
    expect "each failure's own reason" '^4$' "$(grep -c '^TLS: http request$' "$log")"
    expect "no other failure" '^4$' "$(grep -c '^TLS:' "$log")"
}

for carriers in 1 2; do
    export WEFT_CARRIERS=$carriers
    test_http
    test_tls
done
test_idle_limit
echo "net: $checks passed"
