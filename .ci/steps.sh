# The steps of .ci/run, a function each.

# The suites that run the library itself. The others run the compiler or the examples.
SUITES=(--features twoply/hyper,twoply/tokio --lib)
for suite in tests/*/main.rs; do
    suite=$(basename "$(dirname "$suite")")
    [[ $suite =~ ^(compile_fail|layers|loom)$ ]] || SUITES+=(--test "$suite")
done

test_suites() {
    need c++ g++
    # Many tests panic on purpose, and under an emulator a backtrace takes seconds.
    RUST_BACKTRACE=0 cargo test --no-fail-fast "${SUITES[@]}" "$@"
}

step_fmt() {
    cargo fmt --check --all
    # Only one of these is part of any one build.
    rustfmt --check --edition 2024 src/stackful/switch/*.rs src/stackful/context/*.rs src/sys/cxx/*.rs .ci/*.rs
    (cd benches/peers && cargo fmt --check --all)
    (cd examples/service && cargo fmt --check)
    (cd tests/libraries && cargo fmt --check)
}

step_test() {
    need c++ g++
    cargo test
}

step_clippy() {
    cargo clippy --locked --all-targets -- -D warnings
}

step_doc() {
    RUSTDOCFLAGS="-D warnings" cargo doc --no-deps
}

step_no_std() {
    cargo build --no-default-features
    # This target has no standard library to fall back on.
    need_target thumbv7em-none-eabi
    for features in "" alloc; do
        cargo clippy --no-default-features --features "$features" \
            "${FOR_TARGET[@]/-Zbuild-std/-Zbuild-std=core,alloc}" -- -D warnings
    done
}

step_features() {
    local feature
    for feature in $(sed -n '/^\[features\]/,/^$/s/^\([a-z-]*\) = .*/\1/p' Cargo.toml); do
        cargo clippy -p twoply --no-default-features --features "$feature" -- -D warnings
    done
    cargo clippy -p twoply --all-features -- -D warnings
    cargo clippy -p tour -- -D warnings
    cargo clippy --features hyper --example http --test examples -- -D warnings
    cargo clippy -p twoply --features hyper,tokio --test compat -- -D warnings
    cargo test -p twoply --features hyper,tokio --doc -- compat:: manual::readme manual::with_tokio
    cargo test -p twoply --no-default-features --features fiber --test lean
    local crates
    crates=$(cargo tree -p twoply --no-default-features --features fiber -e normal,build --prefix none | sort -u | wc -l)
    ((crates <= 6)) || fail "a user of fibers alone builds $crates crates"
}

step_peers() {
    cargo clippy --manifest-path benches/peers/Cargo.toml --workspace --all-targets -- -D warnings
}

step_libraries() {
    need pkg-config pkg-config
    pkg-config --exists libcurl liblzma libzstd lua5.4 openssl sqlite3 zlib ||
        install_packages lib{curl4-openssl,lzma,zstd,lua5.4,ssl,sqlite3}-dev zlib1g-dev
    cd tests/libraries
    # A folder of its own, so that this long build holds up no other step.
    export CARGO_TARGET_DIR=$SCRATCH/libraries
    # Not `--locked`: the lock file also lists twoply's dependencies, and follows them.
    cargo test
    cargo clippy --all-targets -- -D warnings
}

step_service() {
    need pg_ctlcluster postgresql
    need redis-server redis-server
    cd examples/service
    export CARGO_TARGET_DIR=$SCRATCH/service
    # This lints the package as it is built. `cargo clippy` would compile every dependency again.
    RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings \
        "$ROOT/.ci/with-servers" cargo test -- --include-ignored
}

step_readiness() {
    unset TWOPLY_TEST_EXPECT_RING
    TWOPLY_IO=readiness cargo test --no-fail-fast --test net --test uring --test fs
}

# Inline assembly that declares too little goes wrong only under the optimiser.
step_optimised() {
    with_own_flags -Copt-level=3 -Cdebug-assertions=off -Coverflow-checks=off
    SUITES=(--test fibers --test platform)
    test_suites
}

step_ucontext() {
    with_own_flags --cfg 'twoply_switch="ucontext"'
    test_suites
}

