#!/bin/sh
# seal.sh IN.a OUT.a [NEEDED.a...]: makes a static library of one object, whose only global symbols are weft's own.
#
# The one from Cargo also defines the symbols of Rust's standard library, which clash with those of any other Rust
# static library in the program. CC names the compiler, which knows the tools for its target.
set -eu
in=$1 out=$2
shift 2

tool() {
    name=$1
    shift
    # shellcheck disable=SC2086 # CC may hold arguments.
    "$(${CC:-cc} -print-prog-name="$name")" "$@"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tool readelf --syms --wide "$in" |
    awk '$5 == "GLOBAL" && $6 == "DEFAULT" && $7 != "UND" && $8 ~ /^weft_/ { print $8 }' >"$work/exports"
[ -s "$work/exports" ] || { echo "$in defines none of weft's symbols" >&2 && exit 1; }
sed 's/^/--undefined=/' "$work/exports" >"$work/roots"

# A section group that stayed one could be dropped for its namesake in the other library.
tool ld --relocatable --force-group-allocation "@$work/roots" "$in" "$@" -o "$work/weft.o"
tool objcopy --keep-global-symbols="$work/exports" --remove-section=.llvmbc --remove-section=.llvmcmd "$work/weft.o"
tool ar crsD "$work/libweft.a" "$work/weft.o"
mkdir -p "$(dirname "$out")"
mv "$work/libweft.a" "$out"
