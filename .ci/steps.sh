# The steps of .ci/run, a function each.

# The suites that run the library itself. The others run the compiler or the examples.
SUITES=(--lib)
for suite in tests/*/main.rs; do
    suite=$(basename "$(dirname "$suite")")
    [[ $suite =~ ^(compile_fail|examples|loom)$ ]] || SUITES+=(--test "$suite")
done

# Cargo builds every development dependency for any test. This moves to a view of the package
# without those that only examples and benchmarks use, which halves a build for another target.
enter_slim_package() {
    mkdir -p "$SCRATCH/slim"
    cd "$SCRATCH/slim"
    ln -sf "$ROOT"/{src,tests,benches,docs,README.md} .
    cp "$ROOT/Cargo.lock" .
    sed -E '/^\[\[example\]\]/,/^$/d; /^(axum|criterion|http-body-util|hyper|trybuild) = /d' \
        "$ROOT/Cargo.toml" >Cargo.toml
    grep -q '^\[workspace\]' Cargo.toml || echo '[workspace]' >>Cargo.toml
}

test_slim() {
    enter_slim_package
    cargo test --no-fail-fast "${SUITES[@]}" "$@"
}

step_fmt() {
    cargo fmt --check
    # Only one of these is part of any one build.
    rustfmt --check --edition 2024 src/stackful/switch/*.rs .ci/*.rs
    cargo fmt --check --manifest-path benches/peers/Cargo.toml
}

step_test() {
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

step_peers() {
    cargo clippy --manifest-path benches/peers/Cargo.toml --all-targets -- -D warnings
}

step_readiness() {
    TWOPLY_IO=readiness cargo test --no-fail-fast --test net --test uring --test fs
}

step_ucontext() {
    with_own_flags ucontext --cfg 'twoply_switch="ucontext"'
    test_slim
}

step_valgrind() {
    need valgrind valgrind
    with_own_flags valgrind --cfg twoply_valgrind
    local variable=CARGO_TARGET_${HOST//-/_}_RUNNER
    export TWOPLY_TEST_RUNNER="valgrind -q --error-exitcode=99 --fair-sched=yes"
    # Valgrind cannot see the kernel fill the ring's buffers.
    export "${variable^^}=$TWOPLY_TEST_RUNNER" TWOPLY_IO=readiness
    test_slim
}

step_asan() {
    with_own_flags asan -Zsanitizer=address --cfg twoply_asan
    RUSTC_BOOTSTRAP=1 test_slim
}

step_tsan() {
    need_std_source
    export RUSTFLAGS="-Zsanitizer=thread --cfg twoply_tsan"
    test_slim -Zbuild-std --target "$HOST"
}

step_loom() {
    enter_slim_package
    RUSTFLAGS="--cfg twoply_loom" cargo test --release --test loom
}

step_aarch64() {
    need_qemu aarch64-unknown-linux-gnu aarch64 arm64
    test_slim "${FOR_TARGET[@]}"
}

step_riscv64() {
    need_qemu riscv64gc-unknown-linux-gnu riscv64 riscv64
    test_slim "${FOR_TARGET[@]}"
}

step_windows() {
    need_wine
    # Wine hangs on a real stack overflow. One of the tests in `windows` raises a mock one.
    test_slim "${FOR_TARGET[@]}" -- --skip overflow::
}

step_type_check() {
    for target in aarch64-apple-darwin x86_64-pc-windows-msvc x86_64-unknown-linux-musl; do
        need_target $target
        cargo clippy "${FOR_TARGET[@]}" -- -D warnings
    done
    # musl has no ucontext, so this stands for a target with no switch at all.
    with_own_flags ucontext --cfg 'twoply_switch="ucontext"'
    local errors
    errors=$(cargo check "${FOR_TARGET[@]}" 2>&1) && fail "a target with no switch was accepted"
    [[ $errors == *"default-features = false"* ]] || fail "the refusal gives no cure: $errors"
    cargo check "${FOR_TARGET[@]}" --no-default-features
}

step_msrv() {
    need_rust "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
    cargo build --locked --target-dir "$SCRATCH/msrv"
}

step_frames() {
    need gdb gdb
    need perf linux-perf
    .ci/frames
}

step_package() {
    .ci/package
}
