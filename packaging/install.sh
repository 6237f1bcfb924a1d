#!/usr/bin/env bash
# install.sh install|uninstall BUILD_FOLDER, from the top of the tree. `make install` is the way to call it.
#
# It reads PREFIX, LIBDIR, INCLUDEDIR, DATADIR and DESTDIR. With RELOCATABLE set, the pkg-config files name no
# absolute path. The CMake files never do.
set -euo pipefail
umask 022
action=$1 built=$2

# absolute PATH BASE. Not every shell expands the tilde in PREFIX=~/.local.
absolute() {
    local path=${1/#\~\//$HOME/}
    [[ $path == /* ]] || path=$2/$path
    realpath --canonicalize-missing --no-symlinks -- "$path"
}

relative() {
    realpath --canonicalize-missing --no-symlinks --relative-to="$2" -- "$1"
}

prefix=$(absolute "${PREFIX:-/usr/local}" "$PWD")
libdir=$(absolute "${LIBDIR:-lib}" "$prefix")
includedir=$(absolute "${INCLUDEDIR:-include}" "$prefix")
datadir=$(absolute "${DATADIR:-share}" "$prefix")
destdir=${DESTDIR:+$(absolute "$DESTDIR" "$PWD")}
version=$(packaging/version.sh)
major=${version%%.*}

# A path as pkg-config reads it.
quoted() {
    # shellcheck disable=SC2001 # Only the newest versions of bash can refer to the match.
    sed 's/[ "#'\''\\]/\\&/g' <<<"$1"
}

declare -A values=(
    [VERSION]=$version
    [MAJOR]=$major
    [PC_PREFIX]=$(quoted "$prefix")
    [PC_LIBDIR]=$(quoted "$(relative "$libdir" "$prefix")")
    [PC_INCLUDEDIR]=$(quoted "$(relative "$includedir" "$prefix")")
    [INCLUDEDIR_FROM_LIBDIR]=$(relative "$includedir" "$libdir")
)
[[ -z ${RELOCATABLE:-} ]] || values[PC_PREFIX]="\${pcfiledir}/$(relative "$prefix" "$libdir/pkgconfig")"

fill() {
    local text name
    text=$(<"$1")
    for name in "${!values[@]}"; do text=${text//@$name@/"${values[$name]}"}; done
    printf '%s\n' "$text"
}

# Calls `$1 KIND SOURCE DESTINATION` for each file of an installation.
each_file() {
    local file
    while read -r file; do "$1" data "include/$file" "$includedir/$file"; done < <(find include -type f -printf '%P\n')
    "$1" program "$built/libweft.so" "$libdir/libweft.so.$version"
    "$1" link "libweft.so.$version" "$libdir/libweft.so.$major"
    "$1" link "libweft.so.$major" "$libdir/libweft.so"
    "$1" data "$built/sealed/libweft.a" "$libdir/libweft.a"
    "$1" program "$built/libweft_hooks.so" "$libdir/libweft_hooks.so"
    for file in weft.pc weft-hooks.pc; do
        "$1" template "packaging/$file.in" "$libdir/pkgconfig/$file"
    done
    for file in weft-config.cmake weft-config-version.cmake; do
        "$1" template "packaging/$file.in" "$libdir/cmake/weft/$file"
    done
    "$1" data packaging/weft-targets.cmake "$libdir/cmake/weft/weft-targets.cmake"
    "$1" data tools/weft_gdb.py "$datadir/weft/weft_gdb.py"
    for file in LICENSE-APACHE LICENSE-MIT; do "$1" data "$file" "$datadir/doc/weft/$file"; done
}

check() {
    [[ $1 == link || -f $2 ]] || { echo "$2 is missing: run make first, which needs Rust" >&2 && exit 1; }
}

# `install` replaces a file rather than writing into it, so programs that have the old library mapped run on.
put() {
    local to=$destdir$3
    mkdir -p "${to%/*}"
    case $1 in
    data) install -T -m 644 "$2" "$to" ;;
    program) install -T -m 755 "$2" "$to" ;;
    link) ln -sfT "$2" "$to" ;;
    template) fill "$2" >"$to" ;;
    esac
}

remove() {
    rm -f "$destdir$3"
}

# Fails unless the loader looks in the library's folder.
is_searched() {
    local folder
    while read -r folder; do
        [[ $folder -ef $libdir ]] && return
    done < <(PATH=$PATH:/sbin ldconfig -vNX 2>/dev/null | sed -n 's/^\(\/[^:]*\):.*/\1/p')
    return 1
}

if [[ $action == install ]]; then
    each_file check
    each_file put
    [[ -n $destdir ]] || echo "weft $version is installed in $prefix"
else
    each_file remove
    for folder in "$includedir/weft" "$libdir/cmake/weft" "$datadir/weft" "$datadir/doc/weft"; do
        [[ ! -d $destdir$folder ]] || find "$destdir$folder" -type d -empty -delete
    done
fi

if [[ -n $destdir ]]; then
    exit
elif is_searched; then
    PATH=$PATH:/sbin ldconfig || echo "Run ldconfig as root, so that the loader sees the change" >&2
elif [[ $action == install ]]; then
    echo "The loader does not look in $libdir: link with -Wl,-rpath, or set LD_LIBRARY_PATH"
fi
