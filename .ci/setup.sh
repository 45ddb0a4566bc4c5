# What the steps of .ci/run share: settings, and functions that install a tool if it is missing.

ROOT=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0
# Without a ring the io_uring suite would pass on readiness. A step that can have none unsets this.
export TWOPLY_TEST_EXPECT_RING=1
# The same goes for the tests of C++ exceptions without a compiler.
export TWOPLY_TEST_EXPECT_CXX=1
SCRATCH=$CARGO_TARGET_DIR/ci
HOST=$(rustc -vV | sed -n 's/^host: //p')
mkdir -p "$SCRATCH"
# Many tests abort a child on purpose.
ulimit -c 0

fail() {
    echo "error: $*" >&2
    exit 1
}

# Runs an installer while no other step is running one.
exclusively() {
    flock "$SCRATCH/install.lock" "$@"
}

install_packages() {
    exclusively apt-get update -qq
    DEBIAN_FRONTEND=noninteractive exclusively apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need COMMAND DEBIAN_PACKAGE...
need() {
    command -v "$1" >/dev/null && return
    install_packages "${@:2}"
    command -v "$1" >/dev/null || fail "installing ${*:2} did not provide $1"
}

# Lets cargo take `-Zbuild-std`, with the standard library's source from rustup or conda-forge.
need_std_source() {
    export RUSTC_BOOTSTRAP=1
    local sysroot
    sysroot=$(rustc --print sysroot)
    [[ -d $sysroot/lib/rustlib/src/rust/library ]] && return
    if [[ ! -x $SCRATCH/rust-src/bin/rustc ]]; then
        exclusively timeout 60 rustup component add rust-src && return
        # A copy of the toolchain, with the source beside it. Another step may have just made one.
        exclusively bash -ec '[[ -x $1/bin/rustc ]] && exit
            micromamba create -qy -p "$1" -c conda-forge "rust-src=$3"
            cp -a "$2"/{lib,bin} "$1"' - "$SCRATCH/rust-src" "$sysroot" "$(rustc -V | cut -d' ' -f2)"
    fi
    PATH=$SCRATCH/rust-src/bin:$PATH
}

# Sets FOR_TARGET to the cargo options that build for the target $1.
need_target() {
    FOR_TARGET=(--target "$1")
    [[ -d $(rustc --print target-libdir --target "$1") ]] && return
    [[ ! -x $SCRATCH/rust-src/bin/rustc ]] && exclusively timeout 60 rustup target add "$1" && return
    need_std_source
    FOR_TARGET+=(-Zbuild-std)
}

# Puts Rust $1 first on the PATH.
need_rust() {
    local prefix=$SCRATCH/rust-$1
    if [[ ! -x $prefix/bin/rustc ]]; then
        if exclusively timeout 90 rustup toolchain install "$1" --profile minimal --no-self-update; then
            prefix=$(rustc "+$1" --print sysroot)
        else
            exclusively micromamba create -qy -p "$prefix" -c conda-forge --no-deps "rust=$1" "rust-std-$HOST=$1"
        fi
    fi
    PATH=$prefix/bin:$PATH
    [[ $(rustc -V) == "rustc $1"* ]] || fail "Rust $1 could not be installed"
}

# need_qemu RUST_TARGET GNU_ARCHITECTURE DEBIAN_ARCHITECTURE
need_qemu() {
    need "qemu-$2" qemu-user
    need "$2-linux-gnu-gcc" "gcc-$2-linux-gnu" "libc6-dev-$3-cross"
    export CXX=$2-linux-gnu-g++
    need "$CXX" "g++-$2-linux-gnu"
    need_target "$1"
    # qemu does not emulate io_uring.
    unset TWOPLY_TEST_EXPECT_RING
    # qemu allocates through glib, whose own allocator (before 2.76) can stay locked in a forked child.
    export G_SLICE=always-malloc
    local libc variable=CARGO_TARGET_${1//-/_}
    libc=$("$2-linux-gnu-gcc" -print-file-name=libc.so.6)
    export TWOPLY_TEST_RUNNER="qemu-$2 -L $(realpath "$(dirname "$libc")/..")"
    export "${variable^^}_LINKER=$2-linux-gnu-gcc" "${variable^^}_RUNNER=$TWOPLY_TEST_RUNNER"
}

need_wine() {
    need x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
    need wine wine wine64
    need_target x86_64-pc-windows-gnu
    export WINEPREFIX=$SCRATCH/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
    # Wine's server ends with each program by default, and a next one that meets it doing so fails.
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$SCRATCH/wine-runner
    printf '#!/bin/sh\nwineserver -p20 2>/dev/null\nexec wine "$@"\n' >"$SCRATCH/wine-runner"
    chmod +x "$SCRATCH/wine-runner"
    local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [[ -f $random ]] || wine wineboot -i
    # Rust's standard library imports one function from this library, which Wine 8 lacks.
    [[ -f $random ]] || x86_64-w64-mingw32-gcc -shared -xc - -o "$random" <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T length) {
    return RtlGenRandom(data, length);
}
C
}

# with_own_flags FLAG...: passes the flags to rustc for this package alone. Unlike RUSTFLAGS,
# this leaves the dependencies as they were built. The flags may be unstable ones.
with_own_flags() {
    export RUSTC_WORKSPACE_WRAPPER=$SCRATCH/rustc-$STEP
    printf '#!/usr/bin/env bash\nRUSTC_BOOTSTRAP=1 exec "$@" %s\n' "${*@Q}" >"$RUSTC_WORKSPACE_WRAPPER"
    chmod +x "$RUSTC_WORKSPACE_WRAPPER"
}

# new_package DEPENDENCY: makes a package outside the checkout that depends on twoply as given, and
# moves into it. The caller adds src/main.rs, and the binary is named after the step.
new_package() {
    mkdir -p "$OUTSIDE/package/src"
    cd "$OUTSIDE/package"
    cp "$ROOT/Cargo.lock" .
    cat >Cargo.toml <<TOML
[package]
name = "$STEP"
edition = "2024"

[dependencies]
futures = "0.3"
twoply = { $1 }
TOML
}

# Sets OUTSIDE to an empty folder that is removed when the step ends.
need_outside_folder() {
    OUTSIDE=$(mktemp -d)
    trap 'rm -rf "$OUTSIDE"' EXIT
}
