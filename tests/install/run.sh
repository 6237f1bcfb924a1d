#!/usr/bin/env bash
# Takes weft in each way that docs/install.md offers, as a user would, in a folder outside the checkout.
#
# weft is compiled once, without optimization, from the clone that FetchContent makes, and the other ways reuse that.
# The crates that it depends on are copied from the checkout's build.
set -euo pipefail
checkout=$PWD
version=$(packaging/version.sh)
work=$(mktemp -d)
passed=0
trap 'rm -rf "$work"' EXIT
unset MAKEFLAGS MAKELEVEL PREFIX LIBDIR INCLUDEDIR DATADIR DESTDIR LD_LIBRARY_PATH JAVA_HOME

fail() {
    echo "$*" >&2
    exit 1
}

# Runs a function, and shows its output only if it fails. Later steps build on earlier ones, so a failure ends the run.
step() {
    local status start=$SECONDS
    set +e
    (set -ex && "$1") >"$work/log" 2>&1
    status=$?
    set -e
    ((status == 0)) || { tail -n 60 "$work/log" && fail "FAILED install/$1"; }
    [[ -z ${TEST_VERBOSE:-} ]] || echo "ok install/$1 in $((SECONDS - start)) s"
    passed=$((passed + 1))
}

# Makes these commands fail for the rest of the step.
without() {
    local folder command
    folder=$(mktemp -d -p "$work")
    for command; do ln -s "$(type -P false)" "$folder/$command"; done
    PATH=$folder:$PATH
}

prints_version() {
    local printed
    printed=$(timeout 60 "$@")
    [[ $printed == "$version" ]] || fail "$* printed $printed"
}

needs() {
    objdump -p "$1" | awk '$1 == "NEEDED" && /weft/ { print $2 }' | xargs
}

# with_cmake BUILD_FOLDER OPTION...
with_cmake() {
    cmake -S user -B "$@"
    cmake --build "$1" --parallel 2
    prints_version "$1/shared"
    prints_version "$1/static"
    prints_version "$1/hooked"
    [[ $(needs "$1/shared") == "libweft.so.${version%%.*}" && -z $(needs "$1/static") ]]
}

# with_pkg_config LIBDIR. xargs undoes pkg-config's quoting, as make's shell would.
with_pkg_config() {
    export PKG_CONFIG_PATH=$1/pkgconfig
    prints_version pkg-config --modversion weft
    pkg-config --cflags --libs weft | xargs cc user/main.c -o shared
    prints_version env LD_LIBRARY_PATH="$1" ./shared
    pkg-config --cflags --libs --static weft | xargs cc -static user/main.c -o static
    prints_version ./static
    pkg-config --cflags --libs weft-hooks | xargs cc -Wl,--as-needed user/hooked.c -o hooked
    prints_version env LD_LIBRARY_PATH="$1" ./hooked
}

# A repository of the files as they are now, so that changes can be tested before they are committed.
publish() {
    git init -q -b main origin
    git -C "$checkout" ls-files -z --cached --others --exclude-standard |
        tar -c -C "$checkout" --null --ignore-failed-read -T - | tar -x -C origin
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test
    cp -R "$checkout/tests/install" user
    mkdir -p .cargo cargo/release
    printf '[profile.release.package.%s]\nopt-level = 0\n' weft weft-hooks >.cargo/config.toml
    tar -c -C "$checkout/target/release" --format posix --exclude 'weft*' --exclude 'libweft*' build |
        tar -x -C cargo/release
}

fetch_content_builds_from_a_git_url() {
    without java javac mvn
    with_cmake fetched -DFETCH="file://$work/origin" -DWEFT_CARGO_DIR="$work/cargo"
    git -C "$clone" diff --exit-code
}

add_subdirectory_builds_with_ninja() {
    with_cmake added -G Ninja -DSUBDIRECTORY="$clone" -DWEFT_CARGO_DIR="$work/cargo"
}

a_fresh_clone_installs_without_a_jdk() {
    without java javac mvn
    ln -s "$work/cargo" "$clone/target"
    make -C "$clone" install PREFIX="$prefix"
    make -C "$clone" dist
    cp "$clone"/target/dist/weft-"$version"-*.tar.gz archive.tar.gz
    cmp "$prefix/share/weft/weft_gdb.py" origin/tools/weft_gdb.py
}

