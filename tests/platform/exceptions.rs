//! C++ exceptions follow their fiber.
//!
//! With no compiler (`CXX`, or `c++`) these pass untried, unless `TWOPLY_TEST_EXPECT_CXX` is set.

use std::ffi::{CStr, CString, c_int, c_void};
use std::process::Command;

use futures::{FutureExt, StreamExt};
use twoply::task::yield_now;
use twoply::{Awaitable, block_on, spawn_fiber, stackful};

use crate::common::isolated;

type Action<'a> = &'a mut dyn FnMut();

/// The path of `exceptions.cpp`, compiled.
#[derive(Clone)]
struct Library(CString);

/// Runs `test` in a process that has not loaded the library.
fn with_library(test: impl FnOnce(Library)) {
    let compiler = std::env::var("CXX").unwrap_or_else(|_| "c++".to_owned());
    let machine = Command::new(&compiler).arg("-dumpmachine").output();
    if !machine.is_ok_and(|it| it.stdout.starts_with(std::env::consts::ARCH.as_bytes())) {
        let is_expected = std::env::var_os("TWOPLY_TEST_EXPECT_CXX").is_some();
        return assert!(!is_expected, "`{compiler}` cannot build for this target");
    }
    isolated(|| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("exceptions.so");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/platform/exceptions.cpp");
        let mut command = Command::new(compiler);
        command.args(["-std=c++17", "-shared", "-fPIC", source, "-o"]);
        assert!(command.arg(&path).status().unwrap().success());
        test(Library(CString::new(path.to_str().unwrap()).unwrap()));
    });
}

impl Library {
    /// Loads the library if need be, and calls its function `name`, which calls `action`.
    fn call(&self, name: &CStr, id: c_int, mut action: Action<'_>) -> c_int {
        type Function =
            extern "C" fn(c_int, extern "C" fn(&mut Action<'_>), &mut Action<'_>) -> c_int;
        extern "C" fn call_back(action: &mut Action<'_>) {
            action();
        }
        // SAFETY: the library is never closed, and all of its functions have this type.
        let function = unsafe {
            let library = libc::dlopen(self.0.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            assert!(!library.is_null());
            std::mem::transmute::<*mut c_void, Option<Function>>(libc::dlsym(
                library,
                name.as_ptr(),
            ))
        };
        function.unwrap()(id, call_back, &mut action)
    }
}

fn pause() {
    _ = yield_now().try_wait();
}

fn interleave(library: &Library) {
    let names = [c"in_catch_block", c"while_unwinding", c"with_no_exception"];
    let tasks = (1..=6).zip(names.into_iter().cycle()).map(|(id, name)| {
        let library = library.clone();
        spawn_fiber(move || (pause(), library.call(name, id, &mut pause)).1)
    });
    let ids = block_on(async { futures::future::try_join_all(tasks).await });
    assert_eq!(ids.unwrap(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn fibers_keep_their_exceptions_in_a_runtime_that_one_of_them_loads() {
    with_library(|library| {
        interleave(&library);
        std::thread::spawn(move || interleave(&library))
            .join()
            .unwrap();
    });
}

#[test]
#[cfg(target_env = "gnu")]
fn a_plug_in_can_still_be_unloaded_and_does_not_hide_a_later_runtime() {
    with_library(|library| {
        let path = format!("{}.plain", library.0.to_str().unwrap());
        let mut command = Command::new(std::env::var("CXX").unwrap_or_else(|_| "c++".to_owned()));
        command.args(["-shared", "-nostdlib", "-xc", "/dev/null", "-o", &path]);
        assert!(command.status().unwrap().success());
        let path = CString::new(path).unwrap();
        // SAFETY: the library is empty.
        let open = |flags| unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) };
        let plug_in = open(0);
        assert!(!plug_in.is_null());
        block_on(stackful::awaitable(pause));
        // SAFETY: the handle is open.
        unsafe { libc::dlclose(plug_in) };
        assert!(open(libc::RTLD_NOLOAD).is_null());
        open(0);
        interleave(&library);
    });
}

#[test]
fn a_poller_in_a_catch_block_and_a_fiber_that_it_cancels_keep_their_own() {
    with_library(|library| {
        let (inner, (report, ids)) = (library.clone(), std::sync::mpsc::channel());
        let body = move || report.send(inner.call(c"in_catch_block", 1, &mut pause));
        let mut fiber = Some(stackful::awaitable(body));
        let poll = &mut || assert!(fiber.as_mut().unwrap().now_or_never().is_none());
        assert_eq!(library.call(c"in_catch_block", 2, poll), 2);
        assert_eq!(library.call(c"with_no_exception", 3, &mut || ()), 3);
        assert_eq!(library.call(c"in_catch_block", 4, &mut || fiber = None), 4);
        assert_eq!(ids.try_recv(), Ok(1));
    });
}

#[test]
fn a_stream_may_emit_and_wait_in_a_catch_block() {
    with_library(|library| {
        let inner = library.clone();
        let stream = stackful::stream(move |mut y| {
            y.emit(inner.call(c"with_no_exception", 1, &mut || ()));
            let id = inner.call(c"in_catch_block", 3, &mut || (y.emit(2), pause()).1);
            y.emit(id);
        });
        let checked = stream.map(|id| library.call(c"with_no_exception", id, &mut || ()));
        assert_eq!(block_on(checked.collect::<Vec<_>>()), [1, 2, 3]);
    });
}
