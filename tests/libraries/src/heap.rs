//! Counts each thread's heap blocks. It stands in for glibc's `malloc`, so it sees C's as well as Rust's.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

type Block = *mut c_void;

unsafe extern "C" {
    fn __libc_malloc(size: usize) -> Block;
    fn __libc_calloc(count: usize, size: usize) -> Block;
    fn __libc_realloc(block: Block, size: usize) -> Block;
    fn __libc_memalign(alignment: usize, size: usize) -> Block;
    fn __libc_free(block: Block);
}

thread_local!(static BLOCKS: Cell<isize> = const { Cell::new(0) });

/// How many more blocks this thread has allocated than freed.
pub fn blocks() -> isize {
    BLOCKS.get()
}

fn counted(change: isize, block: Block) -> Block {
    if !block.is_null() {
        BLOCKS.set(BLOCKS.get() + change);
    }
    block
}

// SAFETY, for all that follow: each has the contract of the function that it passes its arguments to.

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc(size: usize) -> Block {
    counted(1, unsafe { __libc_malloc(size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn calloc(count: usize, size: usize) -> Block {
    counted(1, unsafe { __libc_calloc(count, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(old: Block, size: usize) -> Block {
    counted(1, unsafe { __libc_realloc(counted(-1, old), size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(block: &mut Block, alignment: usize, size: usize) -> c_int {
    const ENOMEM: c_int = 12;
    *block = counted(1, unsafe { __libc_memalign(alignment, size) });
    if block.is_null() { ENOMEM } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: Block) {
    unsafe { __libc_free(counted(-1, block)) }
}

#[test]
fn the_blocks_of_a_c_library_are_counted() {
    let before = blocks();
    let lua = mlua::Lua::new();
    let script = "kept = {} for n = 1, 5000 do kept[n] = {} end";
    lua.load(script).exec().unwrap();
    assert!(blocks() - before > 5000);
    drop(lua);
    assert!(blocks() - before < 100);
}