step_valgrind() {
    need valgrind valgrind
    with_own_flags --cfg twoply_valgrind
    # Valgrind runs one thread at a time, so a second test would only stall the first at each hand-off.
    export PROPTEST_CASES=25 RUST_TEST_THREADS=1
    local variable=CARGO_TARGET_${HOST//-/_}_RUNNER
    export TWOPLY_TEST_RUNNER="valgrind -q --error-exitcode=99 --fair-sched=yes"
    # Valgrind cannot see the kernel fill the ring's buffers.
    export "${variable^^}=$TWOPLY_TEST_RUNNER" TWOPLY_IO=readiness
    unset TWOPLY_TEST_EXPECT_RING
    # These lines are about system calls that are newer than valgrind, which answers ENOSYS.
    test_suites 2>&1 | grep -Ev '^--[0-9]+-- '
}

step_asan() {
    need llvm-symbolizer llvm
    export LSAN_OPTIONS=suppressions=$ROOT/.ci/deliberate-leaks.txt:print_suppressions=0
    with_own_flags -Zsanitizer=address --cfg twoply_asan
    # The leak check searches only the stack in use, so an exit from a fiber misleads it.
    test_suites -- --skip a_fiber_that_a_thread_local_owns_can_exit_the_process
}

step_tsan() {
    need llvm-symbolizer llvm
    need_std_source
    export RUSTFLAGS="-Zsanitizer=thread --cfg twoply_tsan"
    export TSAN_OPTIONS=suppressions=$ROOT/.ci/deliberate-races.txt
    test_suites -Zbuild-std --target "$HOST"
}

step_loom() {
    RUSTFLAGS="--cfg twoply_loom" cargo test --release --test loom
}

step_aarch64() {
    need_qemu aarch64-unknown-linux-gnu aarch64 arm64
    test_suites "${FOR_TARGET[@]}"
}

step_riscv64() {
    need_qemu riscv64gc-unknown-linux-gnu riscv64 riscv64
    test_suites "${FOR_TARGET[@]}"
}

step_windows() {
    need_wine
    # Wine hangs on a real stack overflow. One of the tests in `windows` raises a mock one.
    test_suites "${FOR_TARGET[@]}" -- --skip overflow::
}

step_type_check() {
    for target in aarch64-apple-darwin x86_64-pc-windows-msvc armv7-unknown-linux-gnueabihf \
        x86_64-unknown-linux-musl; do
        need_target $target
        cargo clippy "${FOR_TARGET[@]}" -- -D warnings
    done
    # musl has no ucontext, so this stands for a target with no switch at all.
    with_own_flags --cfg 'twoply_switch="ucontext"'
    local errors
    errors=$(cargo check "${FOR_TARGET[@]}" 2>&1) && fail "a target with no switch was accepted"
    [[ $errors == *"default-features = false"* ]] || fail "the refusal gives no cure: $errors"
    cargo check "${FOR_TARGET[@]}" --no-default-features
}

step_msrv() {
    need_rust "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
    cargo build --locked --target-dir "$SCRATCH/msrv"
}

# expect_frames TOOL FUNCTION...: the trace on standard input names the functions, in this order.
expect_frames() {
    local trace pattern
    trace=$(cat)
    printf -v pattern '*%s' "${@:2}"
    [[ $trace == $pattern* ]] || fail "$1 does not show ${*:2} in:"$'\n'"${trace:0:4000}"
    echo "$1 shows the frames"
}

step_frames() {
    need gdb gdb
    need perf linux-perf
    need_outside_folder
    new_package "path = \"$ROOT\""
    cp "$ROOT/.ci/frames.rs" src/main.rs
    local own=(leaf_of_the_inner_fiber body_of_the_inner_fiber) build program
    local all=("${own[@]}" body_of_the_outer_fiber resumer_on_the_thread)
    for build in debug release lto; do
        program=$CARGO_TARGET_DIR/release/frames
        case $build in
            debug) cargo rustc -- -g && program=$CARGO_TARGET_DIR/debug/frames ;;
            release) cargo build --release ;;
            lto) CARGO_PROFILE_RELEASE_LTO=fat cargo build --release ;;
        esac
        "$program" | expect_frames "a backtrace ($build)" "${all[@]}"
        gdb -nx -batch -ex "break ${own[0]}" -ex run -ex backtrace "$program" 2>&1 |
            grep '^#' | expect_frames "gdb ($build)" "${all[@]}"
        # perf copies only the stack that is in use, so it cannot go on to the resumer's.
        perf record -q -N -e cpu-clock:u -F 200 --call-graph dwarf -o perf.data "$program" >/dev/null
        perf script --no-inline -F ip,sym -i perf.data | awk -v RS= "/^[^\n]*${own[0]}/ && !seen++" |
            expect_frames "perf ($build)" "${own[@]}"
    done
}

# run_tour DEPENDENCY SOURCE: runs the tour as a user's own program, on words that we have counted.
run_tour() {
    new_package "$1"
    cp "$2/examples/tour.rs" src/main.rs
    cargo run -- "$OUTSIDE/words" | tee output
    grep -Eq '\b3\b.*\bfiber\b|\bfiber\b.*\b3\b' output || fail "the tour miscounted"
}

step_package() {
    need_outside_folder
    mkdir -p "$OUTSIDE"/{words/deeper,crate}
    echo "fiber task fiber" >"$OUTSIDE/words/one.txt"
    echo "generator fiber" >"$OUTSIDE/words/deeper/two.txt"

    cargo package -p twoply --no-verify --allow-dirty --target-dir "$OUTSIDE/packaged"
    tar -xzf "$OUTSIDE"/packaged/package/twoply-*.crate -C "$OUTSIDE/crate" --strip-components=1
    run_tour "path = \"$OUTSIDE/crate\"" "$OUTSIDE/crate"

    git clone -q "$ROOT" "$OUTSIDE/clone"
    run_tour "git = \"file://$OUTSIDE/clone\"" "$OUTSIDE/clone"
}
