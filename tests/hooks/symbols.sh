#!/usr/bin/env bash
# Checks the symbols of the libraries in the folder $1 against each other, and against the manual.
set -euo pipefail

fail() {
    echo "FAILED tests/hooks/symbols.sh: $*" >&2
    exit 1
}

symbols() {
    nm --dynamic --just-symbols --without-symbol-versions "$@" | sort
}

hooks=$(symbols --defined-only "$1/libweft_hooks.so")
imports=$(symbols --undefined-only "$1/libweft.so")
grep -qx read <<<"$hooks" || fail "read is not hooked"

# A hook that libweft reached would park in the middle of weft. It calls getaddrinfo only on helpers, setsockopt never
# waits, and Rust's std calls poll only on kernels without getrandom.
reached=$(comm -12 <(echo "$hooks") <(echo "$imports") | grep -Evx 'getaddrinfo|poll|setsockopt' || true)
[[ -z $reached ]] || fail "libweft calls hooks (see src/sys/unhooked.rs): $reached"

for hook in $hooks; do
    # A stream's function stands for its variants.
    plain=$(sed -E 's/^__(isoc[0-9]+_)?//; s/_chk$//; s/_unlocked$//' <<<"$hook")
    grep -qF -e "\`$hook\`" -e "\`$plain\`" docs/hooks.md || fail "docs/hooks.md does not list $hook"
done
echo "symbols: $(wc -l <<<"$hooks") hooks checked"