what_is_built_installs_without_rust() {
    without cargo rustc
    umask 077
    HOME=$work/home make -C "$clone" install PREFIX='~'/.local
    [[ -f home/.local/include/weft.h && -z $(find home ! -perm -o=r) ]]
    if make -C origin install PREFIX="$work/never" 2>errors; then fail "it installed with nothing built"; fi
    grep 'run make first' errors
    [[ ! -e never ]]
}

destdir_stages_and_uninstall_removes_only_weft() {
    local settings=(DESTDIR="$work/stage" PREFIX="$work/final" LIBDIR=lib/multiarch)
    make -C "$clone" install "${settings[@]}"
    make -C "$clone" install "${settings[@]}"
    [[ ! -e final ]]
    cp -a "stage$work/final" final
    touch "stage$work/final/include/other.h"
    make -C "$clone" uninstall "${settings[@]}"
    [[ $(find stage ! -type d -o -name '*weft*') == "stage$work/final/include/other.h" ]]
    with_pkg_config "$work/final/lib/multiarch"
}

the_prefix_works_once_the_clone_is_gone() {
    rm -rf origin cargo fetched added
    without cargo rustc
    with_pkg_config "$prefix/lib"
    with_cmake found -DCMAKE_PREFIX_PATH="$prefix" -DWANTED="$version"
    if cmake found -DWANTED="${version%%.*}.9999"; then fail "it passed for a later version"; fi
}

# block PAGE LANGUAGE N prints that page's Nth block of code in that language.
block() {
    awk -v fence="\`\`\`$2" -v n="$3" '/^```/ { on = $0 == fence && ++seen == n; next } on' "$checkout/$1"
}

the_manuals_commands_work() {
    local program
    mkdir manual
    cd manual
    export PKG_CONFIG_PATH=$work/home/.local/lib/pkgconfig LD_LIBRARY_PATH=$work/home/.local/lib
    block README.md c 1 >hello.c
    block docs/install.md sh 2 | sh -e
    block docs/install.md cmake 1 >CMakeLists.txt
    cmake . -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build .
    for program in shared static hooked hello; do [[ $(timeout 60 "./$program") == hello* ]]; done
    ln -s "$checkout/examples" examples
    block docs/languages.md sh 1 | timeout 60 sh -e
}

the_archive_works_anywhere_without_rust() {
    without cargo rustc
    mkdir unpacked
    tar -xf archive.tar.gz -C unpacked --strip-components 1
    with_pkg_config "$work/unpacked/lib"
    with_cmake from-archive -DCMAKE_PREFIX_PATH="$work/unpacked"
}

# With link-time optimization, the neighbour too is one object that holds all of Rust's standard library.
the_static_library_links_beside_another_rust_one() {
    local lto weft=$prefix/lib/libweft.a
    [[ $(nm --extern-only --defined-only --format=just-symbols "$weft" | cut -d _ -f 1 | sort -u) == weft ]]
    cc -c -I "$prefix/include" user/beside_rust.c
    for lto in off fat; do
        rustc --edition 2024 --crate-type staticlib -D warnings -C lto=$lto user/neighbour.rs
        cc beside_rust.o "$weft" libneighbour.a -lm -o weft-first
        prints_version ./weft-first
        cc beside_rust.o libneighbour.a "$weft" -lm -o weft-last
        prints_version ./weft-last
    done
}

cd "$work"
clone=$work/fetched/_deps/weft-src
prefix="$work/my prefix"
step publish
step fetch_content_builds_from_a_git_url
step add_subdirectory_builds_with_ninja
step a_fresh_clone_installs_without_a_jdk
step what_is_built_installs_without_rust
step destdir_stages_and_uninstall_removes_only_weft
step the_prefix_works_once_the_clone_is_gone
step the_manuals_commands_work
step the_archive_works_anywhere_without_rust
step the_static_library_links_beside_another_rust_one
echo "install: $passed steps passed"
